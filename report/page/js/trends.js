// @ts-check
"use strict";

/**
 * Days, or times if all the runs were on one day.
 * @param {Run[]} runs
 */
const runLabels = (runs) => (new Set(runs.map(day)).size > 1 ? runs.map(day) : runs.map((run) => run.started.slice(11, 16)));

/** @param {Fabric} fabric @param {Port} port @param {number} width */
function portTrends(fabric, port, width) {
  return fabric.trends.map(({ metric, rows }) => {
    const own = rows.find(({ name }) => name === port.id);
    return own && fabric.runs.length > 1 && panel(heading(metric.title, `over ${count(fabric.runs.length, "run")}`), lineChart(runLabels(fabric.runs), [
      { name: "this port", values: own.figures },
      { name: "median of all ports", values: fleetTrend(fabric, rows).values },
    ], metric.unit, width));
  });
}

/** @param {Fabric} fabric @param {TrendRow[]} rows */
const fleetTrend = (fabric, rows) => spreadCurve("median, and lowest to highest", fabric.runs.map((_, i) => rows.map((row) => row.figures[i])));

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function trendView(fabric, width) {
  const matches = matcher(parameter("q"));
  /** @param {TrendRow} row */
  const portOf = (row) => (row.port === null ? null : fabric.ports[row.port]);
  const trends = fabric.trends.map(({ metric, rows }) => ({
    metric, rows: rows.filter((row) => matches(row.port === null ? row.name : portText(fabric, fabric.ports[row.port]))),
  }));
  const chosen = trends.find(({ metric }) => metric.title === parameter("of")) ?? trends[0];
  if (!chosen) return [note("No run has a figure yet.")];
  const { metric } = chosen;
  const rows = chosen.rows.map((row) => {
    const [port, values] = [portOf(row), row.figures];
    // Against the oldest runs, since a slow decay drags the recent ones down with it.
    const [first, now] = [summarise(known(values.slice(0, -1)).slice(0, 5))?.median ?? null, values.at(-1) ?? null];
    return { name: row.name, port, values, first, now, dead: now === null && port?.mark === "fail", change: first && now !== null ? now / first - 1 : null };
  });
  const worst = metric.lowerIsBetter ? Number.MAX_VALUE : -1;
  const noun = rows.every((row) => row.port) ? "Port" : "Name";
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: noun, value: (row) => row.name, show: (row) => (row.port ? portLink(row.port) : row.name) },
    { title: "Status", value: (row) => urgency(row.port?.mark ?? ""), show: (row) => row.port && badge(row.port.mark) },
    { title: "Trend", value: (row) => row.change ?? 0, show: (row) => sparkline(row.values) },
    figureColumn("At first", (row) => row.first),
    figureColumn("Now", (row) => row.now),
    { title: "Change", value: (row) => (row.dead ? worst : row.change), show: (row) => (row.dead ? "no figure" : percent(row.change)), numeric: true },
  ];
  /** @param {Trend} trend */
  const span = ({ rows: own }) => `${own.every(portOf) ? `${count(own.length, "port")} ` : ""}over ${count(fabric.runs.length, "run")}`;
  return [
    el("div", { class: "pair" }, trends.map((each) => panel(heading(each.metric.title, span(each)),
      lineChart(runLabels(fabric.runs), [fleetTrend(fabric, each.rows)], each.metric.unit, sharedWidth(width, Math.min(trends.length, 2)))))),
    heading(`By ${noun.toLowerCase()}`, `${metric.unit}, against the median of its first five runs shown`,
      chooser("of", "Figure", trends.map((each) => [each.metric.title, each.metric.title]), metric.title)),
    ...sortableTable(rows, columns, metric.lowerIsBetter ? "-Change" : "Change"),
  ];
}
