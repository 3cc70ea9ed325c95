// @ts-check
"use strict";
// Numbers and names as format.go writes them.

/** @param {Figure | undefined} number */
function figure(number) {
  if (number === null || number === undefined) return "–";
  return number.toFixed(number > 0 && number < 10 ? Math.min(2 - Math.floor(Math.log10(number)), 20) : 1);
}

/** @param {number} number */
const thousands = (number) => number.toLocaleString("en-US");

/** @param {number} number @param {string} noun */
const count = (number, noun) => `${thousands(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {Figure} share */
const percent = (share) => (share === null ? "–" : `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}%`);

/** @param {number} size */
function byteSize(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 3);
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/**
 * The day where the run took place, whatever the reader's time zone.
 * @param {Run} run
 */
const day = (run) => new Date(run.started.slice(0, 10)).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** Puts node2 before node10. */
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/** @param {Figure[]} figures */
const known = (figures) => /** @type {number[]} */ (figures.filter((number) => typeof number === "number"));

/**
 * Of two middle figures the median is the lower, since their mean was never measured.
 * @param {Figure[]} figures
 * @returns {{lowest: number, median: number, highest: number} | null}
 */
function summarise(figures) {
  const sorted = Float64Array.from(known(figures)).sort();
  const n = sorted.length;
  return n ? { lowest: sorted[0], median: sorted[(n - 1) >> 1], highest: sorted[n - 1] } : null;
}

/** @param {string} name @param {Figure[][]} points the figures at each point @returns {Curve} */
function spreadCurve(name, points) {
  const spreads = points.map(summarise);
  /** @param {"lowest" | "median" | "highest"} key */
  const edge = (key) => spreads.map((spread) => spread?.[key] ?? null);
  return { name, values: edge("median"), lows: edge("lowest"), highs: edge("highest") };
}

/** @template T, K @param {T[]} items @param {(item: T) => K} key */
function groupBy(items, key) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const k = key(item);
    if (!groups.get(k)?.push(item)) groups.set(k, [item]);
  }
  return groups;
}
