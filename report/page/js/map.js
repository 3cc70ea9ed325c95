// @ts-check
"use strict";
// The whole cluster as a picture, in blocks: a column is a host and a row a rail.

const MAP = { narrowest: 14, widest: 320, tallest: 640, blockHosts: 32, smallestSign: 9, figureWidth: 56, wordWidth: 96, letter: 6.6 };

/** @typedef {{column: number, row: number, rows: number, cell: Marked, kind: string, name: string, figure?: Figure, instead: string | false}} Square */
/**
 * `across` hosts make a block. Their names lie flat or stand upright above them; in a dense map only those that need attention are named, below.
 * @typedef {{across: number, wide: number, high: number, left: number, top: number, names: "flat" | "upright" | "dense"}} MapLayout
 */

/** @param {Fabric} fabric @param {Host[]} hosts @param {number} width @returns {MapLayout} */
function mapLayout(fabric, hosts, width) {
  const rails = fabric.columns.length;
  const left = MAP.letter * Math.min(Math.max(4, ...fabric.columns.map((name) => name.length)), 14) + 6;
  const lettering = nameRoom(hosts, MAP.letter) + 18;
  const fitting = Math.floor((width - left) / MAP.narrowest);
  const blocks = Math.ceil(hosts.length / (hosts.length > fitting ? fitting - (fitting % 8) : fitting));
  const across = blocks > 1 ? 8 * Math.ceil(hosts.length / blocks / 8) : hosts.length;
  const wide = Math.min(Math.floor((width - left) / across), MAP.widest);
  const flat = wide >= lettering;
  const high = blocks > 1 ? MAP.narrowest : Math.floor(Math.max(Math.min(wide, 240 / rails, 44), MAP.narrowest));
  const top = !flat ? lettering : hosts.some((host) => host.partner) ? 34 : 20;
  if (blocks * (top + rails * high) <= MAP.tallest || blocks === 1) return { across, wide, high, left, top, names: flat ? "flat" : "upright" };
  const abreast = Math.max(Math.floor((width + 12) / (MAP.blockHosts * (width > 600 ? 6 : 4) + 12)), 1);
  const side = Math.floor((width + 12) / abreast - 12) / MAP.blockHosts;
  return { across: MAP.blockHosts, wide: side, high: Math.min(Math.floor(side), 6), left: 0, top: 13, names: "dense" };
}

/**
 * @param {Fabric} fabric
 * @param {Host[]} hosts
 * @param {Marked[]} cells one for each port
 * @param {number} width
 * @param {Series} [series] whose worst figure each square shows, where there is room
 */
function clusterMap(fabric, hosts, cells, width, series) {
  const sorted = [...hosts].sort((a, b) => compareNames(a.name, b.name));
  const layout = mapLayout(fabric, sorted, width);
  /** @param {number} i */
  const figureOf = (i) => (layout.wide >= MAP.figureWidth ? summarise(series?.cells[i].figures ?? [])?.lowest : undefined);
  /** @param {number} i */
  const whyNoFigure = (i) => (fabric.ports[i].state === "DOWN" ? "down" : Boolean(series) && cells[i].mark === "fail" && "no figure");
  const blocks = [];
  for (let first = 0; first < sorted.length; first += layout.across) {
    const block = sorted.slice(first, first + layout.across);
    const squares = block.flatMap((host, column) => (host.ports.length
      ? host.ports.map((i) => ({ column, row: fabric.ports[i].column, rows: 1, cell: cells[i], kind: "port", name: fabric.ports[i].id, figure: figureOf(i), instead: whyNoFigure(i) }))
      : [{ column, row: 0, rows: fabric.columns.length, cell: { mark: host.mark || "untested" }, kind: "host", name: host.name, figure: undefined, instead: host.mark }]));
    blocks.push(mapBlock(fabric, block, squares, layout));
  }
  const dense = layout.names === "dense";
  return [
    el("div", { class: dense ? "map ports dense" : "map ports" }, blocks),
    dense && note(`A column is a host, and a row a rail, from ${fabric.columns[0]} down to ${fabric.columns.at(-1)}. Search for hosts to see them larger.`),
  ];
}

/**
 * @param {Fabric} fabric
 * @param {Host[]} hosts
 * @param {MapLayout} layout
 */
