// Labels: the text on arrows and beside marks, and the room that it takes.

// A reply leaves just under the arrow that it answers, so its label goes below it.
const arrivals = new Map(arrows.filter(a => a.head).map(a => [a.to + "," + a.head.row, a]));
for (const a of arrows) {
  const cause = arrivals.get(a.from + "," + a.tail?.row);
  a.lift = cause && Math.sign(cause.from - a.from) === Math.sign(a.to - a.from) ? -8.5 : 7;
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
  claim({ x, y, angle, width, boxed }, always) {
    const cells = [], dx = Math.cos(angle), dy = Math.sin(angle);
    for (let along = -width / 2 - 2; along <= width / 2 + 2; along += 4) {
      for (const across of boxed ? [-7, -2, 2, 7] : [-4, 0, 4]) {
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

// rank orders marks by their claim to a label: the cause of a failure, then
// faults and the rest of the outcome, then notes, and last timers and returns.
const rank = p => p.bad ? 0 : isFault(p) || p.kind === "wait" || p.kind === "stop" ? 1 : p.kind === "note" ? 2 : 3;
const MINOR = 3;

// placeBeside puts a mark's text beside its lane: outside the first and the last
// lane, where no arrows are, if there is room. Unless the mark is a minor one, its
// text may reach over other lanes, and move up or down to find room.
function placeBeside(g, p) {
  const whole = p.lines?.split("\n", 1)[0] || p.text || { crash: "crashed", restart: "restarted" }[p.kind];
  if (!whole) return null;
  const x = laneX(p.lane), y = rowY(p.row), minor = rank(p) === MINOR;
  const right = view.scrollWidth, bottom = view.scrollHeight;
  // Where the diagram scrolls sideways, a label must fit beside a mark in the middle of the view.
  const most = right > view.clientWidth ? (view.clientWidth - gutter) / 2 - 26 : p.bad ? 420 : 280;
  const needed = Math.min(most, g.measureText(whole).width);
  const room = side => {
    const toEdge = (side < 0 ? x - gutter : right - x) - 26;
    const outside = p.lane === (side < 0 ? 0 : lanes.length - 1);
    return Math.min(toEdge, most, minor && !outside ? scale.lane - 34 : Infinity);
  };
  const sides = (p.lane === 0 && lanes.length > 1 ? [-1, 1] : [1, -1]).sort((a, b) => Math.min(needed, room(b)) - Math.min(needed, room(a)));
  for (const shift of minor ? [0] : [0, 20, -20, 40, -40, 60, -60, 80, -80]) {
    if (y + shift < HEADING + 9 || y + shift > bottom - 9) continue;
    for (const side of sides) {
      const text = shorten(g, whole, room(side)), width = g.measureText(text).width + 10;
      if (!text || !minor && room(side) < Math.min(needed, room(sides[0])) / 2) continue;
      const label = { text, width, side, boxed: true, angle: 0, x: x + side * (14 + width / 2), y: y + shift };
      if (labels.claim(label)) return label;
    }
  }
  return null;
}

function drawLabel(g, item) {
  const label = labels.of(g, item);
  if (!label) return;
  const colour = colourOf(item);
  if (!item.isArrow && label.y !== rowY(item.row)) {
    stroke(g, colour, 1, [laneX(item.lane), rowY(item.row), label.x - label.side * label.width / 2, label.y]);
  }
  g.save();
  g.translate(label.x, label.y);
  g.rotate(label.angle);
  if (item.isArrow) {
    g.strokeStyle = theme.paper;
    g.lineWidth = 3.5;
    g.strokeText(label.text, 0, 0);
  } else {
    const tone = item.bad ? "bad" : isFault(item) ? "fault" : item.kind === "note" && "note";
    box(g, -label.width / 2, -8, label.width, 16, 4, tone ? theme[tone + "-fill"] : theme.panel, tone ? colour : theme.lane);
  }
  g.fillStyle = item.kind === "note" ? theme.ink : colour;
  g.fillText(label.text, 0, 0.5);
  g.restore();
}

// drawLabels labels what is in view, as far as the scale allows. On a squeezed
// grid, marks of one rank keep their labels only while they are few.
function drawLabels(g, someArrows, marks) {
  const roomy = scale.row >= 14 && scale.lane >= 70, ranks = [[], [], [], []];
  for (const p of marks) ranks[rank(p)].push(p);
  const labelled = ranks.flatMap((some, r) => {
    if (r === MINOR) return roomy ? some : [];
    return scale.row >= 14 || some.length <= 30 ? some : r === 0 ? some.slice(0, 30) : [];
  });
  // A cause has first claim on the room, even before it comes into view.
  for (const p of causes.slice(0, 30).concat(labelled)) labels.claim({ x: laneX(p.lane), y: rowY(p.row), angle: 0, width: 4 }, true);
  for (const p of causes.slice(0, 30).concat(labelled)) labels.of(g, p);
  if (roomy && someArrows.length <= CROWD) {
    for (const [x, y] of someArrows.filter(a => a.fate === "drop").map(spot)) labels.claim({ x, y, angle: 0, width: 8 }, true);
    paintEach(g, someArrows, a => drawLabel(g, a));
  }
  paintEach(g, labelled.toReversed(), p => drawLabel(g, p));
}
