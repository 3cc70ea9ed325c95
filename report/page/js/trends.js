// @ts-check
"use strict";

/** @typedef {{name: string, unit: string, of: (port: Port) => Figure[], worstFirst: string}} TrendKind */

/** @type {TrendKind[]} */
const TREND_KINDS = [
  { name: "Bandwidth", unit: "Gb/s", of: (port) => port.gbpsTrend, worstFirst: "Change" },
  { name: "Latency", unit: "µs", of: (port) => port.latencyTrend, worstFirst: "-Change" },
];

/**
 * Days, or times if all the runs were on one day.
 * @param {Run[]} runs
 */
const runLabels = (runs) => (new Set(runs.map(day)).size > 1 ? runs.map(day) : runs.map((run) => run.started.slice(11, 16)));

/** @param {Fabric} fabric @param {Port} port @param {number} width */
function portTrends(fabric, port, width) {
  return TREND_KINDS.filter((kind) => fabric.runs.length > 1 && known(kind.of(port)).length).map((kind) =>
    panel(heading(kind.name, `over ${count(fabric.runs.length, "run")}`), lineChart(runLabels(fabric.runs), [
      { name: "this port", values: kind.of(port) },
      { name: "median of all ports", values: fleetTrend(fabric, fabric.ports, kind).values },
    ], kind.unit, width)));
}

/**
 * @param {Fabric} fabric
 * @param {Port[]} ports
 * @param {TrendKind} kind
 * @returns {Curve}
 */
function fleetTrend(fabric, ports, kind) {
  const runs = fabric.runs.map((_, i) => summarise(ports.map((port) => kind.of(port)[i])));
  /** @param {"lowest" | "median" | "highest"} key */
  const edge = (key) => runs.map((run) => run?.[key] ?? null);
  return { name: "median, and lowest to highest", values: edge("median"), lows: edge("lowest"), highs: edge("highest") };
}

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function trendView(fabric, width) {
  const kinds = TREND_KINDS.filter((kind) => fabric.ports.some((port) => known(kind.of(port)).length));
  const kind = kinds.find(({ name }) => name === parameter("of")) ?? kinds[0];
  if (!kind) return [note("No run has a figure yet.")];
  const matches = matcher(parameter("q"));
  const ports = fabric.ports.filter((port) => kind.of(port).length && matches(portText(fabric, port)));
  const rows = ports.map((port) => {
    const values = kind.of(port);
    const earlier = known(values.slice(0, -1));
    // Against the oldest runs, since a slow decay drags the recent ones down with it.
    const [first, now] = [summarise(earlier.slice(0, 5))?.median ?? null, values.at(-1) ?? null];
    return { port, values, first, now, dead: now === null && port.mark === "fail", change: first && now !== null ? now / first - 1 : null };
  });
  const worst = kind.worstFirst.startsWith("-") ? Number.MAX_VALUE : -1;
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: "Port", value: (row) => row.port.id, show: (row) => portLink(row.port) },
    { title: "Status", value: (row) => urgency(row.port.mark), show: (row) => badge(row.port.mark) },
    { title: "Trend", value: (row) => row.change ?? 0, show: (row) => sparkline(row.values) },
    figureColumn("At first", (row) => row.first),
    figureColumn("Now", (row) => row.now),
    { title: "Change", value: (row) => (row.dead ? worst : row.change), show: (row) => (row.dead ? "no figure" : percent(row.change)), numeric: true },
  ];
  return [
    el("div", { class: "pair" }, kinds.map((each) => panel(heading(each.name, `${count(ports.length, "port")} over ${count(fabric.runs.length, "run")}`),
      lineChart(runLabels(fabric.runs), [fleetTrend(fabric, ports, each)], each.unit, sharedWidth(width, kinds.length))))),
    heading("By port", `${kind.unit}, against the median of its first five runs shown`, chooser("of", "Figure", kinds.map(({ name }) => [name, name]), kind.name)),
    ...sortableTable(rows, columns, kind.worstFirst),
  ];
}
