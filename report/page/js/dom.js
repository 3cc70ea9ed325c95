// @ts-check
"use strict";
// The one place where elements are made. Data only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | false | undefined>} Attributes */

/**
 * Shows what could hide or reorder text, as printable.Text does in Go.
 * @param {string} text
 */
function printable(text) {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{C}\n\t]|[\u2028\u2029]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    if (character === "\r") return "\\r";
    const [prefix, digits] = code < 0x80 ? ["\\x", 2] : code <= 0xffff ? ["\\u", 4] : ["\\U", 8];
    return prefix + code.toString(16).padStart(digits, "0");
  });
}

/** @template {Element} E @param {E} element @param {(Child | Child[])[]} children */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

/** @template {Element} E @param {E} element @param {Attributes} attributes */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, typeof value === "number" ? String(value) : printable(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function el(tag, attributes, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), ...children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
function svg(tag, attributes, ...children) {
  return fill(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);
}

/**
 * @param {number} width
 * @param {number} height
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
const picture = (width, height, attributes, ...children) => svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...attributes }, ...children);

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} selector @param {ParentNode} within */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/**
 * The symbol that goes with each colour.
 * @type {Record<string, string>}
 */
const SIGNS = { pass: "✓", ok: "✓", fail: "✕", failed: "✕", error: "✕", unreachable: "✕", warn: "!", info: "i", acknowledged: "i", untested: "–", left_out: "–", skipped: "–" };

/** @param {string} status */
const sign = (status) => SIGNS[status] ?? "?";

/** @param {string} status */
const badge = (status) => el("span", { class: `badge ${status}` }, el("span", { "aria-hidden": "true" }, sign(status)), " ", status.replaceAll("_", " "));

/** @param {string} text */
const note = (text) => el("p", { class: "note" }, text);

/** @param {string} title @param {string} remark @param {Child[]} controls */
const heading = (title, remark, ...controls) =>
  el("div", { class: "row" }, el("h2", { class: "grow" }, title, " ", el("small", {}, remark)), controls);

/** @param {(Child | Child[])[]} children */
const panel = (...children) => el("section", { class: "panel stack" }, ...children);

/**
 * Lists the facts that are known.
 * @param {[string, Child][]} facts
 */
const factList = (facts) =>
  el("dl", { class: "facts" }, facts.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", { class: "text" }, value)] : [])));

/**
 * A command, with a button that copies it.
 * @param {string} text
 */
const command = (text) => el("div", { class: "command" }, el("pre", {}, text), el("button", { "data-copy": "" }, "Copy"));

/**
 * Makes `step` of the items at once, and more on request.
 * @template T
 * @param {Element} into
 * @param {T[]} items
 * @param {number} step
 * @param {(item: T) => Node} make
 * @param {string} name the parameter that says how many are shown
 */
function paged(into, items, step, make, name = "rows") {
  const count = el("span", { class: "note" });
  const more = el("button", {}, "Show more");
  const footer = el("div", { class: "row" }, count, more);
  let shown = 0;
  /** @param {number} total */
  function showUpTo(total) {
    const next = items.slice(shown, total);
    for (const item of next) into.append(make(item));
    shown += next.length;
    count.textContent = items.length ? `${thousands(shown)} of ${thousands(items.length)} shown` : "Nothing matches.";
    more.hidden = shown === items.length;
    footer.hidden = items.length > 0 && items.length <= step;
  }
  more.onclick = () => {
    showUpTo(shown + Math.max(step, Math.min(shown, 1000)));
    remember({ [name]: String(shown) });
    rememberFolds(into.closest("dialog, .view") ?? into);
  };
  showUpTo(Math.max(Number(parameter(name)) || 0, step));
  return footer;
}
