// @ts-check
"use strict";
// Draws the cables between switches: as lines between tiers, and where those would be too many to follow, also as grids.

const CABLING = { tier: 130, gutter: 84, hostsBelow: 58, mostLines: 150, mostMarked: 200, cell: 15, mostSquares: 5000, longestName: 24 };

/**
 * The cables between two switches. `worst` stands for them.
 * @typedef {{worst: Link, links: Link[]}} Bundle
 */

/** @param {Link[]} links @returns {Bundle[]} the most urgent first */
const bundlesOf = (links) => [...groupBy([...links].sort((a, b) => urgency(a.mark) - urgency(b.mark)), (link) => String([...link.switches].sort())).values()]
  .map((alike) => ({ worst: alike[0], links: alike }));

/** @param {Bundle} bundle */
const isHealthy = ({ worst }) => worst.mark === "pass" || !worst.mark;

/** @param {Fabric} fabric @param {Bundle} bundle */
const bundleLabel = (fabric, { worst, links }) =>
  `${linkName(fabric, worst)}: ${LINK_MEANINGS[worst.mark]}${links.length > 1 ? `, the worst of ${links.length} cables` : ""}`;

/** @param {Link[]} links */
const linkLegend = (links) => el("p", { class: "legend" }, [...groupBy(links, (link) => link.mark)].filter(([mark]) => mark).sort(([a], [b]) => urgency(a) - urgency(b))
  .map(([mark, alike]) => el("span", {}, el("i", { class: `link m-${mark}` }, markSign(mark)), ` ${thousands(alike.length)} ${LINK_MEANINGS[mark]}`)));

/**
 * Long names tend to differ at their end.
 * @param {{name: string}} node
 */
const shortName = ({ name }) => (name.length > CABLING.longestName ? `${name.slice(0, 8)}…${name.slice(9 - CABLING.longestName)}` : name);

/** @param {{name: string}[]} nodes @param {number} letter */
const nameRoom = (nodes, letter) => letter * nodes.reduce((longest, node) => Math.max(longest, shortName(node).length), 0);

/**
 * The boxes of one tier. Where their names do not fit, those of the marked ones go beside them, as far as there is room.
 * @param {Vertex[]} tier
 * @param {number} y
 * @param {number} width
 */
function tierBoxes(tier, y, width) {
  const [slot, lettering] = [width / tier.length, nameRoom(tier, 7) + 28];
  const named = slot > lettering + 3;
  /** @type {number[]} */
  const captioned = [];
  const urgentFirst = tier.map((node, i) => ({ node, x: (i + 0.5) * slot, mark: node.own || "pass" })).sort((a, b) => urgency(a.mark) - urgency(b.mark));
  return urgentFirst.map(({ node, x, mark }) => {
    const side = named ? lettering : Math.max(Math.min(slot - 2, 22), markSign(mark) ? 12 : 2);
    const at = Math.min(Math.max(x, lettering / 2 - 12), width - lettering / 2 + 12);
    const caption = !named && markSign(mark) && captioned.every((other) => Math.abs(other - at) > lettering - 20) && captioned.push(at);
    return svg("a", { class: `node ${node.own ? `m-${mark}` : "m-2"}`, href: changedHref({ q: `"${node.name}"` }), tabindex: -1 },
      svg("title", {}, node.name), svg("rect", { x: x - side / 2, y: y - 12, width: side, height: 24, rx: side < 20 ? 2 : 4 }),
      svg("text", { x, y }, markSign(mark), named && ` ${shortName(node)}`),
      Boolean(caption) && svg("text", { class: "caption", x: at, y: y - 21 }, shortName(node)));
  }).reverse();
}

/**
 * A box under each leaf for its hosts' ports, marked by the worst. So a host's fault does not colour its switch.
 * @param {Fabric} fabric
 * @param {Vertex[]} leaves
 * @param {number} y that of the leaves
 * @param {number} width
 */
