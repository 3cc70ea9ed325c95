// @ts-check
"use strict";

const CHART = { height: 260, left: 58, right: 14, top: 30, bottom: 42, dashes: 6 };

/** What a panel takes of its width, as page.css has it. */
const panelPadding = () => (innerWidth > 640 ? 34 : 26);

/**
 * The room inside each of some panels that share a row, as they do only on a wide screen.
 * @param {number} width the room inside one panel alone
 * @param {number} panels
 */
const sharedWidth = (width, panels) => (innerWidth < 960 ? width : Math.floor((width - (panels - 1) * (panelPadding() + 12)) / panels));

/**
 * Round numbers from `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} about
 */
function ticks(low, high, about) {
  const rough = (high - low) / about;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} from
 * @param {number} to
 * @returns {(value: number) => number}
 */
const scale = (low, high, from, to) => (value) => Math.round(10 * (from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5))) / 10;

/**
 * @param {number} width
 * @param {[string, string]} titles of the horizontal and the vertical axis
 * @param {[number, string][]} levels
 * @param {[number, string][]} labels
 */
function axes(width, [across, up], levels, labels) {
  return [
    svg("text", { class: "axis middle", x: (CHART.left + width - CHART.right) / 2, y: CHART.height - 4 }, across),
    svg("text", { class: "axis middle", transform: `translate(11 ${(CHART.top + CHART.height - CHART.bottom) / 2}) rotate(-90)` }, up),
    ...levels.flatMap(([y, text]) => [
      svg("line", { class: "rule", x1: CHART.left, x2: width - CHART.right, y1: y, y2: y }),
      svg("text", { class: "end", x: CHART.left - 6, y: y + 4 }, text),
    ]),
    ...labels.map(([x, text]) => svg("text", { class: x > width - 24 ? "end" : "middle", x: x > width - 24 ? width : x, y: CHART.height - CHART.bottom + 16 }, text)),
  ];
}

/**
 * Counts go by their square root, so that one bad test shows beside thousands.
 * @param {Series} series
 * @param {Spread} spread
 * @param {number} width
 */
function histogram(series, spread, width) {
  const base = CHART.height - CHART.bottom;
  const totals = spread.passed.map((passed, i) => passed + spread.lowered[i] + spread.failed[i]);
  const most = Math.max(...totals);
  /** @param {number} i @param {number} room whether a bar's count would be clear of its neighbours */
  const hasRoom = (i, room) => room >= 8 * (String(totals[i]).length + 1) || [-2, -1, 1, 2].every((apart) => (totals[i + apart] ?? 0) < totals[i] || (apart > 0 && totals[i + apart] === totals[i]));
  const x = scale(spread.from, spread.to, CHART.left, width - CHART.right);
  const height = scale(0, Math.sqrt(most), 0, base - CHART.top);
  const step = (spread.to - spread.from) / spread.passed.length;
  const bars = spread.passed.map((passed, i) => {
    const [failed, lowered] = [spread.failed[i], spread.lowered[i]];
    const from = spread.from + i * step;
    if (!passed && !lowered && !failed) return null;
    const [whole, poor, bad] = [passed + lowered + failed, lowered + failed, failed].map((n) => n && Math.max(height(Math.sqrt(n)), 3));
    const box = { x: x(from), width: Math.max(x(from + step) - x(from) - 1, 1) };
    const worst = failed ? "fail" : "warn";
    return svg("g", {},
      svg("title", {}, `${figure(from)} to ${figure(from + step)} ${series.metric.unit}: ${thousands(passed + lowered)} passed, ${thousands(failed)} failed`),
      svg("rect", { class: "bar", ...box, y: base - whole, height: whole - poor }),
      lowered > 0 && svg("rect", { class: "bar warn", ...box, y: base - poor, height: poor - bad }),
      failed > 0 && svg("rect", { class: "bar fail", ...box, y: base - bad, height: bad }),
      svg("text", { class: `middle ${poor ? worst : ""}`, x: box.x + box.width / 2, y: base - whole - 4 }, poor > 0 && sign(worst), hasRoom(i, box.width) && thousands(totals[i])));
  });
  const at = x(spread.floor);
  const leftward = at > width / 2;
  const floor = spread.floor > 0 ? [
    // Slower kinds of port pass below the line.
    spread.otherFloors <= spread.lowered.reduce((a, b) => a + b) && svg("rect", { class: "below", x: CHART.left, y: CHART.top, width: at - CHART.left, height: base - CHART.top }),
    svg("line", { class: "floor", x1: at, x2: at, y1: 4, y2: base }),
    svg("text", { class: `floor-label ${leftward ? "end" : ""}`, x: at + (leftward ? -6 : 6), y: 14 }, `threshold ${figure(spread.floor)}`),
  ] : [];
  const levels = [...new Set([0, Math.round(most / 16), Math.round(most / 4), Math.round((9 * most) / 16), most])];
  const label = `${count(series.tests, "test")} from ${figure(spread.lowest)} to ${figure(spread.highest)} ${series.metric.unit}; ${series.notPassed} did not pass`;
  return picture(width, CHART.height, { class: "chart", role: "img", "aria-label": label },
    axes(width, [`${series.metric.title} of a test, ${series.metric.unit}`, "Tests (square-root scale)"], levels.map((n) => [base - height(Math.sqrt(n)), thousands(n)]), ticks(spread.from, spread.to, width / 80).map((value) => [x(value), String(value)])),
    floor, bars);
}

