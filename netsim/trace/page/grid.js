// The grid: where lanes and rows lie, and zooming. Positions are in pixels of the
// whole diagram unless they say otherwise.

const view = $("view");

const HEADING = 34; // the strip with the nodes' names
const ROW = 22; // the height of a row before zooming
const MIN_LANE = 32; // before zooming
const MAX_EXTENT = 15e6; // browsers refuse an element much larger
const TIMES = times ? 76 : 0; // the strip with the times
const gutter = TIMES + (rules.length ? 72 : 0); // that, and the strip with the rounds

const scale = { row: ROW, lane: 200, left: 0 };
let zoom = 1, fitted = false;

const laneX = lane => Math.round(scale.left + (lane + 0.5) * scale.lane);
const rowY = row => HEADING + 4 + (row + 1) * scale.row;
const fitRow = () => Math.max(1, view.clientHeight - HEADING - 24) / (rows + 1);
const fitLane = () => Math.max(1, view.clientWidth - gutter - 24) / Math.max(1, lanes.length);

// course gives an arrow's ends. An end that was not recorded is put a row away
// from the other, and a message that did not arrive stops short of the lane. A
// message to the sender itself loops out sideways.
function course(a) {
  const x1 = laneX(a.from), y1 = rowY(a.tail ? a.tail.row : a.head.row - 1);
  const inward = a.from > 0 && a.from === lanes.length - 1 ? -1 : 1;
  const loop = a.from === a.to ? inward * Math.min(34, scale.lane * 0.45) : 0;
  let x2 = laneX(a.to);
  if (!a.head) x2 += loop / 2 - Math.sign(x2 - x1) * scale.lane * (a.fate ? 0.3 : 0.45);
  return { x1, y1, x2, y2: rowY(a.head ? a.head.row : a.tail.row + 1), loop };
}

// spot returns where to look for an item. For a dropped message, that is its cross.
function spot(item) {
  if (item.fate === "drop") {
    const { x2, y2 } = course(item);
    return [x2, y2];
  }
  return [laneX(anchor(item).lane), rowY(anchor(item).row)];
}

// reveal scrolls an item to the middle, in each direction in which it is not well in view.
function reveal(item) {
  const [x, y] = spot(item), { scrollLeft: left, scrollTop: top, clientWidth: width, clientHeight: height } = view;
  view.scrollTo(
    x < left + gutter + 12 || x > left + width - 12 ? x - (width + gutter) / 2 : left,
    y < top + HEADING + 12 || y > top + height - 16 ? y - height / 2 : top);
}

// rescale sets the grid, and keeps still what is under the pointer, given as
// [x, y] of the view. Without a pointer it keeps the chosen item in view.
function rescale(pointer) {
  const kept = !pointer && state.chosen;
  const [x, y] = pointer ?? (kept ? inView(spot(kept)) : [view.clientWidth / 2, 0]);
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
  if (kept) reveal(kept);
  labels.clear();
  hover(null);
  placeDetails();
  draw();
}

const inView = ([x, y]) => [x - view.scrollLeft, y - view.scrollTop];

function zoomBy(factor, pointer) {
  const least = Math.min(1, fitRow() / ROW, Math.sqrt(fitLane() / MIN_LANE));
  zoom = Math.max(least, Math.min(3, (fitted ? least : zoom) * factor));
  fitted = false;
  rescale(pointer);
}

function toggleFit() {
  fitted = !fitted;
  zoom = 1;
  rescale();
}
