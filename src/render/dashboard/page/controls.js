// @ts-check
// Sorting, filtering and opening the server table, and the page's buttons.

/** @param {string} selector @param {ParentNode} [within] @returns {HTMLElement[]} */
const all = (selector, within = document) =>
  Array.from(/** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector)));

/** @param {HTMLElement} button @returns {boolean} */
const isOpen = (button) => button.ariaExpanded === "true";

/** @param {HTMLElement} row @param {number} column @returns {string} */
const valueOf = (row, column) => all("th, td", row)[column].dataset.value ?? "";

/** @type {HTMLInputElement | null} */
const filter = document.querySelector("#filter");

const servers = all("#servers tbody").map((body) => {
  const [row, ...tools] = all("tr", body);
  return { body, row, tools, toggle: all("button", row)[0] };
});

/** @param {HTMLElement} row @returns {boolean} */
const matches = (row) =>
  valueOf(row, 0).toLowerCase().includes(filter?.value.trim().toLowerCase() ?? "");

/** @returns {void} */
function showRows() {
  for (const { body, row, tools, toggle } of servers) {
    body.hidden = !matches(row) && !tools.some(matches);
    for (const tool of tools) tool.hidden = !isOpen(toggle) || !(matches(row) || matches(tool));
  }
  all("#no-match")[0].hidden = servers.some(({ body }) => !body.hidden);
}

/** @param {HTMLElement} header @param {number} column @returns {void} */
function sortBy(header, column) {
  // Names start from A, and figures from the largest.
  const ascends = header.ariaSort ? header.ariaSort === "descending" : column === 0;
  for (const other of all("#servers thead th")) other.ariaSort = null;
  header.ariaSort = ascends ? "ascending" : "descending";

  /** @param {HTMLElement} first @param {HTMLElement} second @returns {number} */
  const compare = (first, second) => {
    const [a, b] = [valueOf(first, column), valueOf(second, column)];
    // What is unknown comes last either way.
    if (a === "" || b === "") return Number(a === "") - Number(b === "");
    return (column === 0 ? a.localeCompare(b) : Number(a) - Number(b)) * (ascends ? 1 : -1);
  };
  for (const { body, tools } of servers.sort((a, b) => compare(a.row, b.row))) {
    body.append(...tools.sort(compare));
    body.parentElement?.append(body);
  }
}

all("#servers thead th").forEach((header, column) =>
  header.querySelector("button")?.addEventListener("click", () => sortBy(header, column)),
);

for (const { row, toggle } of servers) {
  row.addEventListener("click", () => {
    toggle.ariaExpanded = String(!isOpen(toggle));
    showRows();
  });
}

filter?.addEventListener("input", () => {
  // A server that is listed only for its tools opens to show them.
  for (const { row, toggle } of servers) toggle.ariaExpanded = String(!matches(row));
  showRows();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && filter && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});

for (const button of all(".more")) {
  button.addEventListener("click", () => {
    button.ariaExpanded = String(!isOpen(button));
    [button.textContent, button.dataset.other] = [button.dataset.other ?? "", button.textContent];
  });
}

for (const command of all(".command")) {
  const [code, button] = all("code, button", command);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    } catch {
      // Where the browser keeps its clipboard from pages, the reader copies the selection.
      getSelection()?.selectAllChildren(code);
    }
  });
}

all("#theme")[0].addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  dispatchEvent(new Event("themechange"));
});

export {};
