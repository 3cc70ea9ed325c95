// @ts-check
"use strict";

/** The side of the largest matrix that can still be read. */
const MATRIX_SIDE = 32;

/**
 * The worst of a pair's tests: the first that did not pass, or else the slowest.
 * @param {Test[]} tests
 * @param {Series} series
 */
function worstTest(tests, series) {
  const worse = series.metric.lowerIsBetter ? 1 : -1;
  return tests.find((test) => test.status !== "pass") ?? tests.reduce((a, b) => (worse * ((b.figure ?? 0) - (a.figure ?? 0)) > 0 ? b : a));
}

/**
 * The ends of as many of the first tests as fit.
 * @param {[string, string][]} pairs
 */
function matrixLabels(pairs) {
  /** @type {Set<string>} */
  const labels = new Set();
  for (const pair of pairs) {
    if (labels.size + new Set(pair.filter((end) => !labels.has(end))).size <= MATRIX_SIDE) pair.forEach((end) => labels.add(end));
  }
  return [...labels].sort(compareNames);
}

/**
 * The tests of a series in which one end matches the search.
 * @param {Fabric} fabric
 * @param {Series} series
 */
function matchingTests(fabric, series) {
  const matches = matcher(parameter("q"));
  const wanted = fabric.ports.map((port) => matches(portText(fabric, port)));
  return fabric.tests.filter((test) => fabric.series[test.series] === series && (wanted[test.from] || wanted[test.to]));
}

/**
 * One rail's tests, sender by receiver.
 * @param {Fabric} fabric
 * @param {Series} series
 * @param {string} rail
 * @param {Test[]} tests
 */
function pairMatrix(fabric, series, rail, tests) {
  const by = parameter("by");
  /** @param {Port} port */
  const label = (port) => (by === "switch" ? port.switch || "unknown" : by === "port" ? port.id : fabric.hosts[port.host].name);
  /** @param {Test} test @returns {[string, string]} */
  const ends = (test) => [label(fabric.ports[test.from]), label(fabric.ports[test.to])];
  const labels = matrixLabels(tests.map(ends));
  const total = new Set(tests.flatMap(ends)).size;
  const byPair = groupBy(tests, (test) => JSON.stringify(ends(test)));

  /** @param {string} from @param {string} to */
  function pairCell(from, to) {
    const pair = byPair.get(JSON.stringify([from, to]));
    if (!pair) return el("td", { class: from === to && "same" });
    const worst = worstTest(pair, series);
    const shown = worst.figure !== null && (worst.figure >= 100 ? worst.figure.toFixed(0) : figure(worst.figure));
    const title = `${from} → ${to}: ${worst.status}, ${testFigure(worst, series)}${pair.length > 1 ? `, the worst of ${pair.length}` : ""}`;
    return el("td", { class: fillClass({ mark: worst.status, shade: worst.shade }) },
      el("a", { href: changedHref({ test: String(fabric.tests.indexOf(worst)) }), tabindex: -1, title }, markSign(worst.status), shown));
  }

  const upright = labels.join("").length > (innerWidth > 640 ? 64 : 24);
  return el("figure", {},
    el("figcaption", {}, el("b", {}, rail), total > labels.length && el("small", {}, ` ${labels.length} of ${thousands(total)}, failures first; search for others`)),
    cellGrid("matrix", el("table", {},
      el("thead", {},
        el("tr", {}, el("th", {}), el("th", { class: "axis", colspan: labels.length }, "Receiver")),
        el("tr", { class: upright && "upright" }, el("th", { class: "axis", scope: "col" }, "Sender"), labels.map((to) => el("th", {}, el("span", {}, to))))),
      el("tbody", {}, labels.map((from) => el("tr", {}, el("th", { scope: "row" }, from), labels.map((to) => pairCell(from, to))))))));
}

/**
 * All the rails of a small cluster; of a large one the chosen rail, or else that of the worst test.
 * @param {Fabric} fabric
 * @param {Series} series
 */
function pairMatrices(fabric, series) {
  const rails = groupBy(matchingTests(fabric, series), (test) => test.rail);
  if (!rails.size) return null;
  const names = [...rails.keys()].sort(compareNames);
  const allFit = fabric.hosts.length <= MATRIX_SIDE / 2;
  const chosen = rails.has(parameter("rail")) ? parameter("rail") : allFit ? "" : [...rails.keys()][0];
  /** @type {[string, string][]} */
  const options = names.map((name) => [name, rails.get(name)?.[0].status === "pass" ? name : `${name} ${sign("fail")}`]);
  /** @type {[string, string][]} */
  const ways = [["", "By host"], ["port", "By port"], ["switch", "By switch"]];
  return panel(
    heading("By pair", `the worst test from each sender to each receiver, ${series.metric.unit}`,
      chooser("rail", "Rail", allFit && names.length > 1 ? [["", "All rails"], ...options] : options, chosen),
      chooser("by", "Rows and columns", fabric.switches.length > 1 ? ways : ways.slice(0, 2))),
    el("div", { class: "matrices" }, (chosen ? [chosen] : names).map((rail) => pairMatrix(fabric, series, rail, rails.get(rail) ?? []))),
    note(`${sign("fail")} did not pass, which does not say whether the sender, the receiver or the path is at fault. An empty cell was not tested. A darker blue is further behind the median.`),
    testsLeftOut(fabric));
}
