// The Review page's selection of facts.

const selection = document.getElementById("selection");
const selectAll = document.getElementById("select-all");
const boxes = (within = "") => [...document.querySelectorAll(`.reviewed${within} > [type=checkbox]`)];

function showSelection() {
  const count = boxes().filter((box) => box.checked).length;
  const label = document.getElementById("selected");
  label.dataset.idle ??= label.textContent;
  label.textContent = count ? `${count} selected` : label.dataset.idle;
  selectAll.checked = count > 0;
  selectAll.indeterminate = count > 0 && count < boxes().length;
  for (const button of selection.querySelectorAll("button")) button.disabled = !count;
}

if (selection) {
  document.addEventListener("change", ({ target }) => {
    if (target === selectAll) {
      const unmarked = boxes(".is-current:not(.is-done)");
      for (const box of boxes()) {
        box.checked = selectAll.checked && (unmarked.includes(box) || !unmarked.length);
      }
    }
    showSelection();
  });
  // Marking moves the focus on, so `u` also reaches the row that was marked last.
  document.addEventListener("htmx:load", ({ target }) => {
    if (!target.matches(".reviewed")) return;
    document.querySelector('[data-key="u"]')?.removeAttribute("data-key");
    target.querySelector('[data-row-key="u"]')?.setAttribute("data-key", "u");
  });
  // A row that was marked comes back from the server with its box unticked.
  document.addEventListener("htmx:afterSettle", showSelection);
}
