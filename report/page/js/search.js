// @ts-check
"use strict";

const MOST_EXPANDED = 20000;

/**
 * Turns node[01-02,07] into its names.
 * @param {string} pattern
 * @returns {string[]}
 */
function expandRanges(pattern) {
  const parts = /^(.*?)\[(\d[\d,:-]*)\](.*)$/.exec(pattern);
  if (!parts) return [pattern];
  const names = [];
  const tails = expandRanges(parts[3]);
  for (const range of parts[2].split(",")) {
    const [first, last = first] = range.split(/[-:]/);
    for (let n = Number(first); n <= Number(last) && names.length < MOST_EXPANDED; n++) {
      for (const tail of tails) names.push(parts[1] + String(n).padStart(first.length, "0") + tail);
    }
  }
  return names;
}

/**
 * Every word must occur. One in quotes, or with a range, must occur as a whole name; commas part alternatives.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcher(query) {
  /** @param {string} text */
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const patterns = (query.match(/"[^"]+"|[^\s"]+/g) ?? []).map((word) => {
    const names = word.startsWith('"') ? [word.slice(1, -1)] : word.split(/,(?![^[]*\])/).filter(Boolean).flatMap(expandRanges);
    const choices = names.map(literal).join("|");
    return new RegExp(/^"|\[\d.*\]/.test(word) ? `(?:^|[^\\w-])(?:${choices})(?![\\w-])` : choices, "i");
  });
  return (text) => patterns.every((pattern) => pattern.test(text));
}

/** @type {WeakMap<Element, string>} */
const itemTexts = new WeakMap();

/**
 * An item's words, with the names inside its folded ranges.
 * @param {HTMLElement} item
 */
function itemText(item) {
  let text = itemTexts.get(item);
  if (text === undefined) {
    const words = all(".name", item).flatMap((names) => (names.textContent ?? "").split(", ").flatMap(expandRanges));
    const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) words.push(walker.currentNode.nodeValue ?? "");
    itemTexts.set(item, (text = words.join(" ")));
  }
  return text;
}

/**
 * Hides the items that Go wrote and that do not match.
 * @param {HTMLElement} view
 * @param {string} query
 */
function filterItems(view, query) {
  const matches = matcher(query);
  const items = all(".item", view);
  for (const item of items) item.hidden = query !== "" && !matches(itemText(item));
  if (query) for (const rest of all(".rest", view)) rest.toggleAttribute("open", true);
  return items.filter((item) => item.hidden).length;
}
