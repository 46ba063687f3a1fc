// An item's details: a tooltip for the one under the pointer, and a panel that
// stays, and can be copied from, for the chosen one.

function entry(item) {
  const block = element("div", "entry"), parts = describe(item);
  block.append(...["title", "body", "detail", "detail"].flatMap((name, i) => parts[i] ? element("div", name, parts[i]) : []));
  block.style.borderLeftColor = colourOf(item);
  block.ariaCurrent = item === state.chosen;
  return block;
}

// hover shows a tooltip near (x, y) of the window: that of an item and what shares
// its dot, or else that of the bands there, given by their points.
function hover(item, x, y, banded = []) {
  const tip = $("tip"), items = item ? together(item) : banded;
  if (item !== state.hovered) redraw();
  state.hovered = item;
  tip.hidden = items.length === 0 || item !== null && items.includes(state.chosen);
  view.style.cursor = item ? "pointer" : "";
  if (tip.hidden) return;
  tip.replaceChildren(...items.map(entry));
  Object.assign(tip.style, { left: 0, top: 0 });
  const near = (at, size, room) => Math.max(4, at + 16 + size < room ? at + 16 : at - 16 - size) + "px";
  Object.assign(tip.style, { left: near(x, tip.offsetWidth, innerWidth), top: near(y, tip.offsetHeight, innerHeight) });
}

function showDetails() {
  const item = state.chosen;
  $("details").hidden = !item;
  // The chosen item comes first, since a small panel has room for little else.
  $("entries").replaceChildren(...item ? [item, ...together(item).filter(other => other !== item)].map(entry) : []);
  $("entries").scrollTop = 0;
  $("spoken").textContent = item ? describe(item).filter(Boolean).join(". ") : "";
  $("other").hidden = !item || !otherEnd(item);
  placeDetails();
}

// placeDetails moves the panel to the corner that is furthest from the chosen item.
function placeDetails() {
  if (!state.chosen) return;
  const [x, y] = inView(spot(state.chosen));
  $("details").classList.toggle("high", y > view.clientHeight / 2 + 1);
  $("details").classList.toggle("left", x > view.clientWidth / 2 + 1);
}
