// Joins by path, outcome and NAT pair, and drops by reason.

import { empty, make, show } from "./dom.js";
import { count, percent, phrase, total } from "./format.js";

/** @import { Counts, NatPair, Overview } from "../bodies.js" */
/** @typedef {{ label: string, value: number, tone: string }} Bar */

const NATS = ["none", "stable", "sequential", "random", "unknown"];

/** @param {Overview} overview */
export function showBreakdown({ joins, mediator }) {
  const failures = Object.fromEntries(
    Object.entries(joins.by_outcome).filter(([word]) => word !== "connected"),
  );
  const outcomes = [
    ...barsOf(joins.by_path, "good", "connected: "),
    ...barsOf(failures, "bad"),
    ...barsOf(joins.refused, "warn", "refused: "),
  ];
  show("outcomes", bars(outcomes, "Nobody has tried to join yet."));
  show("nats", grid(joins.by_nat_pair));
  show(
    "drops",
    mediator ? bars(barsOf(mediator.drops, "warn"), "None.") : empty("No figures from the mediator."),
  );
}

/**
 * @param {Counts} counts
 * @param {string} tone
 * @returns {Bar[]}
 */
function barsOf(counts, tone, prefix = "") {
  const all = Object.entries(counts).map(([word, value]) => ({ label: prefix + phrase(word), value, tone }));
  return all.sort((a, b) => b.value - a.value);
}

/**
 * @param {Bar[]} rows
 * @param {string} otherwise
 */
function bars(rows, otherwise) {
  const whole = rows.reduce((sum, row) => sum + row.value, 0);
  const cells = rows.flatMap(({ label, value, tone }) => {
    const fill = make("div", tone);
    fill.style.width = `${(100 * value) / whole}%`;
    const figures = [
      make("span", "number", count(value)),
      make("span", "number quiet", percent(value, whole)),
    ];
    return [make("span", "", label), make("div", "track", fill), ...figures];
  });
  return whole ? make("div", "bars", ...cells) : empty(otherwise);
}

/** @param {NatPair[]} pairs */
function grid(pairs) {
  const rows = NATS.map((host) => {
    const cells = NATS.map((client) =>
      cell(pairs.find((pair) => pair.host === host && pair.client === client)),
    );
    return make("tr", "", make("th", "", host), ...cells);
  });
  const head = make("tr", "", make("th"), ...NATS.map((client) => make("th", "", client)));
  return make("table", "grid", make("thead", "", head), make("tbody", "", ...rows));
}

/** @param {NatPair | undefined} pair */
function cell(pair) {
  if (!pair) return make("td", "", "·");
  const connected = total(pair.connected);
  const all = connected + pair.failed;
  const tone = connected >= 0.98 * all ? "good" : connected >= 0.8 * all ? "warn" : "bad";
  const element = make("td", tone, percent(connected, all), make("small", "", `of ${count(all)}`));
  element.title = Object.entries({ ...pair.connected, failed: pair.failed })
    .map(([word, value]) => `${word}: ${value}`)
    .join(", ");
  return element;
}
