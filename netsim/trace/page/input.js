// The mouse and the keyboard.

const pointerOf = e => [e.clientX - view.getBoundingClientRect().left, e.clientY - view.getBoundingClientRect().top];

view.addEventListener("scroll", () => {
  hover(null);
  redraw();
});
view.addEventListener("pointermove", e => hover(itemAt(...pointerOf(e)), e.clientX, e.clientY, bandsAt(...pointerOf(e))));
view.addEventListener("mouseleave", () => hover(null));
view.addEventListener("click", e => {
  const item = itemAt(...pointerOf(e));
  choose(item === state.chosen && state.lit && !matches ? null : item);
});
view.addEventListener("wheel", e => {
  if (!e.ctrlKey && !e.metaKey) return;
  e.preventDefault();
  zoomBy(Math.exp(-Math.max(-40, Math.min(40, e.deltaY)) / 120), pointerOf(e));
}, { passive: false });

const zoomIn = () => zoomBy(1.4), zoomOut = () => zoomBy(1 / 1.4);
const follow = () => move(otherEnd);

$("in").onclick = zoomIn;
$("out").onclick = zoomOut;
$("fit").onclick = toggleFit;
$("other").onclick = follow;
$("close").onclick = () => {
  choose(null);
  view.focus();
};
$("search").oninput = search;
$("search").onkeydown = e => {
  if (e.key === "Enter" && matches) visit(matches, e.shiftKey ? -1 : 1);
};

const stepBy = next => () => move(item => next(anchor(item)));
const turnPage = direction => () => view.scrollBy(0, direction * (view.clientHeight - HEADING - ROW));

// These keys would otherwise scroll, and so are left alone in text that can.
const STEPS = {
  ArrowDown: stepBy(p => along(p.lane, p.place + 1, 1)),
  ArrowUp: stepBy(p => along(p.lane, p.place - 1, -1)),
  ArrowRight: stepBy(p => across(p, 1)),
  ArrowLeft: stepBy(p => across(p, -1)),
  Home: stepBy(p => along(p.lane, 0, 1)),
  End: stepBy(p => along(p.lane, lanes[p.lane].points.length - 1, -1)),
  PageDown: turnPage(1),
  PageUp: turnPage(-1),
};
// These would otherwise press a button, and so are left alone on one.
const PRESSES = { "Enter": follow, " ": turnPage(1) };
const ZOOMS = { "+": zoomIn, "=": zoomIn, "-": zoomOut, "0": toggleFit };

// actionOf returns what a key does to the diagram, if anything, given where the focus is.
function actionOf({ key, target }) {
  if (key === "Escape") return () => choose(null);
  if (target === $("search")) return key.startsWith("Page") && STEPS[key];
  if (key === "o") return follow;
  return ZOOMS[key] || !target.matches(".scrolls") && STEPS[key] || !target.matches("button, .scrolls") && PRESSES[key];
}

// A key that acts on the diagram gives it the focus, so that the next one does too.
addEventListener("keydown", e => {
  if (e.ctrlKey || e.metaKey || e.altKey) return;
  if (e.key === "/" && e.target !== $("search")) {
    e.preventDefault();
    return $("search").focus();
  }
  const act = actionOf(e);
  if (!act) return;
  e.preventDefault();
  view.focus();
  act();
});
