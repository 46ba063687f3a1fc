// Colours, and the shapes that the diagram and its legend are made of. Red is
// kept for the cause of a failure, and violet for faults.

const FONT = getComputedStyle(document.body).fontFamily;
let theme;

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const names = ["paper", "panel", "rule", "lane", "ink", "muted", "bad", "bad-fill", "fault", "fault-fill", "note", "note-fill", "other", "kinds"];
  theme = Object.fromEntries(names.map(name => [name, style.getPropertyValue("--" + name).trim()]));
  const palette = theme.kinds.split(" ");
  kinds.forEach((k, i) => k.colour = k.other ? theme.other : palette[i]);
}

function colourOf(item) {
  const a = arrowOf(item);
  if (a) return kinds[a.kind].colour;
  if (item.bad) return theme.bad;
  if (isFault(item)) return theme.fault;
  return item.kind === "note" ? theme.note : item.kind === "return" && item.text ? theme.muted : theme.ink;
}

// brush sizes a canvas for the screen's pixels, which clears it.
function brush(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const g = canvas.getContext("2d");
  g.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(g, { lineCap: "round", lineJoin: "round", textAlign: "center", textBaseline: "middle", font: `11.5px ${FONT}` });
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

function polygon(g, colour, ...corners) {
  g.beginPath();
  for (const [x, y] of corners) g.lineTo(x, y);
  g.fillStyle = colour;
  g.fill();
}

// markOf returns the kind of mark for a point.
const markOf = p => p.bad && p.kind === "return" ? "failure" : p.kind;

// drawMark draws the sign for a kind of point. Failures and faults never shrink.
function drawMark(g, kind, x, y, colour, size) {
  switch (kind) {
    case "send":
    case "recv":
      return disc(g, x, y, 3.2 * size, colour);
    case "discard":
      return disc(g, x, y, 3.8 * size, theme.paper, colour);
    case "drop":
      return cross(g, x, y, 4 * Math.max(size, 0.7), theme.fault, 2);
    case "crash":
      disc(g, x, y, 7.5, theme.fault);
      return cross(g, x, y, 3, theme.paper, 2);
    case "restart":
      disc(g, x, y, 7, theme.paper, theme.fault);
      return polygon(g, theme.fault, [x - 4, y - 2.5], [x + 4, y - 2.5], [x, y + 4.5]);
    case "fault":
      return polygon(g, theme.fault, [x, y - 7], [x + 7, y], [x, y + 7], [x - 7, y]);
    case "failure":
      disc(g, x, y, 8, colour);
      return stroke(g, theme.paper, 2, [x, y - 4, x, y + 0.5], [x, y + 3.9, x, y + 4]);
    case "wait":
      disc(g, x, y, 8, colour);
      return polygon(g, theme.paper, [x - 3.5, y - 4.5], [x + 3.5, y - 4.5], [x - 3.5, y + 4.5], [x + 3.5, y + 4.5]);
    case "cycle":
      disc(g, x, y, 8, colour);
      disc(g, x, y, 4, colour, theme.paper);
      return polygon(g, theme.paper, [x + 0.5, y - 1.5], [x + 7.5, y - 1.5], [x + 4, y + 3]);
    case "stop":
      return box(g, x - 5, y - 5, 10, 10, 1, colour, colour);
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
  polygon(g, colour, [x, y], [x - 9 * dx + 3.4 * dy, y - 9 * dy - 3.4 * dx], [x - 9 * dx - 3.4 * dy, y - 9 * dy + 3.4 * dx]);
}

// onNode reports whether a kind of fault strikes a node itself, and not its links.
const onNode = fault => fault === "pause" || fault === "down";

// bandWidth is that of a bar for a fault of the node, and of the whole lane for a fault of its links.
const bandWidth = (fault, lane) => onNode(fault) ? Math.min(lane / 2, 16) : lane;

// shade draws one lane's part of a band.
function shade(g, fault, x, lane, top, bottom) {
  const width = bandWidth(fault, lane);
  g.fillStyle = theme.fault + (fault === "pause" ? "70" : onNode(fault) ? "38" : "20");
  g.fillRect(x - width / 2, top, width, bottom - top);
  stroke(g, theme.fault, 1, [x - width / 2, top, x + width / 2, top], [x - width / 2, bottom, x + width / 2, bottom]);
}
