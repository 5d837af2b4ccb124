// @ts-check
// Sorting, filtering and opening the table of servers.

/** Further servers wait for "Show all", unless they need fixing. */
const SERVERS_SHOWN = 8;
const NAME_COLUMN = 0;
const VERDICT_COLUMN = 2;
/** The most pressing last, as the largest of a figure. */
const VERDICTS = ["keep", "scope", "trim", "drop", "fix"];

/** In the page's first order, which the chart's data refers to. */
const servers = all("#servers tbody").map((body) => {
  const [row, about, ...tools] = all("tr", body);
  const { server: name = "", colour = "" } = body.dataset;
  return { name, colour, body, row, about, tools, toggle: one("button", row) };
});

/** @param {HTMLElement} row @param {number} column @returns {string} */
const valueOf = (row, column) => all("th, td", row)[column].dataset.value ?? "";

/** @param {number} column @param {boolean} ascends @returns {(first: HTMLElement, second: HTMLElement) => number} */
const rowOrder = (column, ascends) => (first, second) => {
  const [a, b] = [valueOf(first, column), valueOf(second, column)];
  // What is unknown comes last either way.
  if (a === "" || b === "") return Number(a === "") - Number(b === "");
  const size = column === VERDICT_COLUMN ? (/** @type {string} */ verdict) => VERDICTS.indexOf(verdict) : Number;
  return (column === NAME_COLUMN ? a.localeCompare(b) : size(a) - size(b)) * (ascends ? 1 : -1);
};

/** @returns {void} */
function startTable() {
  const [filter, more, headers] = [input("#filter"), one("#servers .more"), all("#servers thead th")];
  const listed = [...servers];
  const wanted = () => filter.value.trim().toLowerCase();
  const matches = (/** @type {HTMLElement} */ row) => valueOf(row, NAME_COLUMN).toLowerCase().includes(wanted());

  const showRows = () => {
    const extra = listed.slice(SERVERS_SHOWN).filter(({ body }) => !wanted() && !("pinned" in body.dataset));
    for (const server of listed) {
      const { body, row, about, tools, toggle } = server;
      body.hidden = (!matches(row) && !tools.some(matches)) || (extra.includes(server) && !isOpen(more));
      about.hidden = !isOpen(toggle) || !matches(row);
      for (const tool of tools) tool.hidden = !isOpen(toggle) || !(matches(row) || matches(tool));
    }
    more.hidden = extra.length === 0;
    one("#no-match").hidden = listed.some(({ body }) => !body.hidden);
  };

  /** @param {HTMLElement} header @param {number} column */
  const sortBy = (header, column) => {
    // Names start from A, and figures from the largest.
    const ascends = header.ariaSort ? header.ariaSort === "descending" : column === NAME_COLUMN;
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = ascends ? "ascending" : "descending";
    const compare = rowOrder(column, ascends);
    for (const { body, tools } of listed.sort((a, b) => compare(a.row, b.row))) {
      body.append(...tools.sort(compare));
      body.parentElement?.append(body);
    }
    showRows();
  };

  headers.forEach((header, column) => header.querySelector("button")?.addEventListener("click", () => sortBy(header, column)));
  for (const { row, toggle } of servers) {
    row.addEventListener("click", () => {
      toggle.ariaExpanded = String(!isOpen(toggle));
      showRows();
    });
  }
  filter.addEventListener("input", () => {
    // A server that is listed only for its tools opens to show them.
    for (const { row, toggle } of servers) toggle.ariaExpanded = String(!matches(row));
    showRows();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !(event.target === filter || event.target === one("#date"))) {
      event.preventDefault();
      filter.focus();
    }
  });
  more.addEventListener("click", showRows);
  showRows();
}

if (servers.length > 0) startTable();
