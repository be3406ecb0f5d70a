// The sessions, and their tenants' usage.

import { badge, button, empty, make, shortId, show, table } from "./dom.js";
import { ABSENT, bytes, count, moment } from "./format.js";
import { searchSession } from "./joins.js";
import { Pager } from "./pager.js";
import { Refusal, get } from "./service.js";

/** @import { Session, TenantUsage } from "../bodies.js" */

const pager = new Pager("sessions-pager", refreshSessions);

export async function refreshSessions() {
  const { cursor } = pager;
  try {
    const { sessions, next } = await get("sessions", { cursor, limit: "10" });
    if (cursor !== pager.cursor) return;
    show("sessions", sessions.length ? list(sessions) : empty("No sessions."));
    pager.arrive(next);
  } catch (error) {
    if (error instanceof Refusal) show("sessions", make("p", "empty problem", error.message));
  }
}

/**
 * A host's own text, isolated so that it cannot reorder what stands around it.
 * @param {string} text
 */
function hostsText(text) {
  const element = make("bdi", "", text || ABSENT);
  element.title = text;
  return element;
}

/** @param {Session[]} sessions */
function list(sessions) {
  return table(sessions, {
    Session: ({ listing }) => button(shortId(listing.id), () => searchSession(listing.id), "link"),
    Name: ({ listing }) => hostsText(listing.name),
    Tenant: ({ tenant }) => tenant,
    Version: ({ listing }) => hostsText(listing.version),
    Players: ({ listing }) => `${listing.players} / ${listing.capacity}`,
    Host: ({ present }) => (present ? badge("present", "good") : badge("silent", "warn")),
    Visibility: ({ listing }) => listing.visibility,
    Relay: ({ relay }) => relay,
    Listed: ({ listing }) => moment(listing.created_at_ms),
  });
}

/** @param {TenantUsage[]} tenants */
export function showTenants(tenants) {
  const usage = table(tenants, {
    Tenant: (row) => row.tenant,
    Sessions: (row) => count(row.sessions),
    Players: (row) => count(row.players),
    "Joins granted": (row) => count(row.joins_granted),
    Connected: (row) => count(row.joins_connected),
    Refused: (row) => count(row.joins_refused),
    Relayed: (row) => (row.relayed_bytes === null ? ABSENT : bytes(row.relayed_bytes)),
  });
  show("tenants", usage);
}
