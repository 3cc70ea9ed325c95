// @ts-check
"use strict";
// The links between switches: their table, and the panel of one.

/** @type {Record<string, string>} */
const LINK_MEANINGS = { fail: "at fault", suspect: "suspect", warn: "with a warning", acknowledged: "acknowledged", untested: "not proved", pass: "proved", "": "not judged" };

/** @param {Fabric} fabric @param {Link} link @param {number} end */
const endPlace = (fabric, link, end) => fabric.switches[link.switches[end]].name + (link.ports[end] && ` port ${link.ports[end]}`);

/** @param {Fabric} fabric @param {Link} link */
const linkName = (fabric, link) => `${endPlace(fabric, link, 0)} ↔ ${endPlace(fabric, link, 1)}`;

/** @param {Fabric} fabric @param {Link} link */
const linkHref = (fabric, link) => changedHref({ link: endPlace(fabric, link, 0) });

/** @param {Fabric} fabric @param {Link} link @param {number} end */
const endLink = (fabric, link, end) => el("a", { href: linkHref(fabric, link) }, endPlace(fabric, link, end));

/** @param {Fabric} fabric @param {Link} link */
const linkCodes = (fabric, link) => (link.findings ?? []).map((i) => fabric.findings[i].code).join(", ");

/**
 * The switch ports that a test's payload left by, and then the last switch.
 * @param {Fabric} fabric
 * @param {Test} test
 * @returns {{text: string, link: Link, mark?: string}[]}
 */
function hops(fabric, { path = [] }) {
  const steps = path.map((way) => {
    const link = fabric.links[way >> 1];
    return { text: endPlace(fabric, link, way & 1), link, mark: link.ways?.[way & 1].mark };
  });
  const last = steps.at(-1)?.link;
  return last ? [...steps, { text: fabric.switches[last.switches[1 - (path[path.length - 1] & 1)]].name, link: last }] : [];
}

/** @param {Fabric} fabric @param {Test} test */
const pathText = (fabric, test) => hops(fabric, test).map((hop) => hop.text).join(" → ") || (test.sample ? "a sample" : "");

/** @param {Fabric} fabric @param {Test} test @returns {Child} */
function pathLinks(fabric, test) {
  const steps = hops(fabric, test);
  if (!steps.length) return pathText(fabric, test);
  return el("span", {}, steps.flatMap(({ text, link, mark }, i) => (i === steps.length - 1 ? [text] :
    [el("a", { href: linkHref(fabric, link), class: mark !== "pass" && mark !== "untested" && `toned ${mark}` }, text), " → "])));
}

/** @param {Fabric} fabric @returns {Child[]} */
function linksView(fabric) {
  const { shown, tally, menu } = narrowed(fabric.links, (link) => link.mark || "untested",
    (link) => [linkName(fabric, link), link.mark, link.rate, link.unproved, linkCodes(fabric, link)].join(" "));
  /** @type {Column<Link>[]} */
  const columns = [
    { title: "One end", value: (link) => endPlace(fabric, link, 0), show: (link) => endLink(fabric, link, 0) },
    { title: "Other end", value: (link) => endPlace(fabric, link, 1), show: (link) => endLink(fabric, link, 1) },
    { title: "Status", value: (link) => urgency(link.mark), show: (link) => link.mark && badge(link.mark) },
    { title: "Findings", value: (link) => linkCodes(fabric, link) },
    figureColumn("There", (link) => link.ways?.[0].gbps),
    figureColumn("Back", (link) => link.ways?.[1].gbps),
    { title: "Rate", value: (link) => link.rate },
    { title: "Why not proved", value: (link) => (link.absent ? "not in this run's topology" : link.unproved) },
  ];
  return [heading("Links", `${tally}; the most that each carried, in Gb/s`, menu), ...sortableTable(shown, columns, "Status")];
}

/** @param {Fabric} fabric @param {Link} link @param {Way} way @param {number} end the one that its traffic leaves */
const wayLine = (fabric, link, way, end) => el("li", {}, badge(way.mark), el("div", {},
  `${endPlace(fabric, link, end)} → ${endPlace(fabric, link, 1 - end)}: `, el("b", { class: "whole" }, way.gbps === undefined ? "no figure" : `${figure(way.gbps)} Gb/s`), way.reason && note(way.reason)));

/**
 * @param {Fabric} fabric
 * @param {Details} details
 * @param {Link} link
 * @returns {Detail}
 */
function linkDetail(fabric, details, link) {
  const index = fabric.links.indexOf(link);
  const crossing = fabric.tests.flatMap((test, i) => (test.path?.some((way) => way >> 1 === index) ? [i] : []));
  const beside = fabric.links.filter((other) => other !== link && link.switches.every((end) => other.switches.includes(end)));
  return { title: linkName(fabric, link), status: link.mark, body: [
    ...(link.findings ?? []).map((i) => findingCard(fabric.findings[i])),
    panel(factList([
      ["One end", endPlace(fabric, link, 0)], ["Other end", endPlace(fabric, link, 1)], ["Rate", link.rate], ["State", link.absent && "not in this run's topology"],
    ]), link.ways && el("ul", { class: "lines" }, link.ways.map((way, end) => wayLine(fabric, link, way, end)))),
    beside.length > 0 && panel(heading("Parallel cables", thousands(beside.length)), el("ul", { class: "lines" }, beside.map((other) =>
      el("li", {}, other.mark ? badge(other.mark) : el("span", {}), el("a", { href: linkHref(fabric, other) }, linkName(fabric, other)))))),
    ...(crossing.length ? testList(fabric, details, crossing, (test) => `${fabric.ports[test.from].id} → ${fabric.ports[test.to].id}`)
      : [note("No test is known to have crossed it."), testsLeftOut(fabric)]),
  ] };
}
