// @ts-check
"use strict";
// Tests of several hosts at once, such as NCCL's collectives.

/** @param {Fabric} fabric @param {Group} group */
const groupHref = (fabric, group) => changedHref({ group: String(fabric.groups.indexOf(group) + 1) });

/** @param {Fabric} fabric @param {Group[]} groups */
function groupTable(fabric, groups) {
  const most = Math.max(...known(groups.flatMap((group) => [group.figure, group.floor])));
  /** @type {Column<Group>[]} */
  const columns = [
    { title: "Hosts", value: (group) => group.name, show: (group) => el("a", { class: "name wraps", href: groupHref(fabric, group) }, group.name) },
    { title: "Result", value: (group) => urgency(group.status), show: (group) => badge(group.status) },
    { title: "Count", value: (group) => group.members.length, numeric: true },
    figureColumn("GB/s", (group) => group.figure && group.figure / 8),
    figureColumn("Gb/s", (group) => group.figure),
    figureColumn("Threshold, Gb/s", (group) => group.floor),
    { title: "Against the threshold", value: (group) => group.figure && group.floor && group.figure / group.floor, show: (group) => el("div", { class: "gauge" }, figureBar(group, most)) },
    { title: "Test", value: (group) => fabric.series[group.series].title },
    { title: "Round", value: (group) => group.round, numeric: true },
  ];
  return sortableTable(groups, columns);
}

/** @param {Fabric} fabric @param {string} metric @returns {Child[]} */
function groupView(fabric, metric) {
  const kind = fabric.series.filter((series) => series.metric.name === metric);
  const { title, unit } = kind[0].metric;
  const { shown, tally, menu } = narrowed(fabric.groups.filter((group) => kind.includes(fabric.series[group.series])), (group) => group.status,
    (group) => [...group.members, group.status, group.pattern, fabric.series[group.series].title].join(" "));
  const matches = matcher(parameter("q"));
  const hosts = fabric.hosts.filter((host) => matches(host.name) && kind.some((series) => Object.hasOwn(series.best, host.name)));
  /** @param {Host} host that its ports passed, or had no test, says nothing of its collectives */
  const isAccused = (host) => urgency(hostMark(fabric, host)) < urgency("untested");
  /** @type {Column<Host>[]} */
  const columns = [
    { title: "Host", value: (host) => host.name, show: hostLink },
    { title: "Status", value: (host) => (isAccused(host) ? urgency(hostMark(fabric, host)) : null), show: (host) => isAccused(host) && badge(hostMark(fabric, host)) },
    { title: "Findings", value: (host) => hostCodes(fabric, host).join(", ") },
    ...kind.map((series) => figureColumn(kind.filter(({ manner }) => manner === series.manner).length > 1 ? series.title : series.manner, (/** @type {Host} */ host) => series.best[host.name])),
  ];
  return [
    heading(title, `${tally} tests; open one for its settings and output`, menu), ...groupTable(fabric, shown), testsLeftOut(fabric),
    heading("By host", `each one's best, in ${unit}, so that a slow partner does not count against it`), ...sortableTable(hosts, columns, "Status", "hosts"),
  ];
}

/** @param {Fabric} fabric @param {Host} host */
function hostGroups(fabric, host) {
  const own = fabric.groups.filter((group) => group.members.includes(host.name));
  return own.length > 0 && panel(heading("Tests with other hosts", ""), el("ul", { class: "lines" }, own.map((group) => el("li", {}, badge(group.status),
    el("div", {}, el("a", { href: groupHref(fabric, group) }, group.name), " ", el("b", { class: "whole" }, testFigure(group, fabric.series[group.series])), " ", el("small", {}, fabric.series[group.series].title))))));
}

/** @param {Fabric} fabric @param {Group} group @returns {Detail} */
function groupDetail(fabric, group) {
  const series = fabric.series[group.series];
  return { title: group.members.length > 16 ? count(group.members.length, "host") : group.name, status: group.status, body: [
    panel(heading(testFigure(group, series), `${series.title}, round ${group.round}`),
      factList([
        ["In bytes", group.figure !== null && `${figure(group.figure / 8)} GB/s, for all the GPUs of one host`], ["Error", group.error], ["Threshold", group.floor !== null && `${figure(group.floor)} ${series.metric.unit}`],
        ["Hosts", group.name], ["Settings", group.settings && el("code", {}, group.settings)],
      ]),
      group.command && command(group.command),
      group.output ? el("pre", { class: "columned" }, group.output) : note(group.status === "pass" ? "Output is kept only for tests that did not pass." : "Any output is in report.json.")),
  ] };
}
