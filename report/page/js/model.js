// @ts-check
"use strict";
// The page's data, as data.go and its neighbours pack it. All judging is done there.

/** @typedef {number | null} Figure */
/** @typedef {{mark: string, findings: number[], untested: string[]}} Assessment */
/** @typedef {{distribution?: string, kernel?: string, driver?: string, perftest?: string}} System */
/** @typedef {Assessment & {name: string, status: string, error: string, changed: number, system: System, ports: number[], partner?: boolean}} Host */
/**
 * @typedef {Assessment & {id: string, host: number, column: number, state: string, rate: Figure, firmware: string, pci: string,
 *   netdev: string, switch: string, switchPort: string, leftOut?: string}} Port
 */
/**
 * @typedef {{severity: string, code: string, summary: string, fix: string, evidence: string[], new?: boolean, since?: Run,
 *   link?: string, acknowledged?: {reason: string, until: string}}} Finding
 */
/**
 * @typedef {{lowest: number, median: number, highest: number, p99: number, p999: number, floor: number, otherFloors: number,
 *   from: number, to: number, passed: number[], lowered: number[], failed: number[]}} Spread
 */
/** @typedef {{mark: string, shade: number, figures: Figure[]}} Cell */
/** @typedef {{name: string, title: string, unit: string, lowerIsBetter: boolean, measures: string[], near: number, far: number}} Metric */
/** @typedef {{name: string, port: number | null, figures: Figure[]}} TrendRow */
/** @typedef {{metric: Metric, rows: TrendRow[]}} Trend */
/**
 * @typedef {{title: string, family: string, manner: string, size: number, metric: Metric, tests: number, notPassed: number,
 *   spread: Spread | null, cells: Cell[], best: Record<string, number>}} Series
 */
/**
 * Tests come worst first.
 * @typedef {{series: number, from: number, to: number, status: string, figure: Figure, floor: Figure, shade: number,
 *   round: number, rail: string, path?: number[], sample?: boolean, flowLabel?: number, started?: string}} Test
 */
/**
 * A test of several hosts at once.
 * @typedef {{series: number, name: string, members: string[], status: string, figure: Figure, floor: Figure, round: number,
 *   pattern: string, settings: string, error: string, command: string, output: string}} Group
 */
/** @typedef {{id: string, started: string, status: string}} Run */
/** @typedef {{name: string, id?: string, description?: string, source: string, mark: string, ports: number[]}} Switch */
/** @typedef {{mark: string, gbps?: number, reason?: string}} Way */
/**
 * `ways` are the directions that leave its first and its second end. In a test's path, they are twice its index, and one more.
 * @typedef {{switches: [number, number], ports: [string, string], rate: string, mark: string, unproved?: string, absent?: boolean,
 *   findings?: number[], ways?: Way[]}} Link
 */
/**
 * @typedef {{hosts: Host[], ports: Port[], columns: string[], findings: Finding[], series: Series[], tests: Test[],
 *   groups: Group[], recheck: boolean, testsLeft: number, runs: Run[], trends: Trend[], switches: Switch[], links: Link[]}} Fabric
 */

/** @typedef {Record<string, number>} Counters */
/**
 * @typedef {{id: string, link_layer?: string, psid?: string, model?: string, guid?: string, pcie?: string, numa_node?: number,
 *   soft?: boolean, virtual?: boolean, mtu?: number, addresses?: string[], counters?: Counters, card?: {part_number?: string, serial?: string}, health?: Health}} PortFacts
 */
/** @typedef {{values: number[], low: number, high: number}} Reading */
/**
 * @typedef {{raw_ber?: number, effective_ber?: number, symbol_ber?: number, downs?: number, fec_histogram?: Record<string, number>,
 *   module?: {vendor?: string, part_number?: string, serial?: string, length_m?: number, temperature?: Reading, rx_power?: Reading, tx_power?: Reading}}} Health
 */
/** @typedef {{port: string, samples: {run: Run, port: string, rx_dbm: number[], temperature: number[], raw_ber?: number}[]}} ModuleTrend */
/** @typedef {{port: string, command?: string, output?: string, counters?: Counters}} TestEnd */
/**
 * @typedef {{error?: string, p99?: number, p999?: number, max?: number, client: TestEnd, server: TestEnd,
 *   incast?: {senders: number, total_gbps: number, min_gbps?: number, fairness: number}}} Transcript
 */
/** @typedef {{ports: PortFacts[], tests: Transcript[], modules: ModuleTrend[]}} Details */

/** @param {string} name */
async function unpack(name) {
  const text = atob((byId("packed").dataset[name] ?? "").replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = /** @type {ReadableStream} */ (new Response(bytes).body);
  return new Response(stream.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @type {{fabric?: Promise<Fabric>, details?: Promise<Details>}} */
const unpacked = {};

/** @returns {Promise<Fabric>} */
const loadFabric = () => (unpacked.fabric ??= unpack("fabric"));

/** @returns {Promise<Details>} */
const loadDetails = () => (unpacked.details ??= unpack("details"));

/** The marks, from the one that needs most attention. */
const MARKS = ["fail", "error", "unreachable", "suspect", "warn", "acknowledged", "untested", "pass", "left_out", ""];

/** @param {string} mark */
const urgency = (mark) => MARKS.indexOf(mark);

/** @param {string[]} marks */
const mostUrgent = (marks) => marks.reduce((a, b) => (urgency(b) < urgency(a) ? b : a), "");

/**
 * The worst of a host and its ports.
 * @param {Fabric} fabric
 * @param {Host} host
 */
const hostMark = (fabric, host) => mostUrgent([host.mark, ...host.ports.map((i) => fabric.ports[i].mark)]);

/** @param {Port} port */
const switchPlace = (port) => (port.switchPort ? `${port.switch} port ${port.switchPort}` : port.switch);

/** @param {Fabric} fabric @param {Assessment[]} assessments */
const codesOf = (fabric, assessments) => [...new Set(assessments.flatMap(({ findings }) => findings.map((i) => fabric.findings[i].code)))];

/** @param {Fabric} fabric @param {Assessment} assessment */
const findingCodes = (fabric, assessment) => codesOf(fabric, [assessment]).join(", ");

/**
 * What a search for a port looks through.
 * @param {Fabric} fabric
 * @param {Port} port
 */
const portText = (fabric, port) =>
  [port.id, port.mark, port.leftOut, port.state, port.firmware, port.pci, port.netdev, switchPlace(port), findingCodes(fabric, port)].join(" ");
