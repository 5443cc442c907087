import { formatCount } from "./amounts.js";
import { button, element } from "./elements.js";

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [hint]
 * @property {(row: object) => number | string} value what it is sorted by
 * @property {(value: number | string, row: object) => Node | string} [show]
 * @property {boolean} [words] set for text, which is aligned left
 * @property {boolean} [optional] left out when no row has a value for it
 */

/**
 * A sortable table that holds one page of its rows at a time.
 * @param {Column[]} allColumns
 * @returns {HTMLElement}
 */
export function pagedTable(allColumns, rows, pageRows) {
  if (rows.length === 0) return element("p.muted", {}, "None.");
  const columns = allColumns.filter(({ optional, value }) => !optional || rows.some(value));
  const body = element("tbody");
  const position = element("span.muted", { role: "status" });
  const lastPage = Math.ceil(rows.length / pageRows) - 1;
  let [sorted, page] = [rows, 0];

  function showPage(wanted) {
    page = Math.max(0, Math.min(lastPage, wanted));
    const first = page * pageRows;
    const shown = sorted.slice(first, first + pageRows);
    body.replaceChildren(...shown.map((row) => tableRow(columns, row)));
    position.textContent = `${formatCount(first + 1)}–${formatCount(first + shown.length)} of ${formatCount(rows.length)}`;
  }

  function sortBy({ value }, header) {
    const descending = header.ariaSort !== "descending";
    for (const each of headers) each.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const order = (a, b) => Number(value(a) > value(b)) - Number(value(a) < value(b));
    sorted = rows.toSorted(descending ? (a, b) => order(b, a) : order);
    showPage(0);
  }

  const headers = columns.map((column) => {
    const header = element(column.words ? "th.words" : "th", { scope: "col", title: column.hint });
    header.append(button(column.title, () => sortBy(column, header)));
    return header;
  });
  showPage(0);
  const table = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  const turns = [button("Previous", () => showPage(page - 1)), button("Next", () => showPage(page + 1))];
  const pager = lastPage > 0 && element("div.controls.pager", {}, position, turns);
  return element("div", {}, element("div.scrolls", {}, table), pager);
}

function tableRow(columns, row) {
  const cell = ({ value, show = String, words, optional }) => {
    const content = optional && !value(row) ? element("span.muted", {}, words ? "" : "–") : show(value(row), row);
    return element(words ? "td.words" : "td", {}, content);
  };
  return element("tr", {}, columns.map(cell));
}
