// @ts-check
"use strict";
// Turns the sections that Go wrote into views, and keeps what is on show in step with the address.
// The files are joined by name, so none may use another until the document has loaded.

document.documentElement.classList.add("scripted");

/**
 * What fills the element marked data-drawn: by that mark's value, or else by its view.
 * @type {Record<string, (fabric: Fabric, width: number) => Child[]>}
 */
const DRAWERS = {
  overview: overviewMap,
  spread: overviewSpread,
  measurements: measurementView,
  trends: trendView,
  topology: topologyView,
  links: linksView,
  ports: portsView,
  tests: testsView,
  hosts: hostsView,
};

/**
 * The address and width that each view was last drawn for, so that going back to it draws nothing.
 * @type {Map<HTMLElement, string>}
 */
const drawn = new Map();

/** The address, without its panel, of the step of history on show. */
let viewed = "";

/**
 * How many steps back the view under the open panel is, or null if a link led straight to the panel.
 * @type {number | null}
 */
let panelSteps = null;

/** The search that the box last agreed with. The reader may have typed on since. */
let searched = "";

/** Shows the view that the address names, as far as that needs no data. */
function selectView() {
  const views = all(".view");
  const view = views.find((each) => each.dataset.view === currentRoute().view) ?? views[0];
  const query = parameter("q");
  for (const each of views) each.classList.toggle("current", each === view);
  for (const tab of all(".tabs a")) {
    tab.setAttribute("href", viewHref(tab.dataset.view ?? "", { q: query }));
    tab.ariaCurrent = tab.dataset.view === view.dataset.view ? "page" : null;
    if (tab.ariaCurrent) tab.parentElement?.scrollTo(tab.offsetLeft - 100, 0);
  }
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  if (query !== searched) search.value = searched = query;
  const opened = restoreFolds(view);
  const hidden = filterItems(view, query);
  fill(byId("filtered"), query ? [`Showing only what matches ${query}${hidden ? `; ${count(hidden, "item")} hidden` : ""}. `, el("a", { href: changedHref({ q: "" }) }, "Show all")] : []);
  return { view, opened };
}

/**
 * Makes a link of each name that Go marked and that is a known port, host or end of a link.
 * @param {HTMLElement} view
 * @param {Fabric} fabric
 */
function linkNames(view, fabric) {
  const ports = new Set(fabric.ports.map((port) => port.id));
  const hosts = new Set(fabric.hosts.map((host) => host.name));
  const ends = new Set(fabric.links.flatMap((link) => [endPlace(fabric, link, 0), endPlace(fabric, link, 1)]));
  for (const element of all("[data-name]", view)) {
    const text = element.textContent ?? "";
    const name = element.dataset.name || text;
    const kind = ports.has(name) ? "port" : hosts.has(name) ? "host" : ends.has(name) && "link";
    if (kind) fill(element, el("a", { href: changedHref({ [kind]: name }) }, text));
  }
}

/** @param {HTMLElement} view @param {Fabric} fabric */
function drawView(view, fabric) {
  const focused = document.activeElement?.id;
  for (const target of all("[data-drawn]", view)) {
    const width = view.clientWidth - panelPadding();
    fill(target, DRAWERS[target.dataset.drawn || (view.dataset.view ?? "")](fabric, Math.max(width, 240)));
  }
  linkNames(view, fabric);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** Notes in a new step of history how far it is from its view. */
function countPanelSteps() {
  const under = changedHref({ open: "", rows: "" });
  const steps = !DETAIL_PARAMETERS.some(parameter) ? 0 : panelSteps === null || under !== viewed ? null : panelSteps + 1;
  if (!history.state) history.replaceState({ panelSteps: steps }, "");
  [viewed, panelSteps] = [under, history.state.panelSteps];
}

/** Going back leaves no second step with the same view, which would make the Back button seem dead. */
function leavePanel() {
  if (panelSteps) history.go(-panelSteps);
  else adjust({});
}

async function show() {
  countPanelSteps();
  const [asked, left] = [location.hash, document.querySelector(".current")];
  const { view, opened } = selectView();
  try {
    const fabric = await loadFabric();
    if (asked !== location.hash) return;
    const wanted = `${changedHref({ open: "", rows: "" })} ${view.clientWidth}`;
    if (drawn.get(view) !== wanted) drawView(view, fabric);
    drawn.set(view, wanted);
    if (left && left !== view) scrollTo(0, history.state?.scroll ?? 0);
    if (!left) opened?.scrollIntoView({ block: "nearest" });
    await showDetail(fabric);
    document.body.dataset.shown = asked;
  } catch (error) {
    fill(byId("filtered"), `The charts and tables cannot be drawn: ${error}. The file may be cut short, or the browser too old.`);
    throw error;
  }
}

function listen() {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
  let typing = 0;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => adjust({ q: (searched = search.value.trim()) }), 150);
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey || dialog.open) return;
    event.preventDefault();
    search.focus();
  });
  addEventListener("click", ({ target }) => {
    if (target === dialog) dialog.close();
    if (!(target instanceof Element)) return;
    const within = target.closest("dialog, .view");
    if (target.closest("a")) history.replaceState({ ...history.state, scroll: scrollY }, "");
    // A fold opens only after its click.
    else if (within && target.closest("summary")) setTimeout(() => rememberFolds(within));
    if (target.matches("[data-print]")) print();
    if (target instanceof HTMLElement && "copy" in target.dataset) copyCommand(target);
  });
  dialog.onclose = () => !dialog.open && DETAIL_PARAMETERS.some(parameter) && leavePanel();
  let [resizing, width] = [0, innerWidth];
  addEventListener("resize", () => {
    clearTimeout(resizing);
    if (width !== innerWidth && !dialog.open) resizing = setTimeout(() => ((width = innerWidth), show()), 200);
  });
  addEventListener("hashchange", show);
  addEventListener("beforeprint", () => {
    const closed = all("details:not([open])");
    for (const details of closed) details.toggleAttribute("open");
    addEventListener("afterprint", () => closed.forEach((details) => details.removeAttribute("open")), { once: true });
  });
}

addEventListener("DOMContentLoaded", () => {
  // An id would make the browser scroll past the verdict to the view.
  for (const view of all(".view")) {
    view.dataset.view = view.id;
    view.removeAttribute("id");
  }
  for (const tab of all(".tabs a")) tab.dataset.view = tab.getAttribute("href")?.slice(1);
  for (const element of all("[data-scripted]")) element.hidden = false;
  for (const fold of all("details[open]")) fold.dataset.began = "open";
  // A copy of the page, as in a mail, has no folder around it.
  byId("folder").hidden = !["latest", byId("packed").dataset.run].includes(location.pathname.split("/").at(-2));
  keepTicks();
  listen();
  show();
});
