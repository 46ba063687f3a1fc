// Drawing. The canvas is as large as the window, and each frame paints only what
// is in view. Positions are in pixels of the whole diagram unless they say otherwise.

const $ = id => document.getElementById(id);
const { events, rows, times, lanes = [], kinds = [], points = [], arrows = [] } = JSON.parse($("data").textContent);
const view = $("view"), canvas = $("canvas");

const HEADING = 34; // the strip with the nodes' names
const ROW = 22; // the height of a row before zooming
const FADED = 0.12;
const FONT = getComputedStyle(document.body).fontFamily;
const gutter = times ? 76 : 0; // the strip with the times

const scale = { row: ROW, lane: 200, left: 0 };
const state = {
  hidden: new Set(), // kinds
  lit: null, // the points and arrows that are not faded, or null for all
  hovered: null,
  chosen: null,
};
let theme, shown = []; // shown: the points and arrows of the last frame

for (const a of arrows) {
  a.isArrow = true;
  a.tail = points[a.tail];
  a.head = points[a.head];
  for (const p of [a.tail, a.head]) if (p) p.arrow ??= a;
}

// A reply leaves just under the arrow that it answers, so its label goes below it.
const arrivals = new Map(arrows.filter(a => a.head).map(a => [a.to + "," + a.head.row, a]));
for (const a of arrows) {
  const cause = arrivals.get(a.from + "," + a.tail?.row);
  a.lift = cause && Math.sign(cause.from - a.from) === Math.sign(a.to - a.from) ? -8.5 : 7;
}

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const names = ["paper", "panel", "rule", "lane", "ink", "muted", "bad", "bad-fill", "note", "note-fill", "other", "kinds"];
  theme = Object.fromEntries(names.map(name => [name, style.getPropertyValue("--" + name).trim()]));
  const palette = theme.kinds.split(" ");
  kinds.forEach((k, i) => k.colour = k.other ? theme.other : palette[i]);
}

const laneX = lane => Math.round(scale.left + (lane + 0.5) * scale.lane);
const rowY = row => HEADING + 4 + (row + 1) * scale.row;
const detail = () => Math.max(0.3, Math.min(1, scale.row / 14, scale.lane / 30)); // marks shrink with the grid
const isHidden = item => state.hidden.has((item.isArrow ? item : item.arrow)?.kind);

function colourOf(item) {
  const a = item.isArrow ? item : item.arrow;
  if (a) return kinds[a.kind].colour;
  return item.bad ? theme.bad : item.kind === "note" ? theme.note : theme.ink;
}

// course gives an arrow's ends. An end that was not recorded is put a row away
// from the other, and a dropped message stops between two lanes. A message to
// the sender itself loops out sideways.
function course(a) {
  const x1 = laneX(a.from), y1 = rowY(a.tail ? a.tail.row : a.head.row - 1);
  let x2 = laneX(a.to), y2 = rowY(a.head ? a.head.row : a.tail.row + 1);
  if (a.fate === "drop") x2 -= Math.sign(x2 - x1) * scale.lane * 0.3;
  const inward = a.from > 0 && a.from === lanes.length - 1 ? -1 : 1;
  const loop = a.from === a.to ? inward * Math.min(34, scale.lane * 0.45) : 0;
  return { x1, y1, x2, y2, loop };
}

function stroke(g, colour, width, ...lines) {
  g.beginPath();
  for (const [x, y, ...rest] of lines) {
    g.moveTo(x, y);
    for (let i = 0; i < rest.length; i += 2) g.lineTo(rest[i], rest[i + 1]);
  }
  g.strokeStyle = colour;
  g.lineWidth = width;
  g.stroke();
}

function disc(g, x, y, r, fill, edge) {
  g.beginPath();
  g.arc(x, y, r, 0, 2 * Math.PI);
  g.fillStyle = fill;
  g.fill();
  if (!edge) return;
  g.strokeStyle = edge;
  g.lineWidth = 1.5;
  g.stroke();
}

function box(g, x, y, w, h, radius, fill, edge) {
  g.beginPath();
  g.roundRect(x, y, w, h, radius);
  g.fillStyle = fill;
  g.fill();
  g.strokeStyle = edge;
  g.lineWidth = 1;
  g.stroke();
}

const cross = (g, x, y, r, colour, width) => stroke(g, colour, width, [x - r, y - r, x + r, y + r], [x - r, y + r, x + r, y - r]);

