// @ts-check
"use strict";
// Hosts by rails, as a table with the figures. map.js draws the same as a picture.

const HEAT_ROWS = 32;

/** @type {Record<string, string>} */
const MARK_MEANINGS = { pass: "passed", fail: "at fault", warn: "with a warning", unreachable: "unreachable", suspect: "suspect", acknowledged: "acknowledged", untested: "not tested, or only in part",
  left_out: "left out" };

/** @typedef {{mark: string, shade?: number}} Marked */

/** @param {Marked} cell */
const fillClass = (cell) => `m-${(cell.mark === "pass" && cell.shade) || cell.mark}`;

/**
 * A pass is the one mark without a symbol, so that the others stand out.
 * @param {string} mark
 */
const markSign = (mark) => (mark === "pass" ? "" : sign(mark));

/** @param {Host[]} hosts @param {Marked[]} cells @param {Series} [series] */
function mapLegend(hosts, cells, series) {
  /** @param {string} fill @param {string} symbol @param {string} text */
  const key = (fill, symbol, text) => el("span", {}, el("i", { class: fill }, symbol), " ", text);
  const [near, far] = [series?.metric.near, series?.metric.far].map((share) => Math.round(100 * (share ?? 0)));
  const shades = series ? [`up to ${near}% behind the median`, `up to ${far}%`, "more"].map((text, i) => key(`m-${i + 1}`, "", text)) : [];
  /** @param {Marked[]} marked @param {string} noun */
  const keys = (marked, noun) => [...groupBy(marked, (cell) => cell.mark)]
    .filter(([mark]) => mark && (!series || mark !== "pass"))
    .sort(([a], [b]) => urgency(a) - urgency(b))
    .map(([mark, alike]) => key(`m-${mark}`, markSign(mark), `${noun ? count(alike.length, noun) : thousands(alike.length)} ${MARK_MEANINGS[mark]}`));
  return el("p", { class: "legend" }, keys(hosts.flatMap((host) => host.ports.map((i) => cells[i])), ""), keys(hosts.filter((host) => !host.ports.length), "host"), shades);
}

/**
 * The hosts that have a port that matches, or that match themselves.
 * @param {Fabric} fabric
 */
function matchingHosts(fabric) {
  const matches = matcher(parameter("q"));
  return fabric.hosts.filter((host) => matches(hostText(fabric, host)) || host.ports.some((i) => matches(portText(fabric, fabric.ports[i]))));
}

/** @param {Fabric} fabric @param {Host[]} hosts @param {Series} series */
function heatTable(fabric, hosts, series) {
  /** @param {Host} host */
  const attention = (host) =>
    4 * urgency(mostUrgent([host.mark, ...host.ports.map((i) => series.cells[i].mark)])) - Math.max(0, ...host.ports.map((i) => series.cells[i].shade));
  /** @param {number | undefined} i */
  function portCell(i) {
    if (i === undefined) return el("td", {});
    const [cell, port] = [series.cells[i], fabric.ports[i]];
    const text = known(cell.figures).length ? cell.figures.map((each) => figure(each)).join(" / ") : "no figure";
    return el("td", { class: fillClass(cell) },
      el("a", { href: changedHref({ port: port.id }), tabindex: -1, title: `${port.id}: ${MARK_MEANINGS[cell.mark]}` }, `${markSign(cell.mark)} ${text}`));
  }
  const body = el("tbody", {});
  const ordered = hosts.length > HEAT_ROWS ? sortRows(hosts, { title: "", value: attention }, 1) : hosts;
  const footer = paged(body, ordered, HEAT_ROWS, (host) => el("tr", {},
    el("th", { scope: "row" }, withAttributes(hostLink(host), { tabindex: -1 }), host.mark && el("span", { class: `toned ${host.mark}`, title: MARK_MEANINGS[host.mark] }, ` ${sign(host.mark)}`)),
    host.ports.length
      ? fabric.columns.map((_, column) => portCell(host.ports.find((i) => fabric.ports[i].column === column)))
      : el("td", { class: `m-${host.mark || "untested"}`, colspan: fabric.columns.length }, el("span", {}, host.mark === "unreachable" ? host.mark : "no known port"))), "hosts");
  return [cellGrid("heat", el("table", {}, el("thead", {}, el("tr", {}, el("th", {}, "Host"), fabric.columns.map((name) => el("th", {}, name)))), body)), footer];
}
