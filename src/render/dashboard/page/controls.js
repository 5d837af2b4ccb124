// @ts-check
// The page's buttons, and the helpers that the scripts after this one share.

/** @param {string} selector @param {ParentNode} [within] @returns {HTMLElement[]} */
const all = (selector, within = document) =>
  Array.from(/** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector)));

/** @param {string} selector @param {ParentNode} [within] @returns {HTMLElement} */
const one = (selector, within = document) => /** @type {HTMLElement} */ (within.querySelector(selector));

/** @param {string} selector @returns {HTMLInputElement} */
const input = (selector) => /** @type {HTMLInputElement} */ (one(selector));

/** @param {string} tag @param {string} className @param {...(Node | string)} children @returns {HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {HTMLElement} button @returns {boolean} */
const isOpen = (button) => button.ariaExpanded === "true";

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

one("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  dispatchEvent(new Event("themechange"));
});
