// The recent joins, and the search over them.

import { badge, button, empty, find, make, shortId, show, table } from "./dom.js";
import { ABSENT, duration, moment, phrase } from "./format.js";
import { Pager } from "./pager.js";
import { Refusal, get } from "./service.js";
import { openTimeline, toneOf } from "./timeline.js";

/** @import { TenantUsage, Timeline } from "../bodies.js" */

/** How a join can end. */
// prettier-ignore
const OUTCOMES = [
  "connected", "banned", "closed", "forbidden", "full", "host_rejected", "host_unreachable", "incompatible",
  "invalid_request", "invalid_ticket", "mediator_unreachable", "no_path", "not_found", "overloaded",
  "rate_limited", "replaced", "revoked", "timed_out", "unavailable",
];

const form = find("search", HTMLFormElement);
const tenant = find("search-tenant", HTMLSelectElement);
const outcome = find("search-outcome", HTMLSelectElement);
const by = find("search-by", HTMLSelectElement);
const text = find("search-text", HTMLInputElement);
const pager = new Pager("joins-pager", refreshJoins);

/** @type {Record<string, string>} */
let query = {};

for (const word of OUTCOMES) outcome.add(new Option(phrase(word), word));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
for (const select of [tenant, outcome, by]) select.addEventListener("change", search);
text.addEventListener("input", () => text.value || search());

function search() {
  query = { tenant: tenant.value, outcome: outcome.value, [by.value]: text.value.trim() };
  pager.rewind();
  refreshJoins();
}

/** @param {string} session */
export function searchSession(session) {
  form.reset();
  by.value = "session";
  text.value = session;
  search();
  form.scrollIntoView({ block: "center" });
}

/**
 * Only adds, so that a choice outlives a refresh.
 * @param {TenantUsage[]} tenants
 */
export function offerTenants(tenants) {
  const offered = new Set([...tenant.options].map((option) => option.value));
  for (const { tenant: name } of tenants) if (!offered.has(name)) tenant.add(new Option(name, name));
}

export async function refreshJoins() {
  const [asked, cursor] = [query, pager.cursor];
  const { content, next } = await load(asked, cursor);
  if (asked !== query || cursor !== pager.cursor) return;
  if (content) show("joins", content);
  pager.arrive(next);
}

/**
 * With no answer there is no content, and the last one stays.
 * @param {Record<string, string>} asked
 * @param {string} cursor
 */
async function load(asked, cursor) {
  try {
    const { joins, next } = asked.id
      ? { joins: [await get(`joins/${encodeURIComponent(asked.id)}`)], next: null }
      : await get("joins", { ...asked, cursor, limit: "10" });
    const otherwise = Object.values(asked).some(Boolean) ? "No recent join matches." : "No recent joins.";
    return { content: joins.length ? list(joins) : empty(otherwise), next };
  } catch (error) {
    return {
      content: error instanceof Refusal ? make("p", "empty problem", error.message) : null,
      next: null,
    };
  }
}

/** @param {Timeline[]} joins */
function list(joins) {
  return table(joins, {
    Join: (join) => button(shortId(join.id), () => openTimeline(join), "link"),
    Started: (join) => moment(join.started_at_ms),
    Tenant: (join) => join.tenant,
    Player: (join) => (join.subject ? shortId(join.subject) : ABSENT),
    Session: (join) => (join.session ? shortId(join.session) : ABSENT),
    Outcome: (join) => badge(phrase(join.outcome ?? "under way"), toneOf(join)),
    "Path or cause": (join) => join.path ?? phrase(join.cause),
    "Host and client NAT": (join) => (join.relay ? `${join.host.nat}, ${join.client.nat}` : ABSENT),
    Took: (join) => (join.duration_ms === null ? ABSENT : duration(join.duration_ms)),
  });
}
