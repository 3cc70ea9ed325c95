// @ts-check
"use strict";
// All that is on show is in the address, as #view?name=value, so any of it can be sent as a link.

/** The parameters that open the panel of details over a view. */
const DETAIL_PARAMETERS = ["port", "host", "test", "group", "link"];

/** What the reader has unfolded in that panel, and how far its list goes. `open` and `rows` say the same of a view. */
const PANEL_PARAMETERS = ["unfolded", "listed"];

function currentRoute() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view: view || (all(".view")[0].dataset.view ?? ""), parameters: new URLSearchParams(query.join("?")) };
}

/** @param {string} name */
const parameter = (name) => currentRoute().parameters.get(name) ?? "";

/** @param {string} view @param {URLSearchParams | Record<string, string>} parameters */
function viewHref(view, parameters = {}) {
  const query = new URLSearchParams([...new URLSearchParams(parameters)].filter(([, value]) => value));
  return `#${view}${String(query) && "?"}${String(query).replaceAll("%2F", "/")}`;
}

/**
 * The present address with some changes, and without the panel unless they open it.
 * @param {Record<string, string>} changes
 */
function changedHref(changes) {
  const { view, parameters } = currentRoute();
  for (const name of [...DETAIL_PARAMETERS, ...PANEL_PARAMETERS]) parameters.delete(name);
  for (const [name, value] of Object.entries(changes)) parameters.set(name, value);
  return viewHref(view, parameters);
}

/**
 * Changes the view without adding a step to the browser's history.
 * @param {Record<string, string>} changes
 */
const adjust = (changes) => location.replace(changedHref(changes));

/**
 * Notes in the address what is on show already, and passes that on to the links that open a panel.
 * @param {Record<string, string>} changes
 */
function remember(changes) {
  const { view, parameters } = currentRoute();
  for (const [name, value] of Object.entries(changes)) parameters.set(name, value);
  history.replaceState(history.state, "", viewHref(view, parameters));
  document.body.dataset.shown = location.hash;
  for (const link of all(":is(.current, dialog) a[href*='=']")) {
    const [target, query] = (link.getAttribute("href") ?? "").split("?");
    const asked = [...new URLSearchParams(query)].filter(([name]) => DETAIL_PARAMETERS.includes(name));
    if (asked.length && target === `#${view}`) link.setAttribute("href", changedHref(Object.fromEntries(asked)));
  }
}

/**
 * The folds of a view or of the panel, and the parameter that numbers those which are not as they began.
 * @param {Element} within
 */
const foldsOf = (within) => ({ name: within.matches("dialog") ? "unfolded" : "open", folds: /** @type {HTMLDetailsElement[]} */ (all("details", within)) });

/** @param {Element} within */
function rememberFolds(within) {
  const { name, folds } = foldsOf(within);
  remember({ [name]: folds.flatMap((fold, i) => (fold.open === "began" in fold.dataset ? [] : i + 1)).join(".") });
}

/**
 * Returns the first fold that the address opens.
 * @param {Element} within
 */
function restoreFolds(within) {
  const { name, folds } = foldsOf(within);
  const changed = new Set(parameter(name).split(".").map((number) => folds[Number(number) - 1]));
  for (const fold of folds) fold.open = changed.has(fold) !== "began" in fold.dataset;
  return folds.find((fold) => fold.open && changed.has(fold));
}

/** @param {Port} port */
const portLink = (port) => el("a", { class: "name", href: changedHref({ port: port.id }) }, port.id);

/** @param {Host} host */
const hostLink = (host) => el("a", { class: "name", href: changedHref({ host: host.name }) }, host.name);

/**
 * A menu that sets a parameter, unless there is nothing to choose.
 * @param {string} name
 * @param {string} label
 * @param {[string, string][]} options
 * @param {string} chosen
 */
function chooser(name, label, options, chosen = parameter(name)) {
  if (options.length < 2) return null;
  const menu = el("select", { id: `choose-${name}`, "aria-label": label }, options.map(([value, text]) => el("option", { selected: value === chosen && "" }, text)));
  menu.onchange = () => adjust({ [name]: options[menu.selectedIndex][0] });
  return menu;
}
