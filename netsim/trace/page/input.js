// The mouse and the keyboard.

const pointerOf = e => [e.clientX - view.getBoundingClientRect().left, e.clientY - view.getBoundingClientRect().top];

view.addEventListener("scroll", () => {
  hover(null);
  redraw();
});
view.addEventListener("pointermove", e => hover(itemAt(...pointerOf(e)), e.clientX, e.clientY));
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

const zoomIn = () => zoomBy(1.4), zoomOut = () => zoomBy(1 / 1.4), follow = () => move(otherEnd);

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

// These keys would otherwise scroll, and so are left alone in text that can.
const STEPS = {
  ArrowDown: stepBy(p => along(p.lane, p.place + 1, 1)),
  ArrowUp: stepBy(p => along(p.lane, p.place - 1, -1)),
  ArrowRight: stepBy(p => across(p, 1)),
  ArrowLeft: stepBy(p => across(p, -1)),
  Home: stepBy(p => along(p.lane, 0, 1)),
  End: stepBy(p => along(p.lane, lanes[p.lane].points.length - 1, -1)),
};
const KEYS = { "o": follow, "+": zoomIn, "=": zoomIn, "-": zoomOut, "0": toggleFit, "/": () => $("search").focus() };

addEventListener("keydown", e => {
  if (e.key === "Escape") {
    if ($("details").contains(e.target)) view.focus();
    return choose(null);
  }
  if (e.target === $("search") || e.ctrlKey || e.metaKey || e.altKey) return;
  const act = e.key === "Enter" && e.target === view ? follow : KEYS[e.key] ?? (!e.target.matches(".scrolls") && STEPS[e.key]);
  if (!act) return;
  e.preventDefault();
  act();
});
