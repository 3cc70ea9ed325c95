// @ts-check
"use strict";
// A port's module and error rates, and their trend.

/**
 * mlxlink writes 15e-255 for none.
 * @param {number | undefined} rate
 */
const errorRate = (rate) => rate !== undefined && (rate < 1e-200 ? "no errors" : rate.toExponential(0));

/** @param {Reading | undefined} reading @param {string} unit */
const readingText = (reading, unit) =>
  reading && `${reading.values.join(", ")} ${unit}${reading.low < reading.high ? ` (alarms at ${reading.low} and ${reading.high})` : ""}`;

/** @param {Health} health @param {ModuleTrend | undefined} trend */
function healthPanel(health, trend) {
  const { module } = health;
  const titles = ["This module's runs", "In port", "Weakest lane, dBm", "°C", "Raw BER"];
  return panel(heading("Module and link", "error rates are since the counters were cleared"),
    factList([
      ["Module", module && [module.vendor, module.part_number, module.length_m && `${module.length_m} m`].filter(Boolean).join(", ")],
      ["Serial number", module?.serial],
      ["Temperature", readingText(module?.temperature, "°C")],
      ["Receives", readingText(module?.rx_power, "dBm")],
      ["Sends", readingText(module?.tx_power, "dBm")],
      ["Raw BER", errorRate(health.raw_ber)],
      ["Effective BER", errorRate(health.effective_ber)],
      ["Symbol BER", errorRate(health.symbol_ber)],
      ["Corrected symbols", Object.entries(health.fec_histogram ?? {}).map(([symbols, words]) => `${symbols}: ${thousands(words)}`).join("; ")],
      ["Went down", count(health.downs ?? 0, "time")],
    ]),
    trend && el("div", { class: "scroll", tabindex: "0" }, el("table", { class: "unbroken" },
      el("thead", {}, el("tr", {}, titles.map((title) => el("th", {}, title)))),
      el("tbody", {}, trend.samples.map((sample) => el("tr", {},
        [`${day(sample.run)} ${sample.run.started.slice(11, 16)}`, sample.port, sample.rx_dbm.join(""), sample.temperature.join(""), errorRate(sample.raw_ber)]
          .map((text, i) => el("td", { "data-label": i > 1 && titles[i] }, text || "–"))))))));
}
