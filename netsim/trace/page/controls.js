// Controls: zoom, the tooltip, causes and effects, search, and the legend.

const MIN_LANE = 32; // before zooming
const MAX_EXTENT = 15e6; // pixels: browsers refuse an element much larger

let zoom = 1, fitted = false, pending = false;

function redraw() {
  if (pending) return;
  pending = true;
  requestAnimationFrame(() => {
    pending = false;
    draw();
  });
}

const fitRow = () => Math.max(1, view.clientHeight - HEADING - 24) / (rows + 1);
const fitLane = () => Math.max(1, view.clientWidth - gutter - 24) / Math.max(1, lanes.length);

// rescale sets the grid, and keeps still what is under (x, y) of the view.
function rescale(x = view.clientWidth / 2, y = 0) {
  const lane = (view.scrollLeft + x - scale.left) / scale.lane, row = (view.scrollTop + y - rowY(0)) / scale.row;
  const atStart = y === 0 && { left: view.scrollLeft === 0, top: view.scrollTop === 0 };
  // A small run spreads out to fill the window, and a large one shrinks no further than to fit it.
  const grown = Math.max(1, zoom), roomyRow = Math.min(fitRow(), 2.5 * ROW), roomyLane = Math.min(fitLane(), 260);
  scale.row = Math.min(MAX_EXTENT / (rows + 1), fitted ? roomyRow : Math.max(ROW * zoom, roomyRow * grown));
  scale.lane = Math.min(MAX_EXTENT / lanes.length, fitted ? roomyLane : Math.max(MIN_LANE * zoom ** 2, roomyLane * grown));
  const width = lanes.length * scale.lane;
  scale.left = gutter + Math.max(12, (view.clientWidth - gutter - width) / 2);
  Object.assign($("extent").style, { width: Math.floor(scale.left + width) + "px", height: Math.floor(rowY(rows) + 16) + "px" });
  view.scrollTo(atStart.left ? 0 : scale.left + lane * scale.lane - x, atStart.top ? 0 : rowY(row) - y);
  labels.clear();
  hover(null);
  draw();
}

function zoomBy(factor, x, y) {
  const least = Math.min(1, fitRow() / ROW, Math.sqrt(fitLane() / MIN_LANE));
  zoom = Math.max(least, Math.min(3, (fitted ? least : zoom) * factor));
  fitted = false;
  rescale(x, y);
}

function toggleFit() {
  fitted = !fitted;
  zoom = 1;
  rescale();
}

// itemAt returns the point, or else the arrow, at (x, y) of the view.
function itemAt(x, y) {
  if (x < gutter || y < HEADING) return null;
  x += view.scrollLeft;
  y += view.scrollTop;
  let best = null, least = 8;
  for (const item of shown) {
    const d = distance(item, x, y) + (state.lit && !state.lit.has(item) ? 2 : 0);
    if (d < least) [best, least] = [item, d];
  }
  return best;
}

function distance(item, x, y) {
  const label = labels.placed.get(item);
  if (label) {
    const dx = x - label.x, dy = y - label.y, cos = Math.cos(label.angle), sin = Math.sin(label.angle);
    if (Math.abs(dx * cos + dy * sin) < label.width / 2 && Math.abs(dy * cos - dx * sin) < 6) return item.isArrow ? 1 : -8;
  }
  if (!item.isArrow) return Math.hypot(x - laneX(item.lane), y - rowY(item.row)) - 4;
  const { x1, y1, x2, y2, loop } = course(item), dx = x2 - x1, dy = y2 - y1, x0 = x1 + loop * 0.7;
  const t = Math.max(0, Math.min(1, ((x - x0) * dx + (y - y1) * dy) / (dx * dx + dy * dy)));
  return Math.hypot(x - x0 - t * dx, y - y1 - t * dy);
}

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// describe returns the title, body and detail of an item's tooltip.
function describe(item) {
  const node = lane => "node " + lanes[lane].node, at = p => p?.time ? " at " + p.time : "";
  const a = item.isArrow ? item : item.arrow;
  if (!a) {
    const what = { crash: "crashed", timer: "had a timer run out", note: "noted", return: item.bad ? "returned an error" : "returned" };
    return [`${node(item.lane)} ${what[item.kind]}${at(item)}`, item.text];
  }
  const fate = { recv: "received", discard: "discarded unread", drop: "dropped by the link" }[a.fate] ?? "no arrival recorded";
  return [
    `#${a.id} ${node(a.from)} → ${node(a.to)} on ${a.conn}`,
    a.text,
    `${a.tail ? "sent" + at(a.tail) : "no send recorded"}, ${a.copy ? "duplicate " : ""}${fate}${at(a.head)}`,
  ];
}

