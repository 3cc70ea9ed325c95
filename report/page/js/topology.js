// @ts-check
"use strict";

/** The first findings about links lead the view, since one that names no single link marks nothing in the picture. */
const LINK_FINDINGS = 3;

/** A switch's row names so many of its links that have a finding. */
const BLAMED_LINKS = 4;

/** @typedef {{index: number, links: Link[], mark: string, own: string} & Omit<Switch, "mark">} Vertex */

/**
 * Each switch with its links, marked by the worst of those and of its hosts' ports. Its own mark is that of its links alone.
 * @param {Fabric} fabric
 * @returns {Vertex[]}
 */
function vertices(fabric) {
  const nodes = fabric.switches.map((node, index) => ({
    ...node, index, own: node.mark, links: /** @type {Link[]} */ ([]), mark: mostUrgent([node.mark, ...node.ports.map((i) => fabric.ports[i].mark)]),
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
  const rates = [...groupBy(node.links, (link) => link.rate)].map(([rate, links]) => `${links.length} ${links[0].absent ? "missing" : `at ${rate}`}`);
  const named = node.links.filter((link) => link.findings).sort((a, b) => urgency(a.mark) - urgency(b.mark));
  const unproved = node.links.filter((link) => link.unproved && !link.findings).length;
  const blamed = named.slice(0, BLAMED_LINKS).map((link) => {
    const [near, far] = link.switches[0] === node.index ? [0, 1] : [1, 0];
    return el("div", {}, el("a", { class: `toned ${link.mark}`, href: linkHref(fabric, link) }, `${sign(link.mark)} port ${link.ports[near]} to ${endPlace(fabric, link, far)}`));
  });
  return rates.length > 0 && el("div", {}, el("a", { href: viewHref("links", { q: `"${node.name}"` }) }, rates.join(", ")), unproved > 0 && `; ${unproved} not proved`,
    blamed, named.length > BLAMED_LINKS && note(`and ${named.length - BLAMED_LINKS} more`));
}

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function topologyView(fabric, width) {
  const nodes = vertices(fabric);
  const matches = matcher(parameter("q"));
  const wanted = new Set(nodes.filter((node) =>
    matches([node.name, node.id, node.description].join(" ")) || node.ports.some((i) => matches(portText(fabric, fabric.ports[i])))));
  /** @param {Vertex[][]} tiers */
  const worst = (tiers) => urgency(mostUrgent(tiers.flat().map((node) => node.mark)));
  const fabrics = fabricsOf(nodes).filter((tiers) => tiers.flat().some((node) => wanted.has(node))).sort((a, b) => worst(a) - worst(b));
  /** @type {Column<Vertex>[]} */
  const columns = [
    { title: "Switch", value: (node) => node.name, show: (node) => el("a", { class: "name", href: viewHref("ports", { q: `"${node.name}"` }), title: node.description }, node.name) },
    { title: "Worst port", value: (node) => urgency(node.mark), show: (node) => node.mark && badge(node.mark) },
    { title: "Hosts' ports", value: (node) => node.ports.length, show: (node) => sockets(fabric, node) },
    { title: "Links to switches", value: (node) => node.links.length || null, show: (node) => linkSummary(fabric, node) },
    { title: "ID", value: (node) => node.id },
    { title: "Known from", value: (node) => node.source },
  ];
  const unplaced = fabric.ports.filter((port) => !port.switch && !port.leftOut);
  const faulty = unplaced.filter((port) => port.mark === "fail");
  return [
    ...fabric.findings.filter((finding) => finding.code === "switch_link").slice(0, LINK_FINDINGS).map((finding) => findingCard({ ...finding, evidence: [], fix: "" })),
    ...(fabrics.length ? cablingPanels(fabric, fabrics, wanted, width) : []),
    unplaced.length > 0 && note(`Not shown: ${count(unplaced.length, "port")} on no known switch${faulty.length ? `, ${thousands(faulty.length)} at fault` : ""}.`),
    heading("Switches", thousands(wanted.size)),
    ...sortableTable([...wanted], columns, "Worst port"),
  ];
}
