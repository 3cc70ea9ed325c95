// @ts-check
"use strict";
// The view of each metric, and its share of the overview.

/** @param {Fabric} fabric @param {string} metric */
const leadingSeries = (fabric, metric) => fabric.series.find((series) => series.metric.name === metric && series.cells.length);

/** @param {Series} series @param {number} width */
function distribution(series, width) {
  const { spread } = series;
  if (!spread) return panel(heading("Distribution", series.title), note("No test gave a figure."));
  const lowered = spread.lowered.reduce((a, b) => a + b);
  const unplotted = series.tests - lowered - [...spread.passed, ...spread.failed].reduce((a, b) => a + b);
  const remarks = [`Median ${figure(spread.median)} ${series.metric.unit} over ${count(series.tests - unplotted, "test")}`];
  if (unplotted) remarks.push(`${thousands(unplotted)} more gave no figure`);
  if (spread.p99) remarks.push(`the worst 99th percentile is ${figure(spread.p99)} µs`);
  const sentences = [remarks.join("; ")];
  if (spread.floor) sentences.push(`A test fails (${sign("fail")}) below the threshold`);
  if (lowered) sentences.push(`${count(lowered, "test")} (${sign("warn")}) met only the lower threshold of a port that has a finding`);
  if (spread.otherFloors > lowered) sentences.push(`${count(spread.otherFloors - lowered, "test")} between other kinds of port had another threshold`);
  return panel(heading("Distribution", series.title), histogram(series, spread, width), note(`${sentences.join(". ")}.`));
}

/**
 * A bar for a figure, with a tick at its threshold.
 * @param {{figure: Figure, floor: Figure, status: string}} test
 * @param {number} most the figure that fills it
 */
function figureBar({ figure, floor, status }, most) {
  /** @param {number} number */
  const share = (number) => `${((100 * number) / most).toFixed(1)}%`;
  return svg("svg", { "aria-hidden": "true" }, svg("rect", { class: "track", y: 2, height: 8, rx: 2, width: "100%" }),
    svg("rect", { class: `bar ${status === "pass" ? "" : "fail"}`, y: 2, height: 8, rx: 2, width: share(figure ?? 0) }),
    floor !== null && svg("line", { class: "floor", x1: share(floor), x2: share(floor), y1: 0, y2: 12 }));
}

/** @param {Fabric} fabric @param {Series} series */
function slowestTests(fabric, series) {
  const [listed, worse] = [11, series.metric.lowerIsBetter ? -1 : 1];
  const ranked = matchingTests(fabric, series).filter((test) => test.figure !== null).sort((a, b) => worse * ((a.figure ?? 0) - (b.figure ?? 0)));
  const tests = [...groupBy(ranked, (test) => `${test.from} ${test.to}`).values()].slice(0, listed).map(([worst]) => worst);
  const most = Math.max(series.spread?.highest ?? 0, ...known(tests.map((test) => test.floor)));
  return panel(heading("Slowest pairs", `${series.metric.unit}${tests.some((test) => test.floor) ? "; the tick is the threshold" : ""}`),
    tests.length ? el("div", { class: "ranks" }, tests.flatMap((test) => [
      el("a", { href: changedHref({ test: String(fabric.tests.indexOf(test)) }) }, `${fabric.ports[test.from].id} → ${fabric.ports[test.to].id}`),
      figureBar(test, most), el("b", { class: test.status !== "pass" && "toned fail" }, `${markSign(test.status)} ${figure(test.figure)}`),
    ])) : note("No test to show."));
}

/**
 * The families that were measured at several sizes.
 * @param {Series[]} kind
 */
const sweepsOf = (kind) => [...groupBy(kind, (series) => series.family).values()].filter((family) => family.length > 1);

/** @param {Series[][]} sweeps @param {(series: Series) => Figure[]} figuresOf @param {number} width */
function sweepChart(sweeps, figuresOf, width) {
  const sizes = [...new Set(sweeps.flat().map((series) => series.size))].sort((a, b) => a - b);
  const curves = sweeps.map((family) => spreadCurve(family[0].family, sizes.map((size) => family.filter((series) => series.size === size).flatMap(figuresOf))));
  return panel(heading("By message size", "median, and lowest to highest"), lineChart(sizes.map(byteSize), curves, sweeps[0][0].metric, "Message size", width));
}

/** @param {Series[]} kind */
function variantTable(kind) {
  /** @type {Column<Series>[]} */
  const columns = [
    { title: "Measured with", value: (s) => s.title, show: (s) => el("a", { href: changedHref({ series: s.title }) }, s.title) },
    { title: "Tests", value: (s) => s.tests, numeric: true },
    { title: "Not passed", value: (s) => s.notPassed, show: (s) => (s.notPassed ? el("span", { class: "toned fail" }, `${sign("fail")} ${thousands(s.notPassed)}`) : "0"), numeric: true },
    figureColumn("Lowest", (s) => s.spread?.lowest),
    figureColumn("Median", (s) => s.spread?.median),
    figureColumn("Highest", (s) => s.spread?.highest),
    figureColumn("Threshold", (s) => s.spread?.floor || null),
    figureColumn("Worst 99%", (s) => s.spread?.p99 || null),
    figureColumn("Worst 99.9%", (s) => s.spread?.p999 || null),
  ];
  return [heading("Tools, sizes and variants", kind[0].metric.unit), ...sortableTable(kind, columns)];
}

/**
 * @param {Fabric} fabric
 * @param {number} room
 * @returns {Child[]}
 */
function measurementView(fabric, room) {
  const metric = currentRoute().view;
  if (fabric.groups.some((group) => fabric.series[group.series].metric.name === metric)) return groupView(fabric, metric);
  const kind = fabric.series.filter((series) => series.metric.name === metric);
  const series = kind.find(({ title }) => title === parameter("series")) ?? leadingSeries(fabric, metric) ?? kind[0];
  const sweeps = sweepsOf(kind);
  const hosts = matchingHosts(fabric);
  const width = sharedWidth(room, 2);
  const many = hosts.length > HEAT_ROWS;
  return [
    heading(series.metric.title, "", chooser("series", "Tool and size", kind.map(({ title }) => [title, title]), series.title)),
    el("div", { class: "pair" }, distribution(series, width), slowestTests(fabric, series)),
    sweeps.length > 0 && sweepChart(sweeps, ({ spread }) => (spread ? [spread.lowest, spread.median, spread.highest] : []), room),
    series.cells.length > 0 && panel(
      heading("By host and rail", `each port's best ${series.metric.measures.join(" / ")}, ${series.metric.unit}`),
      mapLegend(hosts, series.cells, series),
      many && clusterMap(fabric, hosts, series.cells, room),
      many && note("In the table, the hosts that need attention come first."),
      heatTable(fabric, hosts, series)),
    pairMatrices(fabric, series),
    ...variantTable(kind),
  ];
}

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function overviewMap(fabric, width) {
  const hosts = matchingHosts(fabric);
  if (!hosts.some((host) => host.ports.length)) return [];
  const series = leadingSeries(fabric, "bandwidth");
  const map = clusterMap(fabric, hosts, fabric.ports, width, series);
  const remark = `hosts across, rails down${map[0] && map[0].querySelector(".figure") ? "; Gb/s in the slower direction" : ""}`;
  const title = fabric.recheck ? "Hosts of this recheck" : "Ports";
  return [panel(heading(title, remark, mapLegend(hosts, fabric.ports)), map)];
}

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function overviewSpread(fabric, width) {
  const series = leadingSeries(fabric, "bandwidth");
  return [series?.spread && distribution(series, sharedWidth(width, all(".columns > *").length))];
}