function hostBoxes(fabric, leaves, y, width) {
  const slot = width / leaves.length;
  const boxes = leaves.map((node, i) => ({ node, x: (i + 0.5) * slot, mark: mostUrgent(node.ports.map((port) => fabric.ports[port].mark)) }));
  return boxes.filter(({ mark }) => mark).sort((a, b) => urgency(b.mark) - urgency(a.mark)).map(({ node, x, mark }) => {
    const [side, below] = [Math.max(Math.min(slot - 2, 56), markSign(mark) ? 12 : 2), y + CABLING.hostsBelow];
    const alike = node.ports.filter((port) => fabric.ports[port].mark === mark).length;
    return svg("a", { class: `node m-${mark}`, href: viewHref("ports", { q: `"${node.name}"` }), tabindex: -1 },
      svg("title", {}, `${node.name}: ${alike} of ${count(node.ports.length, "host port")} ${MARK_MEANINGS[mark]}`),
      svg("path", { class: "cable", d: `M${x} ${y + 12}V${below - 10}` }), svg("rect", { x: x - side / 2, y: below - 10, width: side, height: 20, rx: side < 20 ? 2 : 10 }),
      svg("text", { x, y: below }, markSign(mark), side >= 56 && ` ${alike}${alike < node.ports.length ? `/${node.ports.length}` : ""}`));
  });
}

/** @param {number} level @param {number} tiers */
const tierName = (level, tiers) => (tiers > 3 ? `Tier ${level + 1}` : ["Leaves", "Spines", "Cores"][level]);

/** @param {Fabric} fabric @param {Vertex[][]} tiers @param {Bundle[]} bundles @param {number} room */
function tierPicture(fabric, tiers, bundles, room) {
  const [margin, gutter] = [30, room > 500 ? CABLING.gutter : 0];
  const width = room - gutter;
  /** @param {number} level */
  const height = (level) => (tiers.length - 1 - level) * CABLING.tier + margin;
  const places = new Map(tiers.flatMap((tier, level) => tier.map((node, i) => [node.index, [Math.round(((i + 0.5) * width) / tier.length), height(level)]])));
  /** @param {Bundle} bundle */
  function line({ worst }) {
    const [[x, y], [toX, toY]] = worst.switches.map((i) => places.get(i) ?? [0, 0]);
    // Within a tier, a straight line would hide behind the switches.
    return y === toY ? `M${x} ${y}Q${(x + toX) / 2} ${y - 2 * margin + 4} ${toX} ${y}` : `M${x} ${y + Math.sign(toY - y) * 12}L${toX} ${toY - Math.sign(toY - y) * 12}`;
  }
  const few = bundles.length <= CABLING.mostLines;
  const marked = bundles.filter((bundle) => !isHealthy(bundle));
  // To dot only some of the lines that were not proved would say that the others were.
  const apart = few ? bundles : marked.filter(({ worst }) => marked.length <= CABLING.mostMarked || worst.mark !== "untested").slice(0, CABLING.mostMarked);
  // Hundreds of lines that say "not proved" would hide the one at fault.
  const faint = apart.length > CABLING.mostLines / 3;
  const bottom = height(0) + CABLING.hostsBelow + 14;
  /** @param {number} y @param {string} text */
  const rowName = (y, text) => gutter > 0 && svg("text", { class: "axis", x: -gutter, y: y + 4 }, text);
  return picture(room, bottom, { class: few ? "tiers" : "tiers many", viewBox: `${-gutter} 0 ${room} ${bottom}` },
    tiers.map((tier, level) => rowName(height(level), `${tierName(level, tiers.length)} (${tier.length})`)), rowName(height(0) + CABLING.hostsBelow, "Host ports"),
    hostBoxes(fabric, tiers[0], height(0), width),
    svg("path", { class: "cable", d: bundles.slice(apart.length).map(line).join("") }),
    [...apart].reverse().map((bundle) => svg("a", { href: linkHref(fabric, bundle.worst), class: `m-${bundle.worst.mark || "pass"}`, tabindex: !bundle.worst.findings && -1 },
      svg("title", {}, bundleLabel(fabric, bundle)), svg("path", { class: "reach", d: line(bundle) }),
      svg("path", { class: `cable${bundle.worst.findings || bundle.worst.mark === "suspect" ? " blamed" : isHealthy(bundle) ? "" : faint ? " idle faint" : " idle"}`, d: line(bundle) }))),
    tiers.flatMap((tier, level) => tierBoxes(tier, height(level), width)));
}

