// Signing in and out, and the refresh that keeps the page live.

import { showBreakdown } from "./breakdown.js";
import { find, show } from "./dom.js";
import { duration, moment } from "./format.js";
import { offerTenants, refreshJoins } from "./joins.js";
import { refreshNodes } from "./nodes.js";
import { showRates, showTotals } from "./rates.js";
import { Refusal, forgetKey, get, hasKey, keepKey } from "./service.js";
import { refreshSessions, showTenants } from "./sessions.js";
import { refreshTimeline } from "./timeline.js";

/** @import { Overview } from "../bodies.js" */

const REFRESH_MS = 2000;
const WRONG_KEY = "The service does not accept that key. It needs an operator key, not a publisher key.";

const form = find("sign-in", HTMLFormElement);
const key = find("key", HTMLInputElement);
const main = find("console", HTMLElement);
const signOutButton = find("sign-out", HTMLButtonElement);

/** When the service last answered; zero before it has accepted the key. */
let heardAt = 0;
let limited = false;

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = key.value.trim();
  form.reset();
  // A header can hold nothing else.
  if (!/^[!-~]+$/.test(text)) return ask(WRONG_KEY);
  keepKey(text);
  limited = false;
  form.inert = true;
  keepFresh();
});
signOutButton.addEventListener("click", signOut);

if (hasKey()) keepFresh();
else ask("");

/** @param {string} problem */
function ask(problem) {
  forgetKey();
  show("sign-in-problem", problem);
  form.hidden = form.inert = false;
  key.focus();
}

/** Loading afresh leaves nothing of what the key showed. */
function signOut() {
  forgetKey();
  location.reload();
}

async function keepFresh() {
  try {
    if (!document.hidden || !heardAt) await refresh();
  } catch (error) {
    const refusal = error instanceof Refusal ? error : null;
    const wrongKey = refusal?.status === 401;
    const problem = refusal ? `The service refused: ${refusal.message}.` : "The service does not answer.";
    if (!heardAt) return ask(wrongKey ? WRONG_KEY : problem);
    if (wrongKey) return signOut();
    main.classList.add("stale");
    showState("Offline", "bad", `${problem} These figures are from ${moment(heardAt)}. Trying again.`);
  }
  setTimeout(keepFresh, REFRESH_MS);
}

async function refresh() {
  const { tenants, unanswered } = await get("usage");
  const [overview] = await Promise.all([
    readOverview(),
    refreshJoins(),
    refreshSessions(),
    refreshTimeline(),
  ]);
  if (overview) await refreshNodes();
  heardAt = Date.now();
  form.hidden = true;
  main.hidden = signOutButton.hidden = false;
  main.classList.remove("stale");
  find("breakdown", HTMLElement).hidden = !overview;
  showTenants(tenants);
  offerTenants(tenants);
  if (overview) {
    show("about", `${overview.version} · up ${duration(overview.now_ms - overview.started_at_ms)}`);
    showHealth(overview);
    showRates(overview);
    showBreakdown(overview);
  } else {
    show("about", `This key reaches only ${tenants.map(({ tenant }) => tenant).join(", ")}`);
    showState("Live", "good", "");
    showTotals(tenants);
  }
  if (unanswered && find("notice", HTMLElement).hidden)
    showState("Partial", "warn", `The lists lack what is on ${unanswered.join(", ")}, which did not answer.`);
}

/** A key that is limited to some tenants has none. It is asked once, since a refusal may be audited. */
async function readOverview() {
  try {
    return limited ? null : await get("overview");
  } catch (error) {
    limited = error instanceof Refusal && error.status === 403;
    if (limited) return null;
    throw error;
  }
}

/** @param {Overview} overview */
function showHealth({ mediator, drain }) {
  if (!mediator)
    return showState("No mediator", "bad", "The API cannot reach its mediator, so nobody can join.");
  if (!drain.draining) return showState("Live", "good", "");
  const rest = drain.done
    ? "Stopping it interrupts nobody."
    : `What is left closes at ${moment(drain.deadline_at_ms ?? 0)}.`;
  showState("Draining", "warn", `The service refuses new sessions and joins. ${rest}`);
}

/**
 * @param {string} word
 * @param {string} tone
 * @param {string} notice
 */
function showState(word, tone, notice) {
  Object.assign(find("state", HTMLElement), { className: `badge ${tone}`, hidden: false });
  Object.assign(find("notice", HTMLElement), { className: `notice ${tone}`, hidden: !notice });
  show("state", word);
  show("notice", notice);
}
