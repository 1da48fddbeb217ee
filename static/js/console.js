// What the pages need beyond htmx: folding, dialogs, menus, progress and errors.

const byId = (id) => document.getElementById(id);

function foldLongText(root) {
  const overflowing = [...root.querySelectorAll("[data-fold]:not(.is-folded)")].filter(
    (text) => text.scrollHeight > text.clientHeight + 2,
  );
  for (const text of overflowing) {
    const button = Object.assign(document.createElement("button"), { className: "unfold" });
    const show = (open) => {
      text.classList.toggle("is-unfolded", open);
      button.ariaExpanded = open;
      button.textContent = open ? "Show less" : "Show more";
    };
    button.addEventListener("click", () => {
      show(button.ariaExpanded === "false");
      if (button.ariaExpanded === "false") button.scrollIntoView({ block: "nearest" });
    });
    text.addEventListener("focusin", () => show(true));
    text.classList.add("is-folded");
    text.after(button);
    show(Boolean(text.closest(".is-focus")));
  }
}

function settle() {
  foldLongText(document);
  const focus = document.querySelector(".is-focus");
  focus?.scrollIntoView({ block: "start" });
  const hit = byId("hit") ?? focus?.querySelector("mark");
  hit?.scrollIntoView({ block: "center" });
}

function showFailure(message) {
  const failure = byId("failure");
  if (failure) Object.assign(failure, { textContent: message, hidden: !message });
}

const actions = {
  theme() {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const chosen = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    localStorage.theme = root.dataset.theme = chosen;
  },
  print() {
    print();
  },
  latest(button) {
    [...document.querySelectorAll(".turn")].at(-1).scrollIntoView({ block: "end" });
    button.hidden = true;
  },
  keys() {
    byId("keys").showModal();
  },
  cancel(button, event) {
    if (!button.closest("dialog")) return;
    event.preventDefault();
    button.closest("dialog").close();
  },
  async copy(button) {
    const snippet = button.previousElementSibling;
    getSelection().selectAllChildren(snippet);
    // Without HTTPS there is no clipboard, and the selection has to do.
    await navigator.clipboard?.writeText(snippet.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  },
};

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.querySelector("summary").contains(event.target)) menu.open = false;
  }
  if (event.target.matches("dialog")) event.target.close();
  const button = event.target.closest("[data-action]");
  if (button) actions[button.dataset.action](button, event);
});

// The server acts once on a form that is sent twice, but the browser would drop the first answer,
// which alone shows a new key. The pause ends because a download leaves the page in place.
const PAUSE_MILLISECONDS = 8000;
const justSent = new WeakSet();

document.addEventListener("submit", (event) => {
  const sender = event.submitter ?? event.target;
  if (justSent.has(sender)) return event.preventDefault();
  const question = event.submitter?.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  if (event.defaultPrevented || !event.target.matches("[method=post]")) return;
  justSent.add(sender);
  setTimeout(() => justSent.delete(sender), PAUSE_MILLISECONDS);
  if (!event.target.matches(".confirm")) return;
  // A poll that found it gone would reload the page, and so cut off the way to the receipt.
  document.addEventListener("htmx:beforeOnLoad", (answer) => {
    if (answer.detail.elt.matches("[data-poll]")) answer.preventDefault();
  });
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-submits]")) return;
  byId("progress").classList.add("is-busy");
  target.form.requestSubmit();
});

// The browser would refuse to send a form for a field that it cannot show, and not say why.
// Such a field is left out, so what is saved for it stays.
function leaveOutHiddenFaults() {
  for (const field of document.querySelectorAll("#strategy input")) {
    field.disabled = false;
    field.disabled = !field.offsetParent && !field.validity.valid;
  }
}
byId("strategy")?.addEventListener("change", leaveOutHiddenFaults);
leaveOutHiddenFaults();

// We drop a request for a newer one on purpose, but htmx logs that as an error, with no switch.
function abortQuietly(xhr) {
  const cleanUp = xhr.onabort;
  xhr.onabort = () => {
    const { error } = console;
    console.error = () => {};
    try {
      cleanUp();
    } finally {
      console.error = error;
    }
  };
}

let requestsUnderWay = 0;
document.addEventListener("htmx:beforeRequest", (event) => {
  const { elt, xhr } = event.detail;
  abortQuietly(xhr);
  if (elt.matches("[data-poll]")) {
    if (document.hidden) event.preventDefault();
    return;
  }
  showFailure("");
  if (elt.matches("#list [data-top], .filter")) byId("list").scrollTop = 0;
  requestsUnderWay += 1;
  byId("progress").classList.add("is-busy");
  xhr.addEventListener("loadend", () => {
    requestsUnderWay -= 1;
    byId("progress").classList.toggle("is-busy", requestsUnderWay > 0);
  });
});

for (const name of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(name, ({ detail: { elt, xhr } }) => {
    if (elt.closest(".pipeline-link")) {
      elt.firstElementChild.className = "dot bad";
      elt.lastElementChild.textContent = "Pipeline: no answer";
    }
    if (elt.matches("[data-poll]")) return;
    const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
    showFailure(
      page.getElementById("error-detail")?.textContent ??
        "The server did not answer. Check that it is running, and try again.",
    );
  });
}

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id === "dialog") target.showModal();
  if (target.id !== "pane") return;
  if (target.matches(".is-open")) scrollTo(0, 0);
  settle();
});

// New turns are added below the reader, who is told of them if they are out of sight.
const lastTurn = new IntersectionObserver(([{ isIntersecting, target }]) => {
  if (target.isConnected) byId("new-turns").hidden = isIntersecting;
  if (isIntersecting) lastTurn.disconnect();
});
document.addEventListener("htmx:load", ({ target }) => {
  if (!target.matches(".turn")) return;
  document.querySelector(".transcript > .empty")?.remove();
  foldLongText(target);
  lastTurn.disconnect();
  lastTurn.observe(target);
});

// Back could otherwise show a page from memory that holds text erased since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// So that a reload does not ask whether to send the form again.
if (byId("new-key") || byId("reset-link")) history.replaceState(null, "", location.href);

document.querySelector(".items [aria-current]")?.scrollIntoView({ block: "nearest" });
const settled = document.fonts.ready.then(settle);
