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
let zoom = 1;
let fitted = null; // while the whole run is shown: the place to go back to
let causeInView; // in the last frame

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

const inView = ([x, y]) => [x - view.scrollLeft, y - view.scrollTop];

// wellInView returns whether an item is, from side to side and from top to bottom.
function wellInView(item) {
  const [x, y] = inView(spot(item));
  return [x >= gutter + 12 && x <= view.clientWidth - 12, y >= HEADING + 12 && y <= view.clientHeight - 16];
}

// reveal scrolls an item to the middle, in each direction in which it is not well in view.
function reveal(item) {
  const [x, y] = spot(item), [across, down] = wellInView(item);
  view.scrollTo(across ? view.scrollLeft : x - (view.clientWidth + gutter) / 2, down ? view.scrollTop : y - view.clientHeight / 2);
}

// A place is a lane and a row, and the [x, y] of the view at which they are to stay.
const placeAt = ([x, y]) => ({ x, y, lane: (view.scrollLeft + x - scale.left) / scale.lane, row: (view.scrollTop + y - rowY(0)) / scale.row });

// readersPlace is at the chosen item, or else at the cause of a failure if that is in
// view. Otherwise it is the middle of the view, or the start if the view is there.
function readersPlace() {
  const item = state.chosen ?? causeInView;
  if (item) return { ...placeAt(inView(spot(item))), item };
  return { ...placeAt([view.clientWidth / 2, view.clientHeight / 2]), atLeft: view.scrollLeft === 0, atTop: view.scrollTop === 0 };
}

// rescale sets the grid, and keeps a place still.
function rescale(place = readersPlace()) {
  // A small run spreads out to fill the window, and a large one shrinks no further than to fit it.
  const grown = Math.max(1, zoom), roomyRow = Math.min(fitRow(), 2.5 * ROW), roomyLane = Math.min(fitLane(), 260);
  scale.row = Math.min(MAX_EXTENT / (rows + 1), fitted ? roomyRow : Math.max(ROW * zoom, roomyRow * grown));
  scale.lane = Math.min(MAX_EXTENT / lanes.length, fitted ? roomyLane : Math.max(MIN_LANE * zoom ** 2, roomyLane * grown));
  const width = lanes.length * scale.lane;
  scale.left = gutter + Math.max(12, (view.clientWidth - gutter - width) / 2);
  Object.assign($("extent").style, { width: Math.floor(scale.left + width) + "px", height: Math.floor(rowY(rows) + 16) + "px" });
  view.scrollTo(place.atLeft ? 0 : scale.left + place.lane * scale.lane - place.x, place.atTop ? 0 : rowY(place.row) - place.y);
  if (place.item) reveal(place.item);
  labels.clear();
  hover(null);
  placeDetails();
  draw();
}

// unfit returns the place at which to go on: the chosen item, or where the reader was before Fit.
function unfit() {
  const place = fitted && !state.chosen ? fitted : readersPlace();
  fitted = null;
  return place;
}

// zoomBy keeps still what is under the pointer, if that is given as [x, y] of the view.
function zoomBy(factor, pointer) {
  const least = Math.min(1, fitRow() / ROW, Math.sqrt(fitLane() / MIN_LANE));
  zoom = Math.max(least, Math.min(3, (fitted ? least : zoom) * factor));
  const place = unfit();
  rescale(pointer ? placeAt(pointer) : place);
}

function toggleFit() {
  zoom = 1;
  if (fitted) return rescale(unfit());
  fitted = readersPlace();
  rescale(fitted);
}