// hover shows the tooltip of an item near (x, y) of the window.
function hover(item, x, y) {
  const tip = $("tip");
  if (item !== state.hovered) redraw();
  state.hovered = item;
  tip.hidden = !item;
  view.style.cursor = item ? "pointer" : "";
  if (!item) return;
  const parts = describe(item);
  tip.replaceChildren(...["title", "body", "detail"].flatMap((name, i) => parts[i] ? element("div", name, parts[i]) : []));
  Object.assign(tip.style, { borderLeftColor: colourOf(item), left: 0, top: 0 });
  const near = (at, size, room) => Math.max(4, at + 16 + size < room ? at + 16 : at - 16 - size) + "px";
  Object.assign(tip.style, { left: near(x, tip.offsetWidth, innerWidth), top: near(y, tip.offsetHeight, innerHeight) });
}

// related returns what happened before an item and what happened after it, in
// Lamport's sense. Points are in causal order, so one pass each way finds them.
function related(item) {
  const cause = p => p.kind === "recv" ? p.arrow.tail : undefined;
  const latest = item.isArrow ? item.tail : item;
  const earliest = item.isArrow ? (item.fate === "recv" ? item.head : null) : item;
  const lit = new Set(item.isArrow ? [item, item.tail, item.head] : [item, item.arrow]);

  const past = new Set([latest]), informed = new Set();
  for (const p of points.toReversed()) {
    if (!past.has(p) && !informed.has(p.lane)) continue;
    informed.add(p.lane);
    lit.add(p);
    if (p.kind === "recv") lit.add(p.arrow);
    past.add(cause(p));
  }
  const future = new Set(), reached = new Set();
  for (const p of points) {
    if (p !== earliest && !reached.has(p.lane) && !future.has(cause(p))) continue;
    reached.add(p.lane);
    future.add(p);
    lit.add(p);
  }
  for (const a of arrows) if (future.has(a.tail)) lit.add(a);
  return lit;
}

function choose(item) {
  state.chosen = item;
  state.lit = item && related(item);
  $("search").value = $("found").textContent = "";
  redraw();
}

// visit scrolls to the item of a list that is step places from the chosen one.
function visit(list, step) {
  if (!list.length) return;
  const now = list.indexOf(state.chosen), i = now < 0 && step > 0 ? 0 : (Math.max(now, 0) + step + list.length) % list.length;
  const item = state.chosen = list[i], p = anchor(item);
  $("found").textContent = `${(i + 1).toLocaleString("en")} of ${list.length.toLocaleString("en")}`;
  view.scrollTo(laneX(p.lane) - view.clientWidth / 2, rowY(p.row) - view.clientHeight / 2);
  tipScroll = [view.scrollLeft, view.scrollTop].join();
  const frame = view.getBoundingClientRect();
  hover(item, frame.left + laneX(p.lane) - view.scrollLeft, frame.top + rowY(p.row) - view.scrollTop + scale.row);
  redraw();
}

let tipScroll; // where visit scrolled to: any other scroll hides the tooltip
const anchor = item => item.isArrow ? item.tail ?? item.head : item;
const downwards = list => list.sort((a, b) => anchor(a).row - anchor(b).row);

let matches = [];

function search() {
  const query = $("search").value.trim().toLowerCase(), id = /^#(\d+)$/.exec(query)?.[1];
  const wanted = item => id ? item.id === id : describe(item).join(" ").toLowerCase().includes(query);
  matches = query ? downwards(arrows.concat(points.filter(p => !p.arrow)).filter(item => !isHidden(item) && wanted(item))) : [];
  state.chosen = null;
  state.lit = query ? new Set(matches.flatMap(item => [item, item.tail, item.head])) : null;
  $("found").textContent = query ? "no match" : "";
  hover(null);
  visit(matches, 1);
  redraw();
}