/**
 * The bundles between two tiers, in the groups that share no switch: the pods of a tree, and the planes above them.
 * @param {Vertex[][]} tiers
 * @param {Bundle[]} bundles
 * @returns {{lower: Vertex[], upper: Vertex[], bundles: Bundle[]}[]}
 */
function blocksOf(tiers, bundles) {
  const placed = new Map(tiers.flatMap((tier, level) => tier.map((node) => [node.index, { node, level }])));
  const spans = bundles.map((bundle) => {
    const [low, high] = bundle.worst.switches.flatMap((i) => placed.get(i) ?? []).sort((a, b) => a.level - b.level);
    return { bundle, low: low.node, high: high.node, levels: `${low.level} ${high.level}` };
  });
  return [...groupBy(spans, (span) => span.levels)].sort(([a], [b]) => compareNames(a, b)).flatMap(([, between]) => {
    /** @type {Map<Vertex, Vertex>} */
    const joined = new Map();
    /** @param {Vertex} node */
    function root(node) {
      let top = node;
      for (let next; (next = joined.get(top)); ) top = next;
      if (top !== node) joined.set(node, top);
      return top;
    }
    for (const { low, high } of between) if (root(low) !== root(high)) joined.set(root(low), root(high));
    /** @param {Vertex[]} nodes */
    const sorted = (nodes) => [...new Set(nodes)].sort((a, b) => compareNames(a.name, b.name));
    return [...groupBy(between, (span) => root(span.low)).values()]
      .map((block) => ({ lower: sorted(block.map((span) => span.low)), upper: sorted(block.map((span) => span.high)), bundles: block.map((span) => span.bundle) }))
      .sort((a, b) => compareNames(a.lower[0].name, b.lower[0].name));
  });
}

/**
 * A square for each pair of switches that is cabled. As on the map of ports, the plain ones are one path for each fill.
 * @param {Fabric} fabric
 * @param {{lower: Vertex[], upper: Vertex[], bundles: Bundle[]}} block
 * @param {number} room
 */
function linkGrid(fabric, { lower, upper, bundles }, room) {
  const size = CABLING.cell;
  const [columns, rows] = lower.length <= upper.length || nameRoom(upper, 6) + lower.length * size < room ? [lower, upper] : [upper, lower];
  const [left, top] = [nameRoom(rows, 6) + 10, nameRoom(columns, 6) + 10];
  const [columnOf, rowOf] = [columns, rows].map((nodes) => new Map(nodes.map((node, i) => [node.index, i])));
  const squares = bundles.map((bundle) => {
    const [a, b] = bundle.worst.switches;
    const [column = 0, row = 0] = columnOf.has(a) && rowOf.has(b) ? [columnOf.get(a), rowOf.get(b)] : [columnOf.get(b), rowOf.get(a)];
    return { bundle, column, row, x: left + column * size, y: top + row * size };
  });
  const signed = squares.filter(({ bundle }) => !isHealthy(bundle)).slice(0, CABLING.mostMarked);
  const tip = svg("title", {});
  const plain = svg("g", {}, tip, [...groupBy(squares.slice(signed.length), ({ bundle }) => bundle.worst.mark || "2")].map(([mark, alike]) =>
    svg("path", { class: `link m-${mark}`, d: alike.map(({ x, y }) => `M${x} ${y}h${size - 2}v${size - 2}h${2 - size}z`).join("") })));
  const blamed = new Set(signed.filter(({ bundle }) => bundle.worst.findings).flatMap(({ bundle }) => bundle.worst.switches));
  /** @param {Vertex} node */
  const stress = (node) => (blamed.has(node.index) ? " stressed" : "");
  const [width, height] = [left + columns.length * size, top + rows.length * size];
  const grid = picture(width, height, {},
    columns.map((node, i) => svg("text", { class: `column${stress(node)}`, transform: `translate(${left + i * size + 10} ${top - 5}) rotate(-90)` }, shortName(node))),
    rows.map((node, i) => svg("text", { class: `end${stress(node)}`, x: left - 5, y: top + i * size + 10 }, shortName(node))),
    plain, signed.map(({ bundle, x, y }) => svg("a", { href: linkHref(fabric, bundle.worst), class: `link m-${bundle.worst.mark}`, tabindex: !bundle.worst.findings && -1 },
      svg("title", {}, bundleLabel(fabric, bundle)), svg("rect", { x, y, width: size - 2, height: size - 2 }), svg("text", { x: x + size / 2 - 1, y: y + size / 2 - 1 }, sign(bundle.worst.mark)))));

  /** @param {MouseEvent} event */
  function pointedAt(event) {
    const box = grid.getBoundingClientRect();
    const [column, row] = [event.clientX - box.left - left, event.clientY - box.top - top].map((offset) => Math.floor(offset / size));
    return squares.find((square) => square.column === column && square.row === row)?.bundle;
  }
  plain.onpointermove = (event) => {
    const bundle = pointedAt(event);
    fill(tip, bundle && bundleLabel(fabric, bundle));
  };
  plain.onclick = (event) => {
    const bundle = pointedAt(event);
    if (bundle) location.assign(linkHref(fabric, bundle.worst));
  };
  return el("div", { class: "cells" }, grid);
}

