// @ts-check
"use strict";

/** The first findings about links lead the view, since one that names no single link marks nothing in the picture. */
const LINK_FINDINGS = 3;

const TIER_HEIGHT = 84;

/** @typedef {{index: number, links: Link[], mark: string} & Omit<Switch, "mark">} Vertex */

/**
 * Each switch with its links, marked by the worst of those and of its hosts' ports.
 * @param {Fabric} fabric
 * @returns {Vertex[]}
 */
function vertices(fabric) {
  const nodes = fabric.switches.map((node, index) => ({
    ...node, index, links: /** @type {Link[]} */ ([]), mark: mostUrgent([node.mark, ...node.ports.map((i) => fabric.ports[i].mark)]),
  }));
  for (const link of fabric.links) for (const end of link.switches) nodes[end].links.push(link);
  return nodes;
}

/**
 * The switches that `first` reaches, by their distance from it.
 * @param {Vertex[]} nodes
 * @param {Vertex[]} first
 */
function tiersFrom(nodes, first) {
  const seen = new Set(first);
  const tiers = [];
  for (let tier = first; tier.length; ) {
    tiers.push(tier.sort((a, b) => compareNames(a.name, b.name)));
    tier = [...new Set(tier.flatMap((node) => node.links.flatMap((link) => link.switches.map((i) => nodes[i]))))].filter((node) => !seen.has(node));
    for (const node of tier) seen.add(node);
  }
  return tiers;
}

/**
 * The separate fabrics, each in tiers from the switches that have hosts.
 * @param {Vertex[]} nodes
 */
function fabricsOf(nodes) {
  const placed = new Set();
  return nodes.flatMap((node) => {
    if (placed.has(node) || !node.links.length) return [];
    const members = tiersFrom(nodes, [node]).flat();
    for (const member of members) placed.add(member);
    const leaves = members.filter((member) => member.ports.length);
    return [tiersFrom(nodes, leaves.length ? leaves : [node])];
  });
}

/** @param {Vertex[][]} tiers @param {number} room */
function fabricPicture(tiers, room) {
  const widest = Math.max(...tiers.map((tier) => tier.length));
  const lettering = 7 * Math.min(Math.max(...tiers.flat().map((node) => node.name.length)), 24) + 28;
  const width = Math.min(room, widest * (lettering + 16));
  /** @type {Map<number, string>} */
  const places = new Map();
  const boxes = tiers.flatMap((tier, level) => tier.map((node, i) => {
    const slot = width / tier.length;
    const [x, y, named] = [Math.round((i + 0.5) * slot), (tiers.length - 1 - level) * TIER_HEIGHT + 14, slot > lettering + 3];
    const [mark, side] = [node.mark || "pass", named ? lettering : Math.max(Math.min(slot - 2, 22), markSign(node.mark || "pass") ? 12 : 2)];
    places.set(node.index, `${x} ${y}`);
    return svg("a", { class: `node ${node.mark ? `m-${mark}` : "m-2"}`, href: changedHref({ q: `"${node.name}"` }), tabindex: -1 },
      svg("title", {}, node.name), svg("rect", { x: x - side / 2, y: y - 12, width: side, height: 24, rx: 4 }),
      svg("text", { x, y }, markSign(mark), named && ` ${node.name.slice(0, 24)}`));
  }));
  const links = [...new Set(tiers.flat().flatMap((node) => node.links))];
  /** @param {Link} link */
  const path = (link) => `M${places.get(link.switches[0])}L${places.get(link.switches[1])}`;
  return picture(width, (tiers.length - 1) * TIER_HEIGHT + 28, {},
    svg("path", { class: links.length > 200 ? "cable many" : "cable", d: [...new Set(links.map(path))].join("") }),
    links.filter((link) => link.mark).map((link) => svg("path", { class: `cable blamed m-${link.mark}`, d: path(link) })),
    boxes);
}

/**
 * A switch's front: its hosts' ports by number.
 * @param {Fabric} fabric
 * @param {Vertex} node
 */
function sockets(fabric, node) {
  const ports = node.ports.map((i) => fabric.ports[i]).sort((a, b) => compareNames(a.switchPort, b.switchPort));
  return ports.length > 0 && el("div", { class: "sockets" }, ports.map((port) =>
    el("a", { class: `socket m-${port.mark}`, href: changedHref({ port: port.id }), title: `${port.id}: ${MARK_MEANINGS[port.mark]}`, tabindex: port.mark === "pass" && -1 },
      markSign(port.mark), port.switchPort || "·")));
}

/** @param {Fabric} fabric @param {Vertex} node */
function linkSummary(fabric, node) {
  const rates = [...groupBy(node.links, (link) => link.rate)].map(([rate, links]) => `${links.length} at ${rate}`);
  const blamed = node.links.filter((link) => link.mark).map((link) => {
    const [near, far] = link.switches[0] === node.index ? [0, 1] : [1, 0];
    return el("div", { class: `toned ${link.mark}` }, `${sign(link.mark)} port ${link.ports[near]} to ${fabric.switches[link.switches[far]].name} port ${link.ports[far]}`);
  });
  return rates.length > 0 && el("div", {}, rates.join(", "), blamed);
}

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function topologyView(fabric, width) {
  const nodes = vertices(fabric);
  const matches = matcher(parameter("q"));
  const wanted = new Set(nodes.filter((node) =>
    matches([node.name, node.id, node.description].join(" ")) || node.ports.some((i) => matches(portText(fabric, fabric.ports[i])))));
  const fabrics = fabricsOf(nodes).filter((tiers) => tiers.flat().some((node) => wanted.has(node)));
  /** @type {Column<Vertex>[]} */
  const columns = [
    { title: "Switch", value: (node) => node.name, show: (node) => el("a", { class: "name", href: viewHref("ports", { q: `"${node.name}"` }), title: node.description }, node.name) },
    { title: "Worst port", value: (node) => urgency(node.mark), show: (node) => node.mark && badge(node.mark) },
    { title: "Hosts' ports", value: (node) => node.ports.length, show: (node) => sockets(fabric, node) },
    { title: "Links to switches", value: (node) => node.links.length || null, show: (node) => linkSummary(fabric, node) },
    { title: "ID", value: (node) => node.id },
    { title: "Known from", value: (node) => node.source },
  ];
  const unplaced = fabric.ports.filter((port) => !port.switch);
  const faulty = unplaced.filter((port) => port.mark === "fail");
  return [
    ...fabric.findings.filter((finding) => finding.code === "switch_link").slice(0, LINK_FINDINGS).map((finding) => findingCard({ ...finding, evidence: [] })),
    fabrics.length > 0 && panel(heading("Cabling", `${count(fabric.links.length, "link")} between switches`),
      el("div", { class: "fabrics" }, fabrics.map((tiers) => fabricPicture(tiers, width))),
      note("Switches with hosts are at the bottom. A switch bears the mark of its worst port, and a dashed link has a finding.")),
    unplaced.length > 0 && note(`Not shown: ${count(unplaced.length, "port")} on no known switch${faulty.length ? `, ${thousands(faulty.length)} at fault` : ""}.`),
    heading("Switches", thousands(wanted.size)),
    ...sortableTable([...wanted], columns, "Worst port"),
  ];
}
