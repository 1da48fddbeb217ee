// The keyboard shortcuts. The dialog in shell.html lists them.

function moveInList(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const focused = document.activeElement.closest("[data-item]");
  const here = focused ? items.indexOf(focused) : items.findIndex((item) => item.ariaCurrent);
  const item = items[here === -1 ? 0 : here + step];
  item?.focus();
  if (item?.matches("[data-opens]")) item.click();
}

const shortcuts = {
  "/": () => {
    const query = document.getElementById("query");
    if (query) query.select();
    else if (document.getElementById("search-tab")) document.getElementById("search-tab").click();
    else shortcuts.g();
  },
  g: () => (document.getElementById("find") ?? document.getElementById("query"))?.select(),
  "?": () => document.getElementById("keys")?.showModal(),
  f: () => document.querySelector("[data-filter]")?.focus(),
  j: () => moveInList(1),
  k: () => moveInList(-1),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
  const key = CSS.escape(event.key);
  const control =
    event.target.closest("[data-item]")?.querySelector(`[data-row-key="${key}"]`) ??
    document.querySelector(`[data-key="${key}"]`);

  if (event.key === " " && event.target.matches("a[role=switch]")) {
    event.target.click();
  } else if (event.key === "Escape") {
    document.querySelector(".menu[open]")?.removeAttribute("open");
    if (!isTyping) return;
    event.target.blur();
  } else if (isTyping) {
    if (event.key !== "ArrowDown" || event.target.type !== "search") return;
    document.querySelector("[data-item]")?.focus();
  } else if (Object.hasOwn(shortcuts, event.key)) {
    shortcuts[event.key]();
  } else if (control) {
    control.click();
    if (control.matches("[data-moves-on]")) moveInList(1);
  } else {
    return;
  }
  event.preventDefault();
});
