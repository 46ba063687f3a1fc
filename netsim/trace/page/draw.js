// Drawing. The canvas is as large as the window, and each frame paints only what
// is in view.

const canvas = $("canvas");
const FADED = 0.12;
const CROWD = 400; // more arrows than this in view are drawn thin, and get no labels
const BLOCK = 3000; // and more than this merge into a block, which is drawn pale

let shown = []; // the items of the last frame
let pending = false;

const detail = () => Math.max(0.3, Math.min(1, scale.row / 14, scale.lane / 30)); // marks shrink with the grid

function redraw() {
  if (pending) return;
  pending = true;
  requestAnimationFrame(() => {
    pending = false;
    draw();
  });
}

// paintEach fades what is not lit, but never a failure or a fault.
function paintEach(g, items, paint) {
  for (const item of items) {
    g.globalAlpha = state.lit && !state.lit.has(item) && !item.bad && !isFault(item) ? FADED : 1;
    paint(item);
  }
  g.globalAlpha = 1;
}

const unrecorded = a => !a.tail || !a.fate;
const dashesOf = a => unrecorded(a) ? [1, 4] : a.copy ? [7, 4] : [];

function drawArrow(g, a, width) {
  const { x1, y1, x2, y2, loop } = course(a), colour = colourOf(a), size = detail();
  const angle = loop ? Math.atan2(a.head ? 0 : 8, -loop) : Math.atan2(y2 - y1, x2 - x1);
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

// drawLanes draws each node's line: solid while it runs, and otherwise dashed.
function drawLanes(g, { first, last, top, bottom }) {
  const foot = Math.min(bottom, rowY(rows) + 8);
  for (let i = first; i <= last; i++) {
    const x = laneX(i);
    g.setLineDash([3, 5]);
    stroke(g, theme.rule, 1.5, [x, top - top % 8, x, foot]);
    g.setLineDash([]);
    for (const life of lanes[i].lives ?? []) {
      const from = Math.max(top, life.top ? rowY(life.top) : 0), until = Math.min(foot, life.bottom < 0 ? foot : rowY(life.bottom));
      if (until > from) stroke(g, theme.lane, scale.lane < 12 ? 0.5 : scale.lane < 70 ? 1 : 2, [x, from, x, until]);
    }
  }
}

// extentOf returns the top and the bottom of a band.
function extentOf(b) {
  const from = rowY(b.point.row);
  return [from, Math.max(from + 3, rowY(b.bottom - 0.5))];
}

function drawBands(g, { first, last, top, bottom }) {
  for (const b of bands) {
    const [from, until] = extentOf(b);
    if (until < top || from > bottom) continue;
    for (const lane of b.lanes) {
      if (lane >= first && lane <= last) shade(g, b.point.fault, laneX(lane), scale.lane, Math.max(from, top - 2), Math.min(until, bottom + 2));
    }
  }
}

// drawCycles tints the steps that repeat. An arrow, which stays in view, leads from their end back to their start.
function drawCycles(g, { left, right, top, bottom }) {
  for (const b of cycles) {
    const [start, end] = extentOf(b), from = Math.max(start, top - 20), until = Math.min(end, bottom + 20), x = left + gutter + 6;
    if (until < from) continue;
    g.fillStyle = theme.bad + "12";
    g.fillRect(left, from, right - left, until - from);
    stroke(g, theme.bad, 2, [x + 18, until, x, until, x, from, x + 12, from]);
    drawHead(g, x + 20, from, 0, theme.bad, 1.2);
  }
}

// spacedRules returns the rules in view that have room for their text.
function spacedRules({ top, bottom }) {
  let taken = -Infinity;
  return rules.filter(r => {
    const y = rowY(r.row);
    if (y < taken + 16) return false;
    taken = y;
    return y > top && y < bottom + scale.row;
  });
}

// drawMargin draws the times and the rounds, which stay in view.
function drawMargin(g, frame) {
  const { left, top, bottom } = frame;
  g.fillStyle = theme.paper;
  g.fillRect(left, top, gutter, bottom - top);
  g.textAlign = "right";
  g.fillStyle = theme.muted;
  for (const r of spacedRules(frame)) g.fillText(r.text, left + gutter - 8, rowY(r.row), gutter - TIMES - 12);
  if (!times) return;
  const step = Math.ceil(18 / scale.row);
  const from = Math.max(0, Math.floor((top - rowY(0)) / scale.row / step) * step);
  for (let row = from; row < rows && rowY(row) < bottom; row += step) {
    if (times[row] && times[row] !== times[row - step]) g.fillText(times[row], left + TIMES - 8, rowY(row), TIMES - 12);
  }
}

// drawItems draws the messages and the everyday marks, and over them the faults
// and the outcome, which must stand out however many the others are.
function drawItems(g, frame, someArrows, somePoints) {
  const size = detail(), block = someArrows.length > BLOCK, marks = somePoints.filter(p => !p.arrow);
  const mark = p => drawMark(g, markOf(p), ...spot(p), colourOf(p), size);
  paintEach(g, someArrows, a => drawArrow(g, a, someArrows.length > CROWD || size < 0.6 ? 0.7 : 1.4));
  paintEach(g, (size > 0.3 ? somePoints : marks).filter(p => rank(p) > 1), mark);
  if (block) {
    g.fillStyle = theme.paper + "d0";
    g.fillRect(frame.left, frame.top, frame.right - frame.left, frame.bottom - frame.top);
    const drops = someArrows.filter(a => a.fate === "drop");
    if (drops.length <= CROWD) paintEach(g, drops, a => drawMark(g, "drop", ...spot(a), theme.fault, 1));
  }
  drawBands(g, frame);
  drawLabels(g, someArrows, marks);
  paintEach(g, marks.filter(p => rank(p) === 1), mark);
  paintEach(g, marks.filter(p => p.bad), mark);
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
  const frame = { first, last, left, top, right: left + width, bottom: top + height };
  const above = (top - rowY(0)) / scale.row - 5, below = above + height / scale.row + 10;
  const inFrame = (lane1, row1, lane2, row2) =>
    row2 >= above && row1 <= below && Math.max(lane1, lane2) >= first && Math.min(lane1, lane2) <= last;
  const someArrows = arrows.filter(a => inFrame(a.from, (a.tail ?? a.head).row, a.to, (a.head ?? a.tail).row) && !isHidden(a));
  const somePoints = points.filter(p => inFrame(p.lane, p.row, p.lane, p.row) && !isHidden(p));
  shown = somePoints.concat(someArrows);
  causeInView = causes.find(p => wellInView(p).every(Boolean));

  for (const r of spacedRules(frame)) stroke(g, theme.rule, 1, [left, rowY(r.row - 0.5), left + width, rowY(r.row - 0.5)]);
  drawCycles(g, frame);
  drawLanes(g, frame);
  drawItems(g, frame, someArrows, somePoints);
  for (const item of [state.chosen, state.hovered]) {
    if (!item) continue;
    if (arrowOf(item)) drawArrow(g, arrowOf(item), 3);
    if (!item.isArrow) disc(g, ...spot(item), 11, "transparent", colourOf(item));
  }
  drawMargin(g, frame);
  drawHeadings(g, frame);
}
