// @ts-check
"use strict";
// The tables of all ports, tests and hosts.

/**
 * The rows that match the search and the chosen status, and the menu of statuses.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} statusOf
 * @param {(row: Row) => string} textOf
 */
function narrowed(rows, statusOf, textOf) {
  const [query, status] = [parameter("q"), parameter("status")];
  const matches = matcher(query);
  const found = query ? rows.filter((row) => matches(textOf(row))) : rows;
  const byStatus = groupBy(found, statusOf);
  if (status && !byStatus.has(status)) byStatus.set(status, []);
  /** @type {[string, string][]} */
  const options = [...byStatus].sort(([a], [b]) => urgency(a) - urgency(b)).map(([name, alike]) => [name, `${name.replaceAll("_", " ")} (${thousands(alike.length)})`]);
  const shown = byStatus.get(status) ?? found;
  return { shown, tally: `${thousands(shown.length)} of ${thousands(rows.length)}`, menu: chooser("status", "Status", [["", "Any status"], ...options]) };
}

/**
 * The rows that have the chosen finding, and the menu of findings.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string[]} codesOf
 */
function byFinding(rows, codesOf) {
  const chosen = parameter("finding");
  const counts = groupBy(rows.flatMap(codesOf), (code) => code);
  if (chosen && !counts.has(chosen)) counts.set(chosen, []);
  /** @type {[string, string][]} */
  const options = [...counts].sort(([a], [b]) => compareNames(a, b)).map(([code, alike]) => [code, `${code} (${thousands(alike.length)})`]);
  return { having: chosen ? rows.filter((row) => codesOf(row).includes(chosen)) : rows, findings: chooser("finding", "Finding", [["", "Any finding, or none"], ...options]) };
}

/** @param {Fabric} fabric @returns {Child[]} */
function portsView(fabric) {
  const [bandwidth, latency] = [leadingSeries(fabric, "bandwidth"), leadingSeries(fabric, "latency")];
  const rows = fabric.ports.map((port, i) => ({ port, bandwidth: bandwidth?.cells[i], latency: latency?.cells[i] }));
  const { having, findings } = byFinding(rows, ({ port }) => codesOf(fabric, [port]));
  const { shown, tally, menu } = narrowed(having, (row) => row.port.mark, (row) => portText(fabric, row.port));
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: "Port", value: ({ port }) => port.id, show: ({ port }) => portLink(port) },
    { title: "Status", value: ({ port }) => urgency(port.mark), show: ({ port }) => badge(port.mark) },
    { title: "Findings", value: ({ port }) => findingCodes(fabric, port) },
    figureColumn("Sends", (row) => row.bandwidth?.figures[0]),
    figureColumn("Receives", (row) => row.bandwidth?.figures[1]),
    figureColumn("Latency", (row) => row.latency?.figures[0]),
    { title: "Rate", value: ({ port }) => port.rate, numeric: true },
    { title: "State", value: ({ port }) => port.state },
    { title: "Firmware", value: ({ port }) => port.firmware },
    { title: "PCI address", value: ({ port }) => port.pci },
    { title: "Interface", value: ({ port }) => port.netdev },
    { title: "Switch port", value: ({ port }) => switchPlace(port) },
    { title: "Why left out", value: ({ port }) => port.leftOut },
  ];
  return [heading("Ports", `${tally}; best figures, in Gb/s and µs`, findings, menu), ...sortableTable(shown, columns, "Status")];
}

/** @param {Fabric} fabric @returns {Child[]} */
function testsView(fabric) {
  const rows = fabric.tests.map((test, index) => ({ test, index, series: fabric.series[test.series], from: fabric.ports[test.from], to: fabric.ports[test.to] }));
  const { shown, tally, menu } = narrowed(rows, (row) => row.test.status, (row) => `${row.from.id} ${row.to.id} ${row.series.title} ${row.test.status} ${pathText(fabric, row.test)}`);
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: "Status", value: ({ test }) => urgency(test.status), show: ({ test }) => badge(test.status) },
    { title: "From", value: (row) => row.from.id, show: (row) => portLink(row.from) },
    { title: "To", value: (row) => row.to.id, show: (row) => portLink(row.to) },
    { title: "Test", value: (row) => row.series.title, show: (row) => el("a", { href: changedHref({ test: String(row.index) }) }, row.series.title) },
    { title: "Figure", value: ({ test }) => test.figure, show: (row) => testFigure(row.test, row.series), numeric: true },
    figureColumn("Threshold", ({ test }) => test.floor),
    { title: "Round", value: ({ test }) => test.round, numeric: true },
    { title: "Started", value: ({ test }) => test.started, show: ({ test }) => el("span", { title: test.started }, test.started?.split(" ")[1]) },
    { title: "Flow label", value: ({ test }) => test.flowLabel, numeric: true },
    { title: "Path", value: ({ test }) => pathText(fabric, test), show: ({ test }) => pathLinks(fabric, test) },
  ];
  return [
    heading("Tests", tally, menu),
    note("The worst come first. A test fails when either end or the path is at fault; only a finding names a culprit."),
    ...sortableTable(shown, columns),
    testsLeftOut(fabric),
  ];
}

/** @param {{figure: Figure}} test @param {Series} series */
const testFigure = (test, series) => (test.figure === null ? "no figure" : `${figure(test.figure)} ${series.metric.unit}`);

/** @param {Fabric} fabric */
const testsLeftOut = (fabric) => fabric.testsLeft > 0 && note(`${count(fabric.testsLeft, "more test")} of this run are only in report.json.`);

/** @param {Fabric} fabric @param {Host} host */
const firmwareOf = (fabric, host) => [...new Set(host.ports.map((i) => fabric.ports[i].firmware).filter(Boolean))].join(", ");

/** @param {Fabric} fabric @param {Host} host */
const hostText = (fabric, host) => [host.name, host.status, ...Object.values(host.system), firmwareOf(fabric, host), findingCodes(fabric, host)].join(" ");

/** @param {Fabric} fabric @param {Host} host */
const hostCodes = (fabric, host) => codesOf(fabric, [host, ...host.ports.map((i) => fabric.ports[i])]);

/** @param {Fabric} fabric @returns {Child[]} */
function hostsView(fabric) {
  /** @param {Host} host the worst of it and its ports, or else how its tasks went */
  const statusOf = (host) => hostMark(fabric, host) || host.status;
  const { having, findings } = byFinding(fabric.hosts, (host) => hostCodes(fabric, host));
  const { shown, tally, menu } = narrowed(having, statusOf, (host) => [hostText(fabric, host), statusOf(host), ...hostCodes(fabric, host)].join(" "));
  /** @type {Column<Host>[]} */
  const columns = [
    { title: "Host", value: (host) => host.name, show: hostLink },
    { title: "Status", value: (host) => urgency(hostMark(fabric, host)), show: (host) => badge(statusOf(host)) },
    { title: "Findings", value: (host) => hostCodes(fabric, host).join(", ") },
    { title: "Tasks", value: (host) => host.status },
    { title: "Changes", value: (host) => host.changed || null, numeric: true },
    { title: "Ports", value: (host) => host.ports.length || null, numeric: true },
    { title: "Distribution", value: (host) => host.system.distribution },
    { title: "Kernel", value: (host) => host.system.kernel },
    { title: "Driver", value: (host) => host.system.driver },
    { title: "Firmware", value: (host) => firmwareOf(fabric, host) },
    { title: "perftest", value: (host) => host.system.perftest },
  ];
  return [heading("Hosts", tally, findings, menu), ...sortableTable(shown, columns, "Status")];
}
