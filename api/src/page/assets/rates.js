// The tiles: levels and rates, each with its last two minutes.

import { make, show } from "./dom.js";
import { ABSENT, bytes, count, percent, total } from "./format.js";

/** @import { Overview, TenantUsage } from "../bodies.js" */
/** @typedef {(now: Overview, before: Overview | undefined) => number | undefined} Reading */

const KEPT = 60;
/** Rates are taken over this many refreshes, so that a quiet service does not flicker. */
const SPAN = 5;

/** @type {Overview[]} */
let history = [];

/**
 * A counter that went backwards belongs to a new process, and has no rate yet.
 * @param {(overview: Overview) => number | null | undefined} counter
 * @returns {Reading}
 */
const rateOf = (counter) => (now, before) => {
  if (!before) return undefined;
  const rise = (counter(now) ?? NaN) - (counter(before) ?? NaN);
  return rise >= 0 && now.now_ms > before.now_ms ? (1000 * rise) / (now.now_ms - before.now_ms) : undefined;
};

const received = rateOf((overview) => overview.mediator?.datagrams_received);
const dropped = rateOf(({ mediator }) => mediator && total(mediator.drops));
/** @param {Overview} overview */
const connected = ({ joins }) => joins.by_outcome.connected ?? 0;

/** @param {Overview} now */
export function showRates(now) {
  history = [
    ...history.filter((earlier) => earlier.started_at_ms === now.started_at_ms).slice(1 - KEPT),
    now,
  ];
  const { joins, mediator } = now;
  const ended = total(joins.by_outcome);
  const success = (/** @type {Overview} */ then) => {
    const all = total(then.joins.by_outcome);
    return all ? connected(then) / all : undefined;
  };
  const perSecond = (/** @type {number} */ rate) => `${count(rate)}/s`;
  const relayed = rateOf((overview) => overview.mediator?.relayed_bytes);
  const tiles = [
    tile("Sessions", "accent", (then) => then.sessions, count, `players: ${count(now.players)}`),
    tile(
      "Joins",
      "accent",
      rateOf((then) => then.joins.granted),
      perSecond,
      `${count(joins.granted)} granted`,
    ),
    tile(
      "Join success",
      "good",
      success,
      () => percent(connected(now), ended),
      `${count(connected(now))} of ${count(ended)} ended`,
    ),
  ];
  if (mediator) {
    tiles.push(
      tile("Datagrams in", "accent", received, perSecond, `${count(mediator.datagrams_received)} in all`),
      tile("Relayed", "accent", relayed, (rate) => `${bytes(rate)}/s`, `routes: ${count(mediator.routes)}`),
      tile("Drops", "warn", dropped, perSecond, `${count(total(mediator.drops))} in all`),
    );
  }
  show("rates", ...tiles);
}

/**
 * The tiles of a key that reaches only some tenants.
 * @param {TenantUsage[]} tenants
 */
export function showTotals(tenants) {
  /** @param {Exclude<keyof TenantUsage, "tenant">} field */
  const sum = (field) => tenants.reduce((all, usage) => all + (usage[field] ?? 0), 0);
  const figures = Object.entries({
    Sessions: count(sum("sessions")),
    Players: count(sum("players")),
    "Joins granted": count(sum("joins_granted")),
    "Of those, connected": percent(sum("joins_connected"), sum("joins_granted")),
    "Joins refused": count(sum("joins_refused")),
    Relayed: bytes(sum("relayed_bytes")),
  });
  show(
    "rates",
    ...figures.map(([title, figure]) =>
      make("div", "card tile", make("h2", "", title), make("strong", "", figure)),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} tone
 * @param {Reading} reading
 * @param {(value: number) => string} format
 * @param {string} note
 */
function tile(title, tone, reading, format, note) {
  const values = history.map((then, index) => reading(then, history[Math.max(0, index - SPAN)]));
  const latest = values.at(-1);
  const figure = make("strong", "", latest === undefined ? ABSENT : format(latest));
  const line = sparkline(values.filter((value) => value !== undefined));
  return make("div", `card tile ${tone}`, make("h2", "", title), figure, make("p", "", note), line);
}

/** @param {number[]} values */
function sparkline(values) {
  const top = Math.max(...values) || 1;
  const points = values
    .map((value, index) => `${index / (values.length - 1 || 1)},${0.96 - (0.88 * value) / top}`)
    .join(" ");
  const svg = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  if (values.length > 1)
    svg.append(shape("polygon", { points: `0,1 ${points} 1,1` }), shape("polyline", { points }));
  return svg;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