// drawMark draws the sign for a kind of event, here and in the legend.
function drawMark(g, kind, x, y, colour, size) {
  switch (kind) {
    case "send":
    case "recv":
      return disc(g, x, y, 3.2 * size, colour);
    case "discard":
      return disc(g, x, y, 3.8 * size, theme.paper, colour);
    case "drop":
      return cross(g, x, y, 4 * Math.max(size, 0.7), theme.bad, 2);
    case "crash":
      disc(g, x, y, 7.5, theme.bad);
      return cross(g, x, y, 3, theme.paper, 2);
    case "timer":
      disc(g, x, y, 6 * size, theme.paper, colour);
      return stroke(g, colour, 1.3, [x, y - 3.5 * size, x, y, x + 2.8 * size, y + size]);
    case "note":
      return box(g, x - 4.5 * size, y - 4.5 * size, 9 * size, 9 * size, 2, theme["note-fill"], theme.note);
    case "return":
      return stroke(g, colour, 3 * Math.max(size, 0.6), [x - 7 * size, y, x + 7 * size, y]);
  }
}

function drawHead(g, x, y, angle, colour, size) {
  const dx = Math.cos(angle) * size, dy = Math.sin(angle) * size;
  g.beginPath();
  g.moveTo(x, y);
  g.lineTo(x - 9 * dx + 3.4 * dy, y - 9 * dy - 3.4 * dx);
  g.lineTo(x - 9 * dx - 3.4 * dy, y - 9 * dy + 3.4 * dx);
  g.fillStyle = colour;
  g.fill();
}

const unrecorded = a => !a.tail || !a.fate;
const dashesOf = a => unrecorded(a) ? [1, 4] : a.copy ? [7, 4] : [];

function drawArrow(g, a, width) {
  const { x1, y1, x2, y2, loop } = course(a), colour = colourOf(a), size = detail();
  const angle = loop ? Math.atan2(0, -loop) : Math.atan2(y2 - y1, x2 - x1);
  const back = (by) => [x2 - by * size * Math.cos(angle), y2 - by * size * Math.sin(angle)];
  const [endX, endY] = back(a.fate === "drop" ? 0 : 9);
  g.beginPath();
  g.moveTo(x1, y1);
  if (loop) g.bezierCurveTo(x1 + loop, y1, x1 + loop, y2, endX, endY);
  else g.lineTo(endX, endY);
  g.strokeStyle = colour;
  g.lineWidth = width;
  g.setLineDash(dashesOf(a));
  g.stroke();
  g.setLineDash([]);
  if (a.fate === "drop") drawMark(g, "drop", x2, y2, colour, size);
  else if (size > 0.3) drawHead(g, ...back(4), angle, colour, size);
}

function shorten(g, text, width) {
  if (g.measureText(text).width <= width) return text;
  const letters = [...text].slice(0, Math.max(0, width / 4));
  while (letters.length && g.measureText(letters.join("") + "…").width > width) letters.pop();
  return letters.length > 2 ? letters.join("") + "…" : "";
}

// Labels are placed when they first come into view, and then stay put until the
// scale changes. One that finds no free room is left to the tooltip.
const labels = {
  placed: new Map(),
  taken: new Set(), // cells of 6 by 6 pixels
  clear() {
    this.placed.clear();
    this.taken.clear();
  },
  // claim takes the room for a label with this centre, unless it is in use.
  claim({ x, y, angle, width }, always) {
    const cells = [], dx = Math.cos(angle), dy = Math.sin(angle);
    for (let along = -width / 2 - 2; along <= width / 2 + 2; along += 4) {
      for (const across of [-4, 0, 4]) {
        const cell = Math.floor((x + along * dx - across * dy) / 6) + "," + Math.floor((y + along * dy + across * dx) / 6);
        if (!always && this.taken.has(cell)) return false;
        cells.push(cell);
      }
    }
    for (const cell of cells) this.taken.add(cell);
    return true;
  },
  of(g, item) {
    if (!this.placed.has(item)) this.placed.set(item, item.isArrow ? placeOnArrow(g, item) : placeBeside(g, item));
    return this.placed.get(item);
  },
};

