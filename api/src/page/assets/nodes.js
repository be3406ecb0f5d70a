// The fleet's nodes.

import { badge, find, show, table } from "./dom.js";
import { ABSENT, count } from "./format.js";
import { get } from "./service.js";

/** @import { FleetNode } from "../bodies.js" */

export async function refreshNodes() {
  const { nodes, stale } = await get("nodes");
  find("fleet", HTMLElement).hidden = !nodes.length;
  show(
    "nodes-note",
    stale ? "as last known: the store does not answer" : "the figures above are this node's",
  );
  const list = table(nodes, {
    Name: ({ name, answering }) => (answering ? `${name} (this one)` : name),
    Region: ({ region }) => region || ABSENT,
    Version: ({ version }) => version,
    Load: ({ load_percent }) => `${load_percent}%`,
    Sessions: ({ sessions }) => count(sessions),
    Routes: ({ routes }) => count(routes),
    State: state,
  });
  show("nodes", list);
}

/** @param {FleetNode} node */
function state({ draining, mediator_up }) {
  if (draining) return badge("draining", "warn");
  return mediator_up ? badge("serving", "good") : badge("no mediator", "bad");
}
