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
 * One rail's tests, sender by receiver.
 * @param {Fabric} fabric
 * @param {Series} series
 * @param {string} rail
 * @param {Test[]} tests
 */
function pairMatrix(fabric, series, rail, tests) {
  const bySwitch = parameter("by") === "switch";
  const oneDevice = tests.every((test) => fabric.ports[test.from].id.endsWith(`/${rail}`));
  /** @param {Port} port */
  const label = (port) => (bySwitch ? port.switch || "unknown" : oneDevice ? fabric.hosts[port.host].name : port.id);
  /** @param {Test} test @returns {[string, string]} */
  const ends = (test) => [label(fabric.ports[test.from]), label(fabric.ports[test.to])];
  const labels = matrixLabels(tests.map(ends));
  const total = new Set(tests.flatMap(ends)).size;
  const byPair = groupBy(tests, (test) => JSON.stringify(ends(test)));

  /** @param {string} from @param {string} to */
  function pairCell(from, to) {
    const pair = byPair.get(JSON.stringify([from, to]));
    if (!pair) return el("td", {});
    const worst = worstTest(pair, series);
    const shown = worst.figure !== null && (worst.figure >= 100 ? worst.figure.toFixed(0) : figure(worst.figure));
    const title = `${from} → ${to}: ${worst.status}, ${testFigure(worst, series)}${pair.length > 1 ? `, the worst of ${pair.length}` : ""}`;
    return el("td", { class: fillClass({ mark: worst.status, shade: worst.shade }) },
      el("a", { href: changedHref({ test: String(fabric.tests.indexOf(worst)) }), tabindex: -1, title }, markSign(worst.status), shown));
  }

  return el("figure", {},
    el("figcaption", {}, el("b", {}, rail), total > labels.length && el("small", {}, ` ${labels.length} of ${thousands(total)}, failures first; search for others`)),
    cellGrid("matrix", el("table", {},
      el("thead", {}, el("tr", {}, el("th", {}, "from ↓ to →"), labels.map((to) => el("th", {}, el("span", {}, to))))),
      el("tbody", {}, labels.map((from) => el("tr", {}, el("th", { scope: "row" }, from), labels.map((to) => pairCell(from, to))))))));
}

/**
 * All the rails of a small cluster; of a large one the chosen rail, or else that of the worst test.
 * @param {Fabric} fabric
 * @param {Series} series
 */
function pairMatrices(fabric, series) {
  const matches = matcher(parameter("q"));
  const wanted = fabric.ports.map((port) => matches(portText(fabric, port)));
  const rails = groupBy(fabric.tests.filter((test) => fabric.series[test.series] === series && (wanted[test.from] || wanted[test.to])), (test) => test.rail);
  if (!rails.size) return null;
  const names = [...rails.keys()].sort(compareNames);
  const allFit = rails.size * fabric.hosts.length ** 2 <= 1.5 * MATRIX_SIDE ** 2;
  const chosen = rails.has(parameter("rail")) ? parameter("rail") : allFit ? "" : [...rails.keys()][0];
  /** @type {[string, string][]} */
  const options = names.map((name) => [name, rails.get(name)?.[0].status === "pass" ? name : `${name} ${sign("fail")}`]);
  return panel(
    heading("By pair", series.metric.unit,
      chooser("rail", "Rail", allFit && names.length > 1 ? [["", "All rails"], ...options] : options, chosen),
      fabric.switches.length > 1 && chooser("by", "Rows and columns", [["", "By port"], ["switch", "By switch"]])),
    el("div", { class: "matrices" }, (chosen ? [chosen] : names).map((rail) => pairMatrix(fabric, series, rail, rails.get(rail) ?? []))),
    note(`The worst test of each pair. ${sign("fail")} did not pass, which does not say which end is at fault. An empty cell was not tested.`),
    testsLeftOut(fabric));
}