/**
 * A gap stays a gap.
 * @param {Figure[]} values
 * @param {(i: number) => number} x
 * @param {(value: number) => number} y
 */
const linePath = (values, x, y) => values.map((value, i) => (value === null ? "" : `${i && values[i - 1] !== null ? "L" : "M"}${x(i)} ${y(value)}`)).join("");

/**
 * The range of an axis: at least a tenth of the figures, so that noise looks like noise.
 * @param {number[]} values
 */
function axisRange(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max((high - low) / 12, (high / 10 - (high - low)) / 2) || 1;
  return [Math.max(low - margin, 0), high + margin];
}

/** @typedef {{name: string, values: Figure[], lows?: Figure[], highs?: Figure[]}} Curve */

/**
 * Curves over evenly spaced labels, each with its own colour and dashes.
 * @param {string[]} labels
 * @param {Curve[]} curves
 * @param {Metric} metric
 * @param {string} across what the labels are
 * @param {number} width
 */
function lineChart(labels, curves, { title, unit }, across, width) {
  const values = known(curves.flatMap((curve) => [...curve.values, ...(curve.lows ?? []), ...(curve.highs ?? [])]));
  if (!values.length) return [note("No figure.")];
  const [low, high] = axisRange(values);
  const x = scale(0, labels.length - 1, CHART.left + 10, width - CHART.right - 10);
  const y = scale(low, high, CHART.height - CHART.bottom, CHART.top);
  const every = Math.ceil(labels.length / Math.floor(width / 70));
  const drawn = curves.map(({ name, values, lows = [], highs = [] }, n) => {
    // The band has the curve's gaps.
    const band = lows.map((low, i) => {
      const corners = known([low, highs[i], highs[i + 1], lows[i + 1]]);
      return corners.length === 4 ? `M${corners.map((value, corner) => `${x(i + (corner >> 1))} ${y(value)}`).join("L")}z` : "";
    });
    return svg("g", { class: `c${n % CHART.dashes}` },
      svg("path", { class: "band", d: band.join("") }),
      svg("path", { class: "curve", d: linePath(values, x, y) }),
      values.map((value, i) => value !== null && svg("circle", { class: "dot", cx: x(i), cy: y(value), r: 2.5 }, svg("title", {}, `${name}, ${labels[i]}: ${figure(value)} ${unit}`))));
  });
  const summary = curves.map((curve) => `${curve.name}: from ${figure(known(curve.values)[0])} to ${figure(known(curve.values).at(-1))} ${unit}`).join("; ");
  const chart = picture(width, CHART.height, { class: "chart", role: "img", "aria-label": summary },
    axes(width, [across, `${title}, ${unit}`], ticks(low, high, 5).map((value) => [y(value), String(value)]),
      labels.flatMap((text, i) => ((labels.length - 1 - i) % every ? [] : [/** @type {[number, string]} */ ([x(i), text])]))),
    drawn);
  const keys = curves.map((curve, n) => el("span", {}, picture(26, 8, { class: `c${n % CHART.dashes}` }, svg("path", { class: "curve", d: "M0 4H26" })), " ", curve.name));
  return [chart, el("p", { class: "legend" }, keys)];
}

/** @param {Figure[]} values */
function sparkline(values) {
  if (!known(values).length) return null;
  const [low, high] = axisRange(known(values));
  const [x, y] = [scale(0, values.length - 1, 3, 157), scale(low, high, 21, 1)];
  /** @param {number} i a figure between two gaps would have no line */
  const isDot = (i) => i === values.length - 1 || (values[i + 1] === null && (values[i - 1] ?? null) === null);
  return picture(160, 22, { class: "spark", "aria-hidden": "true" },
    svg("path", { class: "curve", d: linePath(values, x, y) }),
    values.map((value, i) => value !== null && isDot(i) && svg("circle", { class: "dot", cx: x(i), cy: y(value), r: 2.5 })));
}
