// @ts-check
"use strict";

/**
 * Days, or times if all the runs were on one day.
 * @param {Run[]} runs
 */
const runLabels = (runs) => (new Set(runs.map(day)).size > 1 ? runs.map(day) : runs.map((run) => run.started.slice(11, 16)));

/** @param {Fabric} fabric @param {string} name @param {string} noun what it is the name of @param {number} width */
function ownTrends(fabric, name, noun, width) {
  return fabric.trends.map(({ metric, rows }) => {
    const own = rows.find((row) => row.name === name);
    return own && fabric.runs.length > 1 && panel(heading(metric.title, `over ${count(fabric.runs.length, "run")}`), lineChart(runLabels(fabric.runs), [
      { name: `this ${noun}`, values: own.figures },
      { name: `median of all ${noun}s`, values: fleetTrend(fabric, rows).values },
    ], metric, "Run", width));
  });
}

/** @param {Fabric} fabric @param {TrendRow[]} rows */
const fleetTrend = (fabric, rows) => spreadCurve("median, and lowest to highest", fabric.runs.map((_, i) => rows.map((row) => row.figures[i])));

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function trendView(fabric, width) {
  const matches = matcher(parameter("q"));
  const hosts = new Map(fabric.hosts.map((host) => [host.name, host]));
  /** @param {Trend} trend */
  const nounOf = ({ rows }) => (rows.some((row) => hosts.has(row.name)) ? "Host" : "Port");
  const trends = fabric.trends.map((trend) => ({
    ...trend, noun: nounOf(trend), rows: trend.rows.filter((row) => matches(row.port === null ? row.name : portText(fabric, fabric.ports[row.port]))),
  }));
  const chosen = trends.find(({ metric }) => metric.title === parameter("of")) ?? trends[0];
  if (!chosen) return [note("No run has a figure yet.")];
  const { metric, noun } = chosen;
  const rows = chosen.rows.map(({ name, port: index, figures }) => {
    const [port, host] = [index === null ? undefined : fabric.ports[index], hosts.get(name)];
    const earlier = known(figures.slice(0, -1));
    // Against the oldest run, since a slow decay drags the recent ones down with it.
    const [first = null, previous = null, now = null] = [earlier[0], earlier.at(-1), figures.at(-1)];
    const reached = hosts.get(name.split("/").slice(0, -2).join("/"))?.mark !== "unreachable";
    const mark = port?.mark ?? (host ? hostMark(fabric, host) : reached ? "untested" : "unreachable");
    return { name, port, host, mark, figures, first, previous, now, change: first && now !== null ? now / first - 1 : null };
  });
  const worst = metric.lowerIsBetter ? Number.MAX_VALUE : -Number.MAX_VALUE;
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: noun, value: (row) => row.name, show: ({ name, port, host }) => (port ? portLink(port) : host ? hostLink(host) : el("span", { class: "name" }, name)) },
    { title: "Status", value: (row) => urgency(row.mark), show: (row) => row.mark && badge(row.mark) },
    { title: "Trend", value: (row) => row.change ?? 0, show: (row) => sparkline(row.figures) },
    figureColumn("First", (row) => row.first),
    figureColumn("Previous", (row) => row.previous),
    figureColumn("Now", (row) => row.now),
    // What has lost its figure to a fault is the worst decline of all.
    { title: "Change", value: (row) => (row.now === null && urgency(row.mark) <= urgency("unreachable") ? worst / (1 + urgency(row.mark)) : row.change),
      show: (row) => (row.now === null ? "not measured" : percent(row.change)), numeric: true },
  ];
  return [
    el("div", { class: "pair" }, trends.map((each) => panel(heading(each.metric.title, `${count(each.rows.length, each.noun.toLowerCase())} over ${count(fabric.runs.length, "run")}`),
      lineChart(runLabels(fabric.runs), [fleetTrend(fabric, each.rows)], each.metric, "Run", sharedWidth(width, trends.length))))),
    heading(`By ${noun.toLowerCase()}`, `${metric.unit}; the change is against its first figure, and a gap was not measured`,
      chooser("of", "Figure", trends.map((each) => [each.metric.title, each.metric.title]), metric.title)),
    ...sortableTable(rows, columns, metric.lowerIsBetter ? "-Change" : "Change"),
  ];
}