function chip(name, count, title, paint, onclick) {
  const button = Object.assign(element("button", "chip", ""), { title, onclick }), icon = element("canvas", "", "");
  paint(brush(icon, 22, 16));
  button.append(icon, name, element("span", "count", count.toLocaleString("en")));
  return button;
}

function sample(g, colour, dashes) {
  g.setLineDash(dashes);
  stroke(g, colour, 2, [1, 8, 14, 8]);
  drawHead(g, 22, 8, 0, colour, 1.1);
}

function buildLegend() {
  $("kinds").replaceChildren(...kinds.flatMap((k, i) => {
    const button = chip(k.name, k.count, "Hide or show these messages", g => sample(g, k.colour, []), () => {
      if (!state.hidden.delete(i)) state.hidden.add(i);
      button.setAttribute("aria-pressed", !state.hidden.has(i));
      labels.clear();
      redraw();
    });
    button.setAttribute("aria-pressed", !state.hidden.has(i));
    return k.other || k.conn === kinds[i - 1]?.conn ? button : [element("span", "conn", k.conn + ":"), button];
  }));

  const mark = (kind, colour) => g => drawMark(g, kind, 13, 8, colour, 1);
  const ofKind = kind => points.filter(p => p.kind === kind);
  const marks = [
    ["dropped", arrows.filter(a => a.fate === "drop"), mark("drop")],
    ["duplicate", arrows.filter(a => a.copy), g => sample(g, theme.muted, [3, 4])],
    ["discarded", arrows.filter(a => a.fate === "discard"), mark("discard", theme.muted)],
    ["one end unrecorded", arrows.filter(unrecorded), g => sample(g, theme.muted, [0.1, 4])],
    ["timer", ofKind("timer"), mark("timer", theme.ink)],
    ["note", ofKind("note"), mark("note")],
    ["crash", ofKind("crash"), mark("crash")],
    ["error", ofKind("return").filter(p => p.bad), mark("return", theme.bad)],
    ["return", ofKind("return").filter(p => !p.bad), mark("return", theme.ink)],
  ];
  $("marks").replaceChildren(...marks.filter(([, list]) => list.length).map(([name, list, paint]) =>
    chip(name, list.length, "Go to the next; with Shift, the previous", paint, e => {
      if (state.lit) choose(null);
      visit(downwards(list), e.shiftKey ? -1 : 1);
    })));
}

const inView = e => [e.clientX - view.getBoundingClientRect().left, e.clientY - view.getBoundingClientRect().top];

view.addEventListener("scroll", () => {
  if (tipScroll !== [view.scrollLeft, view.scrollTop].join()) hover(null);
  redraw();
});
view.addEventListener("pointermove", e => hover(itemAt(...inView(e)), e.clientX, e.clientY));
view.addEventListener("mouseleave", () => hover(null));
view.addEventListener("click", e => {
  const item = itemAt(...inView(e));
  choose(item === state.chosen && state.lit && !$("search").value ? null : item);
  hover(item, e.clientX, e.clientY); // a touch screen has no other way to hover
});
view.addEventListener("wheel", e => {
  if (!e.ctrlKey && !e.metaKey) return;
  e.preventDefault();
  zoomBy(Math.exp(-Math.max(-40, Math.min(40, e.deltaY)) / 120), ...inView(e));
}, { passive: false });
$("in").onclick = () => zoomBy(1.4);
$("out").onclick = () => zoomBy(1 / 1.4);
$("fit").onclick = toggleFit;
$("search").oninput = search;
$("search").onkeydown = e => {
  if (e.key === "Enter") visit(matches, e.shiftKey ? -1 : 1);
};
addEventListener("keydown", e => {
  if (e.key === "Escape") {
    matches = [];
    choose(null);
    hover(null);
  }
  if (e.target === $("search") || e.ctrlKey || e.metaKey || e.altKey) return;
  const button = $({ "+": "in", "=": "in", "-": "out", "0": "fit" }[e.key]);
  button?.click();
});

function restyle() {
  readTheme();
  buildLegend();
  rescale();
}

const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
$("summary").textContent = [
  plural(lanes.length, "node"),
  plural(kinds.reduce((sum, k) => sum + k.count, 0), "message"),
  plural(events, "event"),
].join(" · ");
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle);
restyle();
new ResizeObserver(() => rescale()).observe(view);
view.focus();
