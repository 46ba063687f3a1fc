// An item's details: a tooltip for the one under the pointer, and a panel that
// stays, and can be copied from, for the chosen one.

// entries returns an element for the item, and for what shares its dot.
function entries(item) {
  return together(item).map(one => {
    const entry = element("div", "entry"), parts = describe(one);
    entry.append(...["title", "body", "detail"].flatMap((name, i) => parts[i] ? element("div", name, parts[i]) : []));
    entry.style.borderLeftColor = colourOf(one);
    entry.ariaCurrent = one === state.chosen;
    return entry;
  });
}

// hover shows the tooltip of an item near (x, y) of the window.
function hover(item, x, y) {
  const tip = $("tip");
  if (item !== state.hovered) redraw();
  state.hovered = item;
  tip.hidden = !item || together(item).includes(state.chosen);
  view.style.cursor = item ? "pointer" : "";
  if (tip.hidden) return;
  tip.replaceChildren(...entries(item));
  Object.assign(tip.style, { left: 0, top: 0 });
  const near = (at, size, room) => Math.max(4, at + 16 + size < room ? at + 16 : at - 16 - size) + "px";
  Object.assign(tip.style, { left: near(x, tip.offsetWidth, innerWidth), top: near(y, tip.offsetHeight, innerHeight) });
}

function showDetails() {
  const item = state.chosen;
  $("details").hidden = !item;
  $("entries").replaceChildren(...item ? entries(item) : []);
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
