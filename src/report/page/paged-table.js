import { formatCount } from "./amounts.js";
import { button, element, errorText } from "./elements.js";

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
 * A sortable table that holds one page of its rows at a time. A row's `error` is shown below it, at the table's width.
 * @param {Column[]} allColumns
 * @param {object} options
 * @param {number} options.pageRows
 * @param {object} [options.openAt] a row whose page is shown first
 * @param {{ title?: string, descending?: boolean }} [options.order] kept up to date, so a later table can take it over
 * @returns {HTMLElement}
 */
export function pagedTable(allColumns, rows, { pageRows, openAt, order = {} }) {
  if (rows.length === 0) return element("p.muted", {}, "None.");
  const columns = allColumns.filter(({ optional, value }) => !optional || rows.some(value));
  const body = element("tbody");
  const position = element("span.muted", { role: "status" });
  const [previous, next] = [button("Previous", () => showPage(page - 1)), button("Next", () => showPage(page + 1))];
  const lastPage = Math.ceil(rows.length / pageRows) - 1;
  let [sorted, page] = [rows, 0];

  function showPage(wanted) {
    page = Math.max(0, Math.min(lastPage, wanted));
    const first = page * pageRows;
    const shown = sorted.slice(first, first + pageRows);
    body.replaceChildren(...shown.flatMap((row) => tableRows(columns, row)));
    position.textContent = `${formatCount(first + 1)}–${formatCount(first + shown.length)} of ${formatCount(rows.length)}`;
    // A button that was truly disabled would drop the keyboard's focus.
    previous.ariaDisabled = page === 0;
    next.ariaDisabled = page === lastPage;
  }

  function sort() {
    const index = columns.findIndex(({ title }) => title === order.title);
    if (index < 0) return;
    for (const header of headers) header.ariaSort = null;
    headers[index].ariaSort = order.descending ? "descending" : "ascending";
    const { value } = columns[index];
    const compare = (a, b) => Number(value(a) > value(b)) - Number(value(a) < value(b));
    sorted = rows.toSorted(order.descending ? (a, b) => compare(b, a) : compare);
  }

  function sortBy(title) {
    Object.assign(order, { title, descending: order.title !== title || !order.descending });
    sort();
    showPage(0);
  }

  const headers = columns.map(({ title, words, hint }) => {
    const sorter = button(title, () => sortBy(title));
    return element(words ? "th.words" : "th", { scope: "col", title: hint }, sorter);
  });
  sort();
  showPage(Math.floor(sorted.indexOf(openAt) / pageRows));
  const table = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  const pager = lastPage > 0 && element("div.controls.pager", {}, position, previous, next);
  return element("div", {}, element("div.scrolls.table-frame", {}, table), pager);
}

function tableRows(columns, row) {
  const cell = ({ value, show = String, words, optional }) => {
    const content = optional && !value(row) ? element("span.muted", {}, words ? "" : "–") : show(value(row), row);
    return element(words ? "td.words" : "td", {}, content);
  };
  const cells = element("tr", {}, columns.map(cell));
  if (!row.error) return [cells];
  return [cells, element("tr.row-error", {}, element("td", { colspan: columns.length }, errorText(row.error)))];
}
