// @ts-check
"use strict";
// Hosts by rails: as a picture of the whole cluster, and as a table with the figures.

const MAP_BLOCK_HOSTS = 32;
const HEAT_ROWS = 32;

/** @type {Record<string, string>} */
const MARK_MEANINGS = { pass: "passed", fail: "at fault", warn: "warning", unproven: "not cleared", acknowledged: "acknowledged", untested: "not measured" };

/** @typedef {{mark: string, shade?: number}} Marked */

/** @param {Marked} cell */
const fillClass = (cell) => `m-${(cell.mark === "pass" && cell.shade) || cell.mark}`;

/**
 * A pass is the one mark without a symbol, so that the others stand out.
 * @param {string} mark
 */
const markSign = (mark) => (mark === "pass" ? "" : sign(mark));

/** @param {Marked[]} cells @param {Series} [series] */
function mapLegend(cells, series) {
  /** @param {string} fill @param {string} symbol @param {string} text */
  const key = (fill, symbol, text) => el("span", {}, el("i", { class: fill }, symbol), " ", text);
  const [near, far] = series?.isLatency ? [10, 50] : [2, 10];
  const shades = series ? [`up to ${near}% behind the median`, `up to ${far}%`, "more"].map((text, i) => key(`m-${i + 1}`, "", text)) : [];
  const marks = [...groupBy(cells, (cell) => cell.mark)].filter(([mark]) => !series || mark !== "pass").sort(([a], [b]) => urgency(a) - urgency(b));
  return el("p", { class: "legend" }, marks.map(([mark, alike]) => key(`m-${mark}`, markSign(mark), `${thousands(alike.length)} ${MARK_MEANINGS[mark]}`)), shades);
}

/**
 * The hosts that have a port that matches, or that match themselves.
 * @param {Fabric} fabric
 */
function matchingHosts(fabric) {
  const matches = matcher(parameter("q"));
  return fabric.hosts.filter((host) => matches(hostText(fabric, host)) || host.ports.some((i) => matches(portText(fabric, fabric.ports[i]))));
}

/**
 * @param {Fabric} fabric
 * @param {Host[]} hosts
 * @param {Marked[]} cells one for each port
 * @param {number} width
 */
function clusterMap(fabric, hosts, cells, width) {
  const across = Math.min(hosts.length, MAP_BLOCK_HOSTS);
  const dense = hosts.length * fabric.columns.length > 1024;
  const blocks = Math.max(Math.floor(width / (MAP_BLOCK_HOSTS * (width > 600 ? 8 : 4) + 8)), 1);
  const margin = dense ? 0 : 6.5 * Math.min(Math.max(4, ...fabric.columns.map((name) => name.length)), 14) + 6;
  const size = dense ? Math.floor((10 * (width / blocks - 14)) / across) / 10 : Math.min(Math.floor((width - margin) / across), width > 600 ? 18 : 26);
  const rows = hosts.some((host) => host.mark) ? [...fabric.columns, "host"] : fabric.columns;
  const base = changedHref({});

  /**
   * @param {number} column
   * @param {number} row
   * @param {Marked} cell
   * @param {string} kind
   * @param {string} name
   */
  function square(column, row, cell, kind, name) {
    const [x, y, side] = [margin + column * size, 14 + row * size, size - (size > 12 ? 2 : 0.7)];
    const href = `${base}${base.includes("?") ? "&" : "?"}${kind}=${encodeURIComponent(name)}`;
    const title = svg("title", {}, `${name}: ${MARK_MEANINGS[cell.mark]}`);
    const box = { x, y, width: side, height: side, rx: size > 12 ? 3 : 0 };
    // Only what needs attention takes a Tab; the tables reach every port.
    if (cell.mark === "pass" || (dense && cell.mark === "untested")) return svg("rect", { ...box, class: fillClass(cell), "data-href": href }, title);
    const grown = Math.max(side, 9);
    return svg("a", { href, class: fillClass(cell), tabindex: cell.mark === "untested" && -1 }, title,
      svg("rect", { ...box, x: x + (side - grown) / 2, y: y + (side - grown) / 2, width: grown, height: grown }),
      svg("text", { x: x + side / 2, y: y + side / 2 }, sign(cell.mark)));
  }

  const pictures = [];
  for (let first = 0; first < hosts.length; first += across) {
    const block = hosts.slice(first, first + across);
    const squares = block.flatMap((host, column) => [
      ...host.ports.map((i) => square(column, fabric.ports[i].column, cells[i], "port", fabric.ports[i].id)),
      ...(host.mark ? [square(column, fabric.columns.length, host, "host", host.name)] : []),
    ]);
    const title = block.length > 1 ? `${block[0].name} … ${block[block.length - 1].name}` : block[0].name;
    pictures.push(picture(margin + Math.max(across * size, dense ? 0 : 160), 16 + rows.length * size, { overflow: "visible" },
      svg("text", { x: margin, y: 9 }, title),
      dense ? [] : rows.map((name, row) => svg("text", { x: 0, y: 17 + (row + 0.5) * size }, name.slice(0, 14))),
      squares.filter((shape) => shape.tagName !== "a"), squares.filter((shape) => shape.tagName === "a")));
  }
  return el("div", { class: dense ? "map dense" : "map" }, pictures);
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
    const text = cell.sent === null && cell.received === null ? "no figure" : `${figure(cell.sent)} / ${figure(cell.received)}`;
    return el("td", { class: fillClass(cell) },
      el("a", { href: changedHref({ port: port.id }), tabindex: -1, title: `${port.id}: ${MARK_MEANINGS[cell.mark]}` }, `${markSign(cell.mark)} ${text}`));
  }
  const body = el("tbody", {});
  const ordered = hosts.length > HEAT_ROWS ? sortRows(hosts, { title: "", value: attention }, 1) : hosts;
  const footer = paged(body, ordered, HEAT_ROWS, (host) => el("tr", {},
    el("th", { scope: "row" }, withAttributes(hostLink(host), { tabindex: -1 }), host.mark && el("span", { class: `toned ${host.mark}`, title: MARK_MEANINGS[host.mark] }, ` ${sign(host.mark)}`)),
    host.ports.length
      ? fabric.columns.map((_, column) => portCell(host.ports.find((i) => fabric.ports[i].column === column)))
      : el("td", { class: "m-untested", colspan: fabric.columns.length }, el("span", {}, "no known port"))));
  return [cellGrid("heat", el("table", {}, el("thead", {}, el("tr", {}, el("th", {}, "Host"), fabric.columns.map((name) => el("th", {}, name)))), body)), footer];
}
