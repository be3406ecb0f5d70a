// Players on other people's stacks. They share no code with Muster, and follow docs/transports.md.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { play } from "./page.js";

/** @import { TestContext } from "node:test" */
/** @import { Endpoint, Report } from "./page.js" */

const here = import.meta.dirname;
const python = process.env.AIOQUIC_PYTHON ?? resolve(here, "../../../target/python/bin/python");

/** Says what is missing for the players outside the browser, if anything is. Under CI that fails. */
export function missingTools() {
  const works = (/** @type {string[]} */ ...[program, ...args]) => spawnSync(program, args).status === 0;
  if (
    works(python, "-c", "import aioquic") &&
    works("cc", "-fsyntax-only", "-xc", "-includeenet/enet.h", "-")
  ) {
    return null;
  }
  const missing = "NOT TESTED: aioquic, cc or libenet-dev is missing; run .ci/install";
  assert(!process.env.CI, missing);
  console.error(missing);
  return missing;
}

export class Player {
  /** @type {Report[]} */
  #reports = [];
  #failure = "";

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /**
   * @param {import("playwright-core").Page} page
   * @param {Parameters<typeof play>[0]} terms
   */
  static async inPage(page, terms) {
    const player = new Player(terms.name);
    await page.exposeFunction(terms.name, (/** @type {Report} */ report) => player.#reports.push(report));
    await page.evaluate(play, terms);
    return player;
  }

  /**
   * @param {TestContext} test
   * @param {{ endpoint: Endpoint, tenant: string, room: string }} terms
   */
  static onAioquic(test, { endpoint, tenant, room }) {
    const args = [...endpoint.quic.split(":"), tenant, room, "aioquic", ...endpoint.certificate_hashes];
    return new Player("aioquic").#run(test, python, [join(here, "quic_player.py"), ...args], {});
  }

  /**
   * @param {TestContext} test
   * @param {{ endpoint: Endpoint, ticket: string, dir: string }} terms
   */
  static onLibenet(test, { endpoint, ticket, dir }) {
    const program = join(dir, "enet_player");
    execFileSync("cc", ["-Wall", "-Wextra", "-Werror", join(here, "enet_player.c"), "-lenet", "-o", program]);
    return new Player("libenet").#run(test, program, [...endpoint.enet.split(":"), "libenet"], {
      TICKET: ticket,
    });
  }

  /** @param {string} event */
  all(event) {
    return this.#reports.filter((report) => report.event === event);
  }

  /**
   * Waits until there are so many such reports, and gives the first.
   * @param {string} event
   * @param {(report: Report) => boolean} counts
   */
  async sees(event, count = 1, counts = () => true) {
    const deadline = Date.now() + 60_000;
    while (this.all(event).filter(counts).length < count) {
      const last = JSON.stringify(this.#reports.slice(-5));
      assert(
        !this.#failure && Date.now() < deadline,
        `${this.name} lacks ${event}: ${last} ${this.#failure}`,
      );
      await sleep(20);
    }
    return this.all(event).filter(counts)[0];
  }

  /**
   * @param {TestContext} test
   * @param {string} program
   * @param {string[]} args
   * @param {NodeJS.ProcessEnv} env
   */
  #run(test, program, args, env) {
    const child = spawn(program, args, { env: { ...process.env, ...env } });
    test.after(() => child.kill());
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    child.on("close", () => (this.#failure = `It ended: ${log}`));
    createInterface(child.stdout).on("line", (line) => this.#reports.push(JSON.parse(line)));
    return this;
  }
}