// placeOnArrow tries each gap between lanes that the arrow crosses, from the
// sender's on: first with the body, then with just the kind.
function placeOnArrow(g, a) {
  const { x1, y1, x2, y2, loop } = course(a);
  const gaps = Math.abs(x2 - x1) / scale.lane, length = Math.hypot(x2 - x1, y2 - y1);
  const room = loop ? scale.lane - Math.abs(loop) - 14 : Math.min(220, length / Math.max(gaps, 1) - 30);
  for (const text of [shorten(g, a.text, room), shorten(g, kinds[a.kind].name, room)]) {
    if (!text) continue;
    const width = g.measureText(text).width;
    if (loop) {
      const label = { text, width, angle: 0, x: x1 + loop + Math.sign(loop) * width / 2, y: (y1 + y2) / 2 };
      if (labels.claim(label)) return label;
      continue;
    }
    const angle = Math.atan((y2 - y1) / (x2 - x1)), share = 1 / Math.max(gaps, 1);
    const slack = (share - (width + 30) / length) / 2;
    for (let gap = 0; gap < Math.min(gaps, 4); gap++) {
      for (const shift of [0, -0.5, 0.5, -1, 1]) {
        const t = (gap + 0.5) * share + shift * slack;
        if (t + width / 2 / length > 1) continue;
        const label = { text, width, angle, x: x1 + t * (x2 - x1) + a.lift * Math.sin(angle), y: y1 + t * (y2 - y1) - a.lift * Math.cos(angle) };
        if (labels.claim(label)) return label;
      }
    }
  }
  return null;
}

// placeBeside puts the text of a note, timer, crash or error beside its lane:
// outside the first and the last lane, where no arrows are, if there is room.
function placeBeside(g, p) {
  const whole = p.kind === "crash" ? "crashed" : p.text;
  if (!whole) return null;
  const x = laneX(p.lane), outer = scale.left + scale.lane / 2 - gutter - 24, inner = scale.lane - 34;
  const first = p.lane === 0 && lanes.length > 1, last = p.lane === lanes.length - 1;
  const outside = (first || last) && outer >= Math.min(inner, g.measureText(whole).width);
  const side = (outside ? first : last && lanes.length > 1) ? -1 : 1;
  const text = shorten(g, whole, outside ? outer : inner);
  if (!text) return null;
  const width = g.measureText(text).width + 10;
  const label = { text, width, angle: 0, x: x + side * (12 + width / 2), y: rowY(p.row) };
  labels.claim(label, true);
  return label;
}

function drawLabel(g, item) {
  const label = labels.of(g, item);
  if (!label) return;
  g.save();
  g.translate(label.x, label.y);
  g.rotate(label.angle);
  const colour = colourOf(item);
  if (item.isArrow) {
    g.strokeStyle = theme.paper;
    g.lineWidth = 3.5;
    g.strokeText(label.text, 0, 0);
  } else {
    const [fill, edge] = item.kind === "note" ? [theme["note-fill"], theme.note]
      : item.bad ? [theme["bad-fill"], theme.bad] : [theme.panel, theme.lane];
    box(g, -label.width / 2, -8, label.width, 16, 4, fill, edge);
  }
  g.fillStyle = item.kind === "note" ? theme.ink : colour;
  g.fillText(label.text, 0, 0.5);
  g.restore();
}

// drawLanes draws each node's line: solid while it runs, dashed after it has
// returned or crashed, and for a node on another host.
function drawLanes(g, first, last, top, bottom) {
  for (let i = first; i <= last; i++) {
    const x = laneX(i), end = points[lanes[i].end], foot = Math.min(bottom, rowY(rows) + 8);
    const until = Math.min(foot, lanes[i].unseen ? 0 : end ? rowY(end.row) : foot);
    if (until > top) stroke(g, theme.lane, scale.lane < 12 ? 0.5 : scale.lane < 70 ? 1 : 2, [x, top, x, until]);
    g.setLineDash([3, 5]);
    stroke(g, theme.rule, 1.5, [x, Math.max(until, top - top % 8), x, foot]);
    g.setLineDash([]);
  }
}

