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
  const worse = series.isLatency ? 1 : -1;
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
 */
function pairMatrix(fabric, series) {
  const matches = matcher(parameter("q"));
  const wanted = fabric.ports.map((port) => matches(portText(fabric, port)));
  const rails = groupBy(fabric.tests.filter((test) => fabric.series[test.series] === series && (wanted[test.from] || wanted[test.to])), (test) => test.rail);
  const rail = rails.has(parameter("rail")) ? parameter("rail") : [...rails.keys()][0];
  const tests = rails.get(rail);
  if (!tests) return null;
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
    const shown = worst.figure !== null && worst.figure >= 100 ? worst.figure.toFixed(0) : figure(worst.figure);
    const title = `${from} → ${to}: ${worst.status}, ${figure(worst.figure)} ${series.unit}${pair.length > 1 ? `, the worst of ${pair.length}` : ""}`;
    return el("td", { class: fillClass({ mark: worst.status, shade: worst.shade }) },
      el("a", { href: changedHref({ test: String(fabric.tests.indexOf(worst)) }), tabindex: -1, title }, markSign(worst.status), shown));
  }

  /** @param {string} name @returns {[string, string]} */
  const railOption = (name) => [name, rails.get(name)?.[0].status === "pass" ? name : `${name} ${sign("fail")}`];
  return panel(
    heading("By pair", `${rail}, ${series.unit}`,
      chooser("rail", "Rail", [...rails.keys()].sort(compareNames).map(railOption), rail),
      fabric.switches.length > 1 && chooser("by", "Rows and columns", [["", "By port"], ["switch", "By switch"]])),
    cellGrid("matrix", el("table", {},
      el("thead", {}, el("tr", {}, el("th", {}, "from ↓ to →"), labels.map((to) => el("th", {}, el("span", {}, to))))),
      el("tbody", {}, labels.map((from) => el("tr", {}, el("th", { scope: "row" }, from), labels.map((to) => pairCell(from, to))))))),
    note(`The worst test of each pair. ${sign("fail")} did not pass, which does not say which end is at fault. An empty cell was not tested.` +
      (total > labels.length ? ` This shows ${labels.length} of ${thousands(total)}, failures first; search for others.` : "")));
}
