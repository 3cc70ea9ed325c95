// @ts-check
"use strict";

const TABLE_ROWS = 100;

/**
 * A column sorts by its value, and shows that unless it has `show`.
 * @template Row
 * @typedef {{title: string, value: (row: Row) => string | Figure | undefined, show?: (row: Row) => Child, numeric?: boolean}} Column
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Figure | undefined} value
 * @returns {Column<Row>}
 */
const figureColumn = (title, value) => ({ title, value, show: (row) => figure(value(row)), numeric: true });

/**
 * Rows without a value come last either way.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {number} direction
 */
function sortRows(rows, column, direction) {
  const keyed = rows.map((row) => ({ row, key: column.value(row) ?? "" }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === "" || b === "") return Number(a === "") - Number(b === "");
    return direction * (typeof a === "number" && typeof b === "number" ? a - b : compareNames(String(a), String(b)));
  });
  return keyed.map(({ row }) => row);
}

/**
 * A table that sorts by the address's `sort`, and leaves out a column in which no row has a value.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} allColumns
 * @param {string} usualSort
 * @param {string} name the parameter that says how many rows are shown
 */
function sortableTable(rows, allColumns, usualSort = "", name = "rows") {
  const columns = allColumns.filter((column) => !rows.length || rows.some((row) => (column.value(row) ?? "") !== ""));
  const sort = parameter("sort") || usualSort;
  const descending = sort.startsWith("-");
  const sorting = columns.find((column) => column.title === sort.replace(/^-/, ""));
  const titles = columns.map((column, i) => {
    const button = el("button", { id: `sort-${i}` }, column.title);
    button.onclick = () => adjust({ sort: (column === sorting && !descending ? "-" : "") + column.title });
    return el("th", { class: column.numeric && "n", "aria-sort": column === sorting && (descending ? "descending" : "ascending") }, button);
  });
  const body = el("tbody", {});
  const footer = paged(body, sorting ? sortRows(rows, sorting, descending ? -1 : 1) : rows, TABLE_ROWS, (row) =>
    el("tr", {}, columns.map((column, i) => {
      const content = (column.show ? column.show(row) : String(column.value(row) ?? "")) || "–";
      // On a phone a row's name and its badge need no label.
      const plain = i === 0 || (content instanceof Element && content.matches(".badge") && column === columns[1]);
      return el("td", { class: [column.numeric && "n", content === "–" && "none"].filter(Boolean).join(" "), "data-label": !plain && column.title }, content);
    })), name);
  return [el("div", { class: "scroll", tabindex: 0 }, el("table", { class: "unbroken" }, el("thead", {}, el("tr", {}, titles)), body)), footer];
}

/**
 * Wraps a grid of links, which takes one Tab and then the arrow keys.
 * @param {string} kind
 * @param {HTMLTableElement} table
 */
function cellGrid(kind, table) {
  all("a", table)[0]?.removeAttribute("tabindex");
  /** @type {Record<string, [number, number]>} */
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  table.onkeydown = (event) => {
    const link = /** @type {HTMLElement} */ (event.target);
    const step = steps[event.key];
    const cell = /** @type {HTMLTableCellElement | null} */ (link.closest("td, th"));
    if (!step || !cell || event.altKey) return;
    event.preventDefault();
    let [row, column] = [cell.closest("tr")?.rowIndex ?? 0, cell.cellIndex];
    while (table.rows[(row += step[0])] && (column += step[1]) >= 0 && column < (table.tHead?.lastElementChild?.children.length ?? 0)) {
      const next = table.rows[row].cells[column]?.querySelector("a");
      if (!next) continue;
      [link.tabIndex, next.tabIndex] = [-1, 0];
      return next.focus();
    }
  };
  return el("div", { class: `cells ${kind}` }, table);
}
