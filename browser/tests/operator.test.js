// The operator's page, against a real service with real joins.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";

import { browserTest, screenshot } from "./chromium.js";
import { Service } from "./service.js";

/** @import { Page } from "playwright-core" */

const MARKUP = `<img src=x onerror="alert(1)"><b>&amp;</b>`;

/**
 * @param {Page} page
 * @param {string} key
 */
async function signIn(page, key) {
  await page.getByLabel("Operator key").fill(key);
  await page.getByRole("button", { name: "Open" }).click();
}

/**
 * @param {Page} page
 * @param {Service} service
 */
async function open(page, service, key = service.credentials.MUSTER_OPERATOR_KEY) {
  await page.goto(service.ready.operator);
  await signIn(page, key);
  await see(page, "#state", "Live");
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} text
 */
const see = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

/**
 * @param {Page} page
 * @param {string} id
 * @param {number} count
 */
const rows = (page, id, count) =>
  page.waitForFunction(
    ([id, count]) => document.querySelectorAll(`#${id} tbody tr`).length === count,
    [id, count],
  );

/**
 * @param {Page} page
 * @param {string} by
 * @param {string} text
 */
async function search(page, by, text) {
  await page.getByLabel("Search by").selectOption(by);
  await page.getByLabel("Search for").fill(text);
  await page.getByLabel("Search for").press("Enter");
}

browserTest("only an operator key opens it, and the key is in no URL", async (page, test) => {
  const service = await Service.start(test);
  const key = service.credentials.MUSTER_OPERATOR_KEY;
  /** @type {string[]} */
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  const response = await page.goto(service.ready.operator);
  assert.match(response?.headers()["content-security-policy"] ?? "", /^default-src 'none'/);
  for (const wrong of ["ключ", service.credentials.MUSTER_KEY]) {
    await page.reload();
    await signIn(page, wrong);
    await see(page, "#sign-in-problem", "does not accept that key");
    assert(await page.locator("main").isHidden());
  }
  await screenshot(page, "wrong-key");

  await signIn(page, ` ${key} `);
  await see(page, "#joins", "No recent joins.");
  await screenshot(page, "idle");
  await page.reload();
  await see(page, "#state", "Live");
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Operator key").waitFor();
  assert.equal(
    await page.evaluate(() => sessionStorage.length + localStorage.length + document.cookie.length),
    0,
  );
  assert.deepEqual(
    urls.filter((url) => url.includes(key) || !url.startsWith(service.ready.operator)),
    [],
  );
});

browserTest(
  "it shows joins, drops and sessions as they happen, and finds a player's timeline",
  async (page, test) => {
    const service = await Service.start(test);
    await open(page, service);
    const duel = await service.host("--name", "Friday duel", "--capacity=1", "--relay=never");
    const hidden = await service.host("--name", MARKUP, "--relay=always");
    await service.join(duel.code, "ada");
    await service.join(hidden.code, "grace");
    await see(page, "#sessions", "1 / 1");
    assert.equal((await service.join(duel.code, "late comer", "failed")).outcome, "full");
    const socket = createSocket("udp4");
    socket.send("junk", Number(service.ready.udp.split(":")[1]), "127.0.0.1", () => socket.close());

    await see(page, "#outcomes", /connected: relay1.*refused: full1/);
    await see(page, "#nats td", "100%");
    await see(page, "#drops", "malformed");
    await see(page, ".tile", /^Joins[\d.]+\/s2 granted/);
    await rows(page, "joins", 3);
    assert.equal(await page.locator("#sessions").getByText(MARKUP, { exact: true }).count(), 1);
    assert.equal(await page.locator("main img, main b").count(), 0);
    await screenshot(page, "overview");

    await search(page, "user_id", "late comer");
    await rows(page, "joins", 1);
    await page.locator("#joins button").click();
    await see(page, "dialog .verdict", /refused.*(seat|full)/i);
    await page.keyboard.press("Escape");

    await page.locator("#sessions").getByTitle(hidden.session).click();
    await see(page, "#joins", "relay");
    await page.locator("#joins button").click();
    await see(page, "dialog", /connected.*127\.0\.0\.0\/24/);
    await see(page, "dialog .steps", "mediator");
    await screenshot(page, "timeline");
    const id = await page.locator("dialog dd").first().innerText();
    await page.getByRole("button", { name: "Close" }).click();

    await search(page, "subject", MARKUP);
    await see(page, "#joins .problem", "hexadecimal");
    await search(page, "id", id);
    await see(page, "#joins", id.slice(0, 8));
  },
);

browserTest(
  "a tenant's key sees that tenant alone, page by page, until it is removed",
  async (page, test) => {
    const service = await Service.start(test);
    const manage = (/** @type {string[]} */ ...args) => service.run([...args, "--dir", service.dir]).rest();
    await manage("tenant", "add", "other/live");
    const added = await manage(
      "keys",
      "add",
      "support",
      "--operator",
      "--tenants",
      "demo/dev",
      "--read-only",
    );
    await Promise.all(Array.from({ length: 11 }, () => service.host()));

    await open(page, service, added.find((event) => event.key).key);
    await see(page, "#about", "reaches only demo/dev");
    await see(page, ".tile", "Sessions11");
    await rows(page, "sessions", 10);
    await page.locator("#sessions-pager").getByText("Next").click();
    await rows(page, "sessions", 1);
    assert.doesNotMatch(await page.locator("body").innerText(), /other\/live|NAT pair/);
    await screenshot(page, "tenant");

    await manage("keys", "remove", "support", "--operator");
    await page.getByLabel("Operator key").waitFor();
    await rows(page, "sessions", 0);
  },
);

browserTest("it says when the service drains or is lost, and recovers by itself", async (page, test) => {
  const service = await Service.start(test);
  await open(page, service);
  await service.call(
    "PUT",
    `${service.ready.operator}/v1/ops/drain`,
    service.credentials.MUSTER_OPERATOR_KEY,
    { seconds: 600 },
  );
  await see(page, "#notice", "refuses new sessions and joins");
  await service.down();
  await see(page, "#notice", "does not answer");
  await screenshot(page, "offline");
  await service.up();
  await see(page, "#state", "Live");
  assert(await page.locator("#notice").isHidden());
});

browserTest("it shows the nodes only in a fleet, and their names as text", async (page, test) => {
  await open(page, await Service.start(test));
  assert(await page.locator("#fleet").isHidden());
  const node = { region: "eu", version: "1.0.0", load_percent: 7, sessions: 2, routes: 5, mediator_up: true };
  const nodes = [
    { ...node, name: "fra-1", answering: true, draining: false },
    { ...node, name: MARKUP, answering: false, draining: true },
  ];
  await page.route("**/v1/ops/nodes", (route) => route.fulfill({ json: { nodes, stale: false } }));
  await see(page, "#nodes tr", /fra-1 \(this one\)eu1\.0\.07%25serving/);
  await see(page, "#nodes tr", `${MARKUP}eu1.0.07%25draining`);
  await screenshot(page, "fleet");
});
