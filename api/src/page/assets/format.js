// Numbers, times and the service's words, for people.

export const ABSENT = "–";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} value */
export const count = (value) =>
  value < 1e5 ? value.toLocaleString("en", { maximumFractionDigits: 1 }) : compact.format(value);

/**
 * Rounds down, so that 100% means all.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  if (!whole) return ABSENT;
  const tenths = Math.floor((1000 * part) / whole);
  return part && !tenths ? "<0.1%" : `${tenths / 10}%`;
}

/** @param {number} value */
export function bytes(value) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), units.length - 1);
  return `${(value / 1000 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 120e3) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < 7200e3) return `${Math.floor(ms / 60e3)} min`;
  return ms < 172800e3 ? `${Math.floor(ms / 3600e3)} h` : `${Math.floor(ms / 86400e3)} days`;
}

/**
 * In the reader's time zone, with the date unless it is today.
 * @param {number} ms
 */
export function moment(ms) {
  const date = new Date(ms);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, {
    dateStyle: today ? undefined : "medium",
    timeStyle: "medium",
    hourCycle: "h23",
  });
}

/** @param {string} word */
export const phrase = (word) =>
  word.replaceAll("_", " ").replace(/\b(udp|api)\b/g, (name) => name.toUpperCase());

/** @param {Record<string, number>} counts */
export const total = (counts) => Object.values(counts).reduce((sum, value) => sum + value, 0);