function hostLabels(fabric, hosts, { wide, high, left, top, names, across }) {
  const marked = hosts.map((host, column) => ({ host, x: left + (column + 0.5) * wide, mark: hostMark(fabric, host) }));
  /** @param {string} mark */
  const stands = (mark) => urgency(mark) <= urgency("warn");
  /** @param {(typeof marked)[number]} each @param {Attributes} place @param {Child} [more] */
  const label = ({ host, mark }, place, more) => svg("a", { class: `host ${stands(mark) ? mark : ""}`, href: changedHref({ host: host.name }), tabindex: -1 },
    svg("title", {}, host.partner ? `${host.name}: a partner` : host.name), svg("text", place, stands(mark) && `${sign(mark)} `, shortName(host)), more);
  if (names === "flat") {
    return marked.map((each) => label(each, { class: "middle", x: each.x, y: 12 }, each.host.partner && svg("text", { class: "middle partner", x: each.x, y: 26 }, "partner")));
  }
  if (names === "upright") return marked.map((each) => label(each, { class: each.host.partner && "partner", transform: `translate(${each.x + 3} ${top - 5}) rotate(-90)` }));
  const [width, lettering] = [across * wide, nameRoom(hosts, 6) + 16];
  const worst = marked.filter(({ mark }) => stands(mark)).sort((a, b) => urgency(a.mark) - urgency(b.mark));
  const named = worst.slice(0, Math.max(Math.floor((width - 24) / lettering), 1));
  const y = top + fabric.columns.length * high + 12;
  return [
    svg("text", { x: 0, y: 9 }, shortName(hosts[0]), hosts.length > 1 && 2 * lettering < width + 16 && ` to ${shortName(hosts[hosts.length - 1])}`),
    ...named.map((each, i) => label(each, { x: i * lettering, y })),
    worst.length > named.length && svg("text", { x: named.length * lettering, y }, `+${worst.length - named.length}`),
  ];
}

/**
 * Thousands of plain squares are one path for each fill. Only those that need attention are links, and take a Tab.
 * @param {Fabric} fabric
 * @param {Host[]} hosts
 * @param {Square[]} squares
 * @param {MapLayout} layout
 */
function mapBlock(fabric, hosts, squares, layout) {
  const { wide, high, left, top, across } = layout;
  const dense = layout.names === "dense";
  const gap = dense ? 1 : 2;
  /** @param {Square} square */
  const box = ({ column, row, rows }) => ({ x: left + column * wide, y: top + row * high, width: wide - gap, height: rows * high - gap });
  /** @param {Square} square */
  const label = (square) => `${square.name}: ${MARK_MEANINGS[square.cell.mark]}`;
  /** @param {Square} square */
  const isPlain = ({ cell }) => cell.mark === "pass" || (dense && ["untested", "warn"].includes(cell.mark));

  const tip = svg("title", {});
  const plain = svg("g", {}, tip, [...groupBy(squares.filter(isPlain), (square) => fillClass(square.cell))].map(([fill, alike]) =>
    svg("path", { class: fill, d: alike.map(box).map(({ x, y, width, height }) => `M${x} ${y}h${width}v${height}h${-width}z`).join("") })));
  const figures = squares.filter((square) => isPlain(square) && square.figure).map((square) => {
    const { x, y, width, height } = box(square);
    return svg("text", { class: "figure", x: x + width / 2, y: y + height / 2 }, figure(square.figure));
  });
  const signed = squares.filter((square) => !isPlain(square)).sort((a, b) => urgency(b.cell.mark) - urgency(a.cell.mark)).map((square) => {
    const { mark } = square.cell;
    const own = box(square);
    const [x, y, width, height] = [own.x + own.width / 2, own.y + own.height / 2, Math.max(own.width, MAP.smallestSign), Math.max(own.height, MAP.smallestSign)];
    const words = square.figure ? figure(square.figure) : wide >= MAP.wordWidth && square.instead;
    return svg("a", { href: changedHref({ [square.kind]: square.name }), class: fillClass(square.cell), tabindex: mark === "untested" && -1 },
      svg("title", {}, label(square)), svg("rect", { x: x - width / 2, y: y - height / 2, width, height }), svg("text", { x, y }, sign(mark), words && ` ${words}`));
  });
  const width = left + across * wide;
  const below = dense && hosts.some((host) => urgency(hostMark(fabric, host)) <= urgency("warn")) ? 15 : 0;
  const block = picture(width, top + fabric.columns.length * high + below, { overflow: "visible" },
    hostLabels(fabric, hosts, layout),
    dense ? [] : fabric.columns.map((name, row) => svg("text", { x: 0, y: top + 3 + (row + 0.5) * high }, name.slice(0, 14))),
    plain, figures, signed);

  /** @param {MouseEvent} event */
  function pointedAt(event) {
    const frame = block.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top].map((offset) => (offset * width) / frame.width + 0.5);
    const row = Math.floor((y - top) / high);
    return squares.find((square) => square.column === Math.floor((x - left) / wide) && row >= square.row && row < square.row + square.rows);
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