// drawEdges draws the times and the nodes' names, which stay in view.
function drawEdges(g, first, last, left, top, width, height) {
  g.fillStyle = theme.paper;
  g.fillRect(left, top, gutter, height);
  if (times) {
    g.textAlign = "right";
    g.fillStyle = theme.muted;
    const step = Math.ceil(18 / scale.row);
    const from = Math.max(0, Math.floor((top - rowY(0)) / scale.row / step) * step);
    for (let row = from; row < rows && rowY(row) < top + height; row += step) {
      if (times[row] !== times[row - step]) g.fillText(times[row], left + gutter - 8, rowY(row), gutter - 12);
    }
  }
  g.fillStyle = theme.paper;
  g.fillRect(left, top, width, HEADING);
  g.textAlign = "center";
  g.font = `600 12px ${FONT}`;
  const digits = g.measureText(String(lanes.at(-1).node)).width;
  const prefix = scale.lane > digits + 58 ? "node " : "", step = Math.ceil((digits + 16) / scale.lane);
  for (let i = first - first % step; i <= last; i += step) {
    if (laneX(i) < left + gutter) continue;
    const name = prefix + lanes[i].node, w = g.measureText(name).width + (prefix ? 20 : 12);
    const crashed = points[lanes[i].end]?.kind === "crash";
    box(g, laneX(i) - w / 2, top + HEADING - 24, w, 23, 6, crashed ? theme["bad-fill"] : theme.panel, crashed ? theme.bad : theme.lane);
    g.fillStyle = crashed ? theme.bad : lanes[i].unseen ? theme.muted : theme.ink;
    g.fillText(name, laneX(i), top + HEADING - 12);
  }
}

// brush sizes a canvas for the screen's pixels, which clears it.
function brush(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const g = canvas.getContext("2d");
  g.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(g, { lineCap: "round", lineJoin: "round", textAlign: "center", textBaseline: "middle", font: `11.5px ${FONT}` });
}

function draw() {
  const { scrollLeft: left, scrollTop: top, clientWidth: width, clientHeight: height } = view;
  Object.assign(canvas.style, { width: width + "px", height: height + "px" });
  const g = brush(canvas, width, height);
  if (!points.length) {
    g.fillStyle = theme.muted;
    g.fillText("No events were recorded. Pass the Recorder's Option to the run.", width / 2, 60);
    return;
  }
  g.translate(-left, -top);
  const first = Math.max(0, Math.floor((left - scale.left) / scale.lane) - 1);
  const last = Math.min(lanes.length - 1, Math.ceil((left + width - scale.left) / scale.lane));
  const above = (top - rowY(0)) / scale.row - 2, below = above + height / scale.row + 4;
  const inView = (lane1, row1, lane2, row2) =>
    row2 >= above && row1 <= below && Math.max(lane1, lane2) >= first && Math.min(lane1, lane2) <= last;
  const someArrows = arrows.filter(a => inView(a.from, (a.tail ?? a.head).row, a.to, (a.head ?? a.tail).row) && !isHidden(a));
  const somePoints = points.filter(p => inView(p.lane, p.row, p.lane, p.row) && !isHidden(p));
  shown = somePoints.concat(someArrows);

  const each = (items, paint) => {
    for (const item of items) {
      g.globalAlpha = state.lit && !state.lit.has(item) ? FADED : 1;
      paint(item);
    }
    g.globalAlpha = 1;
  };
  const crowded = someArrows.length > 400, size = detail();
  drawLanes(g, first, last, top, top + height);
  each(someArrows, a => drawArrow(g, a, crowded || size < 0.6 ? 0.7 : 1.4));
  each(somePoints.filter(p => size > 0.3 || !p.arrow), p => drawMark(g, p.kind, laneX(p.lane), rowY(p.row), colourOf(p), size));
  if (scale.row >= 14 && scale.lane >= 70) {
    const marks = somePoints.filter(p => !p.arrow);
    // Marks, and the crosses of drops, have first claim on the room.
    for (const p of marks) labels.of(g, p);
    for (const { x2, y2 } of someArrows.filter(a => a.fate === "drop").map(course)) labels.claim({ x: x2, y: y2, angle: 0, width: 8 }, true);
    if (!crowded) each(someArrows, a => drawLabel(g, a));
    each(marks, p => drawLabel(g, p));
  }
  for (const item of [state.chosen, state.hovered]) {
    if (!item) continue;
    const a = item.isArrow ? item : item.arrow;
    if (a) drawArrow(g, a, 3);
    if (!item.isArrow) disc(g, laneX(item.lane), rowY(item.row), 10, "transparent", colourOf(item));
  }
  drawEdges(g, first, last, left, top, width, height);
}
