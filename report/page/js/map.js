// @ts-check
"use strict";
// The whole cluster as a picture, in blocks: a column is a host and a row a rail.

const MAP = { blockHosts: 32, title: 14, denseCells: 1024, smallestSign: 9 };

/** @typedef {{column: number, row: number, cell: Marked, kind: string, name: string}} Square */
/** @typedef {{size: number, margin: number, width: number, rows: string[]}} MapLayout */

/**
 * @param {Fabric} fabric
 * @param {Host[]} hosts
 * @param {Marked[]} cells one for each port
 * @param {number} width
 */
function clusterMap(fabric, hosts, cells, width) {
  const across = Math.min(hosts.length, MAP.blockHosts);
  const dense = hosts.length * fabric.columns.length > MAP.denseCells;
  const abreast = Math.max(Math.floor((width + 8) / (across * (width > 600 ? 8 : 4) + 8)), 1);
  const margin = dense ? 0 : 6.5 * Math.min(Math.max(4, ...fabric.columns.map((name) => name.length)), 14) + 6;
  const size = dense ? Math.floor(((width + 8) / abreast - 8) / across) : Math.min(Math.floor((width - margin) / across), width > 600 ? 18 : 26);
  const blocks = [];
  for (let first = 0; first < hosts.length; first += across) {
    const block = hosts.slice(first, first + across);
    const squares = block.flatMap((host, column) => [
      ...host.ports.map((i) => ({ column, row: fabric.ports[i].column, cell: cells[i], kind: "port", name: fabric.ports[i].id })),
      ...(host.mark ? [{ column, row: fabric.columns.length, cell: host, kind: "host", name: host.name }] : []),
    ]);
    const rows = block.some((host) => host.mark) ? [...fabric.columns, "host"] : fabric.columns;
    const title = block.length > 1 && !(dense && size < 6) ? `${block[0].name} … ${block[block.length - 1].name}` : block[0].name;
    blocks.push(mapBlock(title, squares, { size, margin, rows, width: margin + Math.max(across * size, dense ? 0 : 160) }));
  }
  return el("div", { class: dense ? "map dense" : "map" }, blocks);
}

/**
 * Thousands of plain squares are one path for each fill. Only those that need attention are links, and take a Tab.
 * @param {string} title
 * @param {Square[]} squares
 * @param {MapLayout} layout
 */
function mapBlock(title, squares, { size, margin, width, rows }) {
  const side = size - (size > 12 ? 2 : 1);
  /** @param {Square} square */
  const corner = (square) => [margin + square.column * size, MAP.title + square.row * size];
  /** @param {Square} square */
  const label = (square) => `${square.name}: ${MARK_MEANINGS[square.cell.mark]}`;
  /** @param {Square} square */
  const isPlain = ({ cell }) => cell.mark === "pass" || (cell.mark === "untested" && side < MAP.smallestSign);

  const tip = svg("title", {});
  const plain = svg("g", {}, tip, [...groupBy(squares.filter(isPlain), (square) => fillClass(square.cell))].map(([fill, alike]) =>
    svg("path", { class: fill, d: alike.map((square) => `M${corner(square).join(" ")}h${side}v${side}h${-side}z`).join("") })));
  const signed = squares.filter((square) => !isPlain(square)).sort((a, b) => urgency(b.cell.mark) - urgency(a.cell.mark)).map((square) => {
    const [x, y] = corner(square).map((edge) => edge + side / 2);
    const grown = Math.max(side, MAP.smallestSign);
    return svg("a", { href: changedHref({ [square.kind]: square.name }), class: fillClass(square.cell), tabindex: square.cell.mark === "untested" && -1 },
      svg("title", {}, label(square)),
      svg("rect", { x: x - grown / 2, y: y - grown / 2, width: grown, height: grown }),
      svg("text", { x, y }, sign(square.cell.mark)));
  });
  const block = picture(width, MAP.title + 2 + rows.length * size, { overflow: "visible" },
    svg("text", { x: margin, y: 9 }, title),
    margin ? rows.map((name, row) => svg("text", { x: 0, y: MAP.title + 3 + (row + 0.5) * size }, name.slice(0, 14))) : [],
    plain, signed);

  /** @param {MouseEvent} event */
  function pointedAt(event) {
    const box = block.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top].map((offset) => (offset * width) / box.width + 0.5);
    return squares.find(({ column, row }) => column === Math.floor((x - margin) / size) && row === Math.floor((y - MAP.title) / size));
  }
  plain.onpointermove = (event) => {
    const square = pointedAt(event);
    fill(tip, square && label(square));
  };
  plain.onclick = (event) => {
    const square = pointedAt(event);
    if (square) location.assign(changedHref({ [square.kind]: square.name }));
  };
  return block;
}
