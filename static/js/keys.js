// The keyboard shortcuts. The dialog in shell.html lists them.

function moveInList(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const here = items.includes(document.activeElement)
    ? items.indexOf(document.activeElement)
    : items.findIndex((item) => item.ariaCurrent);
  const item = items[here === -1 ? 0 : here + step];
  item?.focus();
  if (item?.matches("[data-opens]")) item.click();
}

const shortcuts = {
  "/": () => {
    const query = document.getElementById("query");
    if (query) query.select();
    else document.getElementById("search-tab")?.click();
  },
  "?": () => document.getElementById("keys")?.showModal(),
  f: () => document.querySelector("[data-filter]")?.focus(),
  j: () => moveInList(1),
  k: () => moveInList(-1),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  const isTyping = event.target.matches("input, select, textarea");

  if (event.key === "Escape") {
    document.querySelector(".menu[open]")?.removeAttribute("open");
    if (!isTyping) return;
    event.target.blur();
  } else if (isTyping) {
    if (event.key !== "ArrowDown" || event.target.type !== "search") return;
    document.querySelector("[data-item]")?.focus();
  } else if (Object.hasOwn(shortcuts, event.key)) {
    shortcuts[event.key]();
  } else if (/^\d$/.test(event.key)) {
    document.querySelector(`[data-key="${event.key}"]`)?.click();
  } else {
    return;
  }
  event.preventDefault();
});
