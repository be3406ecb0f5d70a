// One join: why it ended as it did, both sides, and each step.

import { badge, find, make, show, table } from "./dom.js";
import { ABSENT, duration, moment, phrase } from "./format.js";
import { get } from "./service.js";

/** @import { Timeline } from "../bodies.js" */

/** @type {Record<string, string>} */
const WITNESS_TONES = { mediator: "accent", host: "good", client: "warn" };

const dialog = find("timeline", HTMLDialogElement);
let shown = "";

/** @param {Timeline} join */
export function toneOf({ outcome, cause }) {
  if (outcome === null) return "accent";
  return outcome === "connected" ? "good" : cause === "refused" ? "warn" : "bad";
}

/** @param {Timeline} join */
export function openTimeline(join) {
  shown = join.id;
  draw(join);
  dialog.showModal();
  refreshTimeline();
}

/** Reports keep arriving after the outcome. A timeline that the service has dropped stays as it was. */
export async function refreshTimeline() {
  if (!dialog.open) return;
  const join = await get(`joins/${shown}`).catch(() => null);
  if (join?.id === shown) draw(join);
}

/** @param {Timeline} join */
function draw(join) {
  const verdict = make(
    "div",
    `verdict ${toneOf(join)}`,
    make("h3", "", phrase(join.cause)),
    make("p", "", ...prose(join.explanation)),
  );
  show("timeline-body", verdict, facts(join), sides(join), steps(join));
}

/** @param {Timeline} join */
function facts(join) {
  const id = (/** @type {string | null} */ text) => text && make("code", "", text);
  const rows = Object.entries({
    Join: id(join.id),
    Session: id(join.session),
    Player: id(join.subject),
    Tenant: join.tenant,
    Requested: `${moment(join.started_at_ms)}, from ${join.requested_from}`,
    Outcome:
      join.outcome &&
      join.outcome + (join.duration_ms === null ? "" : `, after ${duration(join.duration_ms)}`),
    Path: join.path,
    "Relay policy": join.relay,
  });
  return make(
    "dl",
    "",
    ...rows.flatMap(([name, value]) => (value ? [make("dt", "", name), make("dd", "", value)] : [])),
  );
}

/**
 * A refused request has no peers to speak of.
 * @param {Timeline} join
 */
function sides({ cause, host, client }) {
  if (cause === "refused") return "";
  return table(Object.entries({ Host: host, Client: client }), {
    Side: ([name]) => name,
    NAT: ([, side]) => side.nat,
    "Heard from": ([, side]) => side.network ?? ABSENT,
    Reported: ([, side]) => side.reported ?? ABSENT,
  });
}

/** @param {Timeline} join */
function steps(join) {
  const items = join.steps.map(({ at_ms, source, detail }) => {
    const when = make("span", "number quiet", `+${duration(Math.max(0, at_ms - join.started_at_ms))}`);
    const who = make("span", "", badge(phrase(source), WITNESS_TONES[source] ?? ""));
    return make("li", "", when, who, make("span", "", detail));
  });
  return make("ol", "steps", ...items);
}

/**
 * The service puts commands and settings between backticks.
 * @param {string} text
 */
function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? make("code", "", part) : part));
}
