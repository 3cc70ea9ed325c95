// @ts-check
"use strict";
// The panel that opens over a view with all that is known of one port, host, link or test.

/** @typedef {{title: string, status: string, body: Child[]}} Detail */

/** The room inside a panel of the dialog. */
const detailWidth = () => Math.min(innerWidth, 720) - (innerWidth > 640 ? 90 : 50);

/** @param {Finding} finding */
function findingCard(finding) {
  const { acknowledged, since } = finding;
  return el("article", { class: `card ${finding.severity}` },
    el("h3", { class: "row" }, badge(finding.severity), finding.new && el("span", { class: "badge new" }, "new"), finding.link, el("code", {}, finding.code), since && el("small", {}, `since ${day(since)}`)),
    el("p", { class: "text" }, finding.summary),
    factList([
      ["Fix", finding.fix],
      ["Known", acknowledged && `${acknowledged.reason} (until ${acknowledged.until})`],
      ["Evidence", finding.evidence.length > 0 && el("ul", { class: "evidence" }, finding.evidence.map((line) => el("li", {}, line)))],
    ]));
}

/** @param {Fabric} fabric @param {Assessment} assessment */
const remarksOn = (fabric, assessment) => [
  ...assessment.findings.map((i) => findingCard(fabric.findings[i])),
  ...assessment.untested.map((reason) => el("p", { class: "card plain text" }, `Not tested: ${reason}`)),
];

/** @param {Counters} counters @param {TestEnd[]} ends the port's end of each of its tests */
function counterPanel(counters, ends) {
  const rises = [...groupBy(ends.flatMap((end) => Object.entries(end.counters ?? {})), ([name]) => name)]
    .map(([name, alike]) => `${name} +${thousands(alike.reduce((sum, [, rise]) => sum + rise, 0))}`);
  const entries = Object.entries(counters);
  const zero = entries.filter(([, value]) => value === 0).map(([name]) => name);
  return panel(heading("Error counters", "as read with the port's facts"),
    rises.length > 0 && el("p", { class: "toned warn" }, `Rose during its tests: ${rises.join(", ")}`),
    !entries.length && note("None could be read, or none was asked for."),
    factList(entries.map(([name, value]) => [name, value > 0 && el("b", {}, thousands(value))])),
    zero.length > 0 && el("details", {}, el("summary", {}, `${count(zero.length, "counter")} at 0`), note(zero.join(", "))));
}

/** @param {string} role @param {TestEnd} end @param {boolean} passed */
function testEnd(role, end, passed) {
  const rises = Object.entries(end.counters ?? {}).map(([name, rise]) => `${name} +${thousands(rise)}`);
  return [
    el("h4", {}, `${role} `, el("a", { href: changedHref({ port: end.port }) }, end.port)),
    end.command && command(end.command),
    rises.length > 0 && el("p", {}, `Counters that rose: ${rises.join(", ")}`),
    end.output ? el("pre", { class: "columned" }, end.output) : !passed && note("No output."),
  ];
}

/** @param {Fabric} fabric @param {Test} test @param {Transcript | undefined} transcript @returns {Child[]} */
function transcriptOf(fabric, test, transcript) {
  /** @type {[string, Child][]} */
  const course = [["Started", test.started], ["Path", pathLinks(fabric, test)], ["Flow label", test.flowLabel?.toString()]];
  if (!transcript) return [factList(course), note("The commands and output of this test are only in report.json.")];
  const { incast, p99, p999, max } = transcript;
  const passed = test.status === "pass";
  return [
    factList([
      ["Error", transcript.error],
      ...course,
      ["Threshold", test.floor !== null && `${figure(test.floor)} Gb/s`],
      ["Tail", Boolean(p99 ?? max) && `99%: ${figure(p99)} µs, 99.9%: ${figure(p999)} µs, highest: ${figure(max)} µs`],
      ["Incast", incast && `${count(incast.senders, "sender")}, ${figure(incast.total_gbps)} Gb/s in all, fairness ${incast.fairness.toFixed(2)}`],
    ]),
    ...testEnd("Server", transcript.server, passed),
    ...testEnd("Client", transcript.client, passed),
    passed && note("Output is kept only for tests that did not pass."),
  ];
}

/**
 * Some tests, each of which opens to its commands and output.
 * @param {Fabric} fabric
 * @param {Details} details
 * @param {number[]} indexes
 * @param {(test: Test) => string} label
 * @returns {Child[]}
 */
function testList(fabric, details, indexes, label) {
  const list = el("div", { class: "list" });
  const footer = paged(list, indexes, 20, (i) => {
    const test = fabric.tests[i];
    const series = fabric.series[test.series];
    return el("details", {},
      el("summary", {}, badge(test.status), el("span", { class: "grow" }, label(test)), el("small", {}, `${series.title}, round ${test.round}`), el("b", { class: "took" }, testFigure(test, series))),
      el("div", { class: "stack" }, transcriptOf(fabric, test, details.tests[i])));
  }, "listed");
  return [heading("Tests", `${thousands(indexes.length)}, the worst first`), list, footer, testsLeftOut(fabric)];
}

/**
 * @param {Fabric} fabric
 * @param {Details} details
 * @param {number} port
 * @param {number} width
 */
