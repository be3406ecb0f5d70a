// The operator's routes, and the key that opens them.

const KEY = "muster-operator-key";
const TIMEOUT_MS = 5000;

/** An answer that refuses. Any other error means that the service did not answer. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(KEY);
/** @param {string} key */
export const keepKey = (key) => sessionStorage.setItem(KEY, key);

/**
 * @template {keyof import("../bodies.js").Routes} Path
 * @param {Path} path
 * @param {Record<string, string>} query Empty values are left out.
 * @returns {Promise<import("../bodies.js").Routes[Path]>}
 */
export async function get(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  // Relative, so that the page also works below a proxy's prefix.
  const response = await fetch(`v1/ops/${path}${search.size ? "?" : ""}${search}`, {
    headers: { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `HTTP status ${response.status}`);
}