/**
 * @param {Fabric} fabric
 * @param {Vertex[][][]} fabrics each in tiers
 * @param {Set<Vertex>} wanted the switches that match the search
 * @param {number} width
 * @returns {Child[]}
 */
function cablingPanels(fabric, fabrics, wanted, width) {
  const drawn = fabrics.map((tiers) => ({ tiers, bundles: bundlesOf([...new Set(tiers.flat().flatMap((node) => node.links))]) }));
  const links = drawn.flatMap(({ bundles }) => bundles.flatMap((bundle) => bundle.links));
  const blocks = drawn.filter(({ tiers, bundles }) => bundles.length > CABLING.mostLines || tiers.some((tier) => (width - CABLING.gutter) / tier.length <= nameRoom(tier, 7) + 31))
    .flatMap(({ tiers, bundles }) => blocksOf(tiers, bundles)).filter(({ lower, upper }) => [...lower, ...upper].some((node) => wanted.has(node)))
    .sort((a, b) => urgency(a.bundles[0].worst.mark) - urgency(b.bundles[0].worst.mark));
  // Small fabrics, such as the rails of a RoCE cluster, stand side by side.
  const needed = Math.max(...drawn.flatMap(({ tiers }) => tiers.map((tier) => CABLING.gutter + tier.length * (nameRoom(tier, 7) + 40))));
  const abreast = Math.max(Math.min(drawn.length, Math.floor(width / Math.max(needed, 540))), 1);
  const share = Math.floor((width + 32) / abreast) - 32;
  let squares = 0;
  const shown = blocks.filter((block, i) => (squares += block.bundles.length) <= CABLING.mostSquares || i === 0);
  const crowded = drawn.some(({ bundles }) => bundles.filter((bundle) => !isHealthy(bundle)).length > CABLING.mostMarked);
  return [
    panel(heading("Cabling", `${count(links.filter((link) => !link.absent).length, "link")} between switches`), linkLegend(links),
      el("div", { class: "fabrics" }, drawn.map(({ tiers, bundles }) => tierPicture(fabric, tiers, bundles, share))),
      note("A line is the worst of the cables between two switches: dashed if it is at fault or suspect, dotted if it was not proved. The box under a leaf is the worst of its hosts' ports."),
      crowded && note("There are too many lines to mark them all. The squares below have each one's result.")),
    blocks.length > 0 && panel(heading("Switch by switch", "rows and columns are switches of neighbouring tiers, and a square is the cables between two; the worst groups come first"),
      el("div", { class: "map grids" }, shown.map((block) => linkGrid(fabric, block, width))),
      blocks.length > shown.length && note(`${count(blocks.length - shown.length, "more group")}: search for a switch to see its own.`)),
  ];
}