function portTests(fabric, details, port, width) {
  const indexes = fabric.tests.flatMap((test, i) => (test.from === port || test.to === port ? [i] : []));
  if (!indexes.length) return [testsLeftOut(fabric)];
  const bySeries = groupBy(indexes.map((i) => fabric.tests[i]), (test) => fabric.series[test.series]);
  const sweeps = [...groupBy([...bySeries.keys()], (series) => series.metric.name).values()].map(sweepsOf);
  return [
    ...testList(fabric, details, indexes, (test) => (test.from === port ? `to ${fabric.ports[test.to].id}` : `from ${fabric.ports[test.from].id}`)),
    ...sweeps.map((sweep) => sweep.length > 0 && sweepChart(sweep, (series) => (bySeries.get(series) ?? []).map((test) => test.figure), width)),
  ];
}

/**
 * @param {Fabric} fabric
 * @param {Details} details
 * @param {Port} port
 * @returns {Detail}
 */
function portDetail(fabric, details, port) {
  const facts = details.ports.find(({ id }) => id === port.id) ?? { id: port.id };
  const host = fabric.hosts[port.host];
  const width = detailWidth();
  return { title: port.id, status: port.mark, body: [
    port.leftOut && el("p", { class: "card plain text" }, `Left out as no part of the fabric: ${port.leftOut}`),
    ...remarksOn(fabric, port), ...remarksOn(fabric, host),
    panel(factList([
      ["Host", hostLink(host)],
      ["Link", [port.state, port.rate !== null && `${port.rate} Gb/s`, facts.link_layer, facts.mtu && `MTU ${facts.mtu}`].filter(Boolean).join(", ") || "unknown"],
      ["Switch port", switchPlace(port)],
      ["Card", [facts.model, facts.psid, facts.card?.part_number, facts.card?.serial].filter(Boolean).join(", ")],
      ["Kind", facts.soft ? "software device" : facts.virtual && "SR-IOV virtual function"],
      ["GUID", facts.guid],
      ["Firmware", port.firmware],
      ["PCI", [port.pci, facts.pcie, facts.numa_node !== undefined && `NUMA node ${facts.numa_node}`].filter(Boolean).join(", ")],
      ["Interface", [port.netdev, ...(facts.addresses ?? [])].filter(Boolean).join(", ")],
    ])),
    facts.health && healthPanel(facts.health, details.modules.find((trend) => trend.port === port.id)),
    ...portTests(fabric, details, fabric.ports.indexOf(port), width),
    ...ownTrends(fabric, port.id, "port", width),
    counterPanel(facts.counters ?? {}, details.tests.flatMap((test) => [test.client, test.server]).filter((end) => end.port === port.id)),
  ] };
}

/** @param {Fabric} fabric @param {Host} host @returns {Detail} */
function hostDetail(fabric, host) {
  const { distribution, kernel, driver, perftest } = host.system;
  const ports = host.ports.map((i) => fabric.ports[i]);
  return { title: host.name, status: hostMark(fabric, host), body: [
    ...remarksOn(fabric, host),
    panel(factList([
      ["Tasks", el("a", { href: viewHref("tasks", { q: `"${host.name}"` }) }, `${host.status}, ${count(host.changed, "change")}`)],
      ["Error", host.error], ["Distribution", distribution], ["Kernel", kernel], ["Driver", driver], ["perftest", perftest],
    ])),
    ports.length > 0 && panel(heading("Ports", ""), el("ul", { class: "lines" }, ports.map((port) =>
      el("li", {}, badge(port.mark), el("div", {}, portLink(port), " ", el("small", {}, [port.pci, switchPlace(port), findingCodes(fabric, port)].filter(Boolean).join(" · "))))))),
    hostGroups(fabric, host),
    ...ownTrends(fabric, host.name, "host", detailWidth()),
  ] };
}

/**
 * What the address asks for.
 * @param {Fabric} fabric
 * @returns {Promise<Detail>}
 */
async function findDetail(fabric) {
  const port = fabric.ports.find(({ id }) => id === parameter("port"));
  if (port) return portDetail(fabric, await loadDetails(), port);
  const host = fabric.hosts.find(({ name }) => name === parameter("host"));
  if (host) return hostDetail(fabric, host);
  const place = parameter("link");
  const link = place && fabric.links.find((each) => [0, 1].some((end) => endPlace(fabric, each, end) === place));
  if (link) return linkDetail(fabric, await loadDetails(), link);
  const group = fabric.groups[Number(parameter("group")) - 1];
  if (group) return groupDetail(fabric, group);
  const index = Number(parameter("test") || NaN);
  const test = fabric.tests[index];
  if (!test) return { title: "Not in this report", status: "", body: [note(`This run knows nothing of ${DETAIL_PARAMETERS.map(parameter).join("")}.`)] };
  const series = fabric.series[test.series];
  return { title: `${fabric.ports[test.from].id} → ${fabric.ports[test.to].id}`, status: test.status, body: [
    panel(heading(testFigure(test, series), `${series.title}, round ${test.round}`), transcriptOf(fabric, test, (await loadDetails()).tests[index])),
  ] };
}

/** @param {Fabric} fabric */
async function showDetail(fabric) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
  if (!DETAIL_PARAMETERS.some(parameter)) return dialog.close();
  const asked = location.hash;
  const { title, status, body } = await findDetail(fabric);
  if (asked !== location.hash) return;
  const close = el("button", {}, "Close");
  close.onclick = () => dialog.close();
  fill(dialog, el("div", { class: "stack" }, el("header", { class: "row" }, status && badge(status), el("h2", { id: "detail-title", class: "grow" }, title), close), body));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  close.focus();
  restoreFolds(dialog)?.scrollIntoView({ block: "nearest" });
}
