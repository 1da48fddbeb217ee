// Keeps the reader's place: on coming back to a page, and from one view of a conversation to another.

// The page itself scrolls on a phone, and its panels do elsewhere.
const scrollers = () => [document.scrollingElement, ...document.querySelectorAll(".scroller")];
const folds = () => [...document.querySelectorAll("main details:not(.menu), main .unfold")];
const isOpen = (fold) => fold.open ?? fold.ariaExpanded === "true";

// An address may hold what was searched for, so only a number made from it is stored.
function placeKey() {
  let hash = 0;
  for (const each of location.pathname + location.search) hash = (hash * 31 + each.charCodeAt(0)) | 0;
  return `place ${hash}`;
}

// Back changes the address before the page goes.
let shownKey = placeKey();
for (const name of ["htmx:pushedIntoHistory", "htmx:replacedInHistory"]) {
  document.addEventListener(name, () => (shownKey = placeKey()));
}

function savePlace() {
  const tops = scrollers().map((each) => each.scrollTop);
  const open = folds().flatMap((fold, index) => (isOpen(fold) ? [index] : []));
  sessionStorage[shownKey] = JSON.stringify({ tops, open });
}

function restorePlace() {
  if (!sessionStorage[shownKey]) return;
  const { tops, open } = JSON.parse(sessionStorage[shownKey]);
  folds().forEach((fold, index) => {
    if (!open.includes(index) || isOpen(fold)) return;
    if (fold.matches("details")) fold.open = true;
    else fold.click();
  });
  scrollers().forEach((each, index) => (each.scrollTop = tops[index] ?? 0));
}

addEventListener("pagehide", savePlace);
document.addEventListener("htmx:beforeSwap", ({ detail }) => detail.boosted && savePlace());
document.addEventListener("click", ({ target }) => {
  if (target.closest(".back")) sessionStorage.isGoingBack = true;
});

const [arrival] = performance.getEntriesByType("navigation");
const isBackFromForm = byId("confirmation") && document.referrer === location.href;
if (arrival?.type !== "navigate" || sessionStorage.isGoingBack || isBackFromForm) {
  settled.then(restorePlace);
}
delete sessionStorage.isGoingBack;

// The turn in focus while that is in sight, and otherwise the first that is. None at the very top.
function turnBeingRead() {
  const panel = document.querySelector("#pane > .scroller");
  const top = Math.max(panel.getBoundingClientRect().top, 0);
  const inSight = [...panel.querySelectorAll("[data-seq], .is-focus")].filter((each) => {
    const box = each.getBoundingClientRect();
    return box.bottom > top + 48 && box.top < innerHeight;
  });
  if (inSight.some((each) => each.matches(".is-focus"))) return undefined;
  const isAtTheTop = !panel.scrollTop && !scrollY && !panel.querySelector(".pager");
  return isAtTheTop ? undefined : inSight[0]?.dataset.seq;
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  const seq = detail.elt.matches("[data-keeps-turn]") && turnBeingRead();
  if (!seq) return;
  const address = new URL(detail.path, location.href);
  for (const name of ["offset", "mark", "nth", "tool", "find"]) address.searchParams.delete(name);
  address.searchParams.set("turn", seq);
  detail.path = address.pathname + address.search;
});
