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
  if (spread.floor) sentences.push(`A test fails (${sign("fail")}) below the floor`);
  if (lowered) sentences.push(`${count(lowered, "test")} (${sign("warn")}) met only the lower floor of a port that has a finding`);
  if (spread.otherFloors > lowered) sentences.push(`${count(spread.otherFloors - lowered, "test")} between other kinds of port had another floor`);
  return panel(heading("Distribution", `${series.title}, ${series.metric.unit}`), histogram(series, spread, width), note(`${sentences.join(". ")}.`));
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
  return panel(heading("By message size", "median, and lowest to highest"), lineChart(sizes.map(byteSize), curves, sweeps[0][0].metric.unit, width));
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
    figureColumn("Floor", (s) => s.spread?.floor || null),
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
  const kind = fabric.series.filter((series) => series.metric.name === metric);
  const series = kind.find(({ title }) => title === parameter("series")) ?? leadingSeries(fabric, metric) ?? kind[0];
  const sweeps = sweepsOf(kind);
  const hosts = matchingHosts(fabric);
  const width = sharedWidth(room, sweeps.length ? 2 : 1);
  const many = hosts.length > HEAT_ROWS;
  return [
    heading(series.metric.title, "", chooser("series", "Tool and size", kind.map(({ title }) => [title, title]), series.title)),
    el("div", { class: "pair" }, distribution(series, width),
      sweeps.length > 0 && sweepChart(sweeps, ({ spread }) => (spread ? [spread.lowest, spread.median, spread.highest] : []), width)),
    series.cells.length > 0 && panel(
      heading("By host and rail", `each port's best ${series.metric.measures.join(" / ")}, ${series.metric.unit}`),
      mapLegend(hosts, series.cells, series),
      many && clusterMap(fabric, hosts, series.cells, room),
      many && note("Above, a column is a host and a row a rail. Below, the hosts that need attention come first."),
      heatTable(fabric, hosts, series)),
    pairMatrices(fabric, series),
    ...variantTable(kind),
  ];
}

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function overviewMap(fabric, width) {
  const hosts = matchingHosts(fabric);
  if (!hosts.some((host) => host.ports.length)) return [];
  return [panel(heading("Every port", "hosts across, rails down"), mapLegend(hosts, fabric.ports), clusterMap(fabric, hosts, fabric.ports, width))];
}

/** @param {Fabric} fabric @param {number} width @returns {Child[]} */
function overviewSpread(fabric, width) {
  const series = leadingSeries(fabric, "bandwidth");
  return [series?.spread && distribution(series, width)];
}
