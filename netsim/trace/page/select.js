// Choosing an item: by its place, from a list, or by a step from the chosen one.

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

// bandsAt returns the points of the faults and the cycle whose bands cover (x, y) of the view.
function bandsAt(x, y) {
  if (x < gutter || y < HEADING) return [];
  x += view.scrollLeft;
  y += view.scrollTop;
  const across = b => !b.lanes || b.lanes.some(lane => Math.abs(x - laneX(lane)) <= bandWidth(b.point.fault, scale.lane) / 2);
  const down = ([from, until]) => from <= y && y <= until;
  return bands.concat(cycles).filter(b => down(extentOf(b)) && across(b)).map(b => b.point);
}

function distance(item, x, y) {
  const label = labels.placed.get(item);
  if (label) {
    const dx = x - label.x, dy = y - label.y, cos = Math.cos(label.angle), sin = Math.sin(label.angle);
    if (Math.abs(dx * cos + dy * sin) < label.width / 2 && Math.abs(dy * cos - dx * sin) < 6) return item.isArrow ? 1 : -8;
  }
  if (!item.isArrow) return Math.hypot(x - laneX(item.lane), y - rowY(item.row)) - (rank(item) < 2 ? 10 : 4);
  const { x1, y1, x2, y2, loop } = course(item), dx = x2 - x1, dy = y2 - y1, x0 = x1 + loop * 0.7;
  const t = Math.max(0, Math.min(1, ((x - x0) * dx + (y - y1) * dy) / (dx * dx + dy * dy)));
  return Math.hypot(x - x0 - t * dx, y - y1 - t * dy);
}

// show makes an item, or null, the chosen one, and leaves the fading as it is.
function show(item) {
  state.chosen = item;
  if (item) reveal(item);
  hover(null);
  showDetails();
  redraw();
}

// choose ends any search, and fades all but an item's causes and effects.
function choose(item) {
  endSearch();
  state.lit = item && related(item);
  show(item);
}

// visit shows the item of a list that is step places from the chosen one. It
// passes over hidden ones, and says how many they are.
function visit(all, step) {
  const list = all.filter(item => !isHidden(item)), hidden = all.length - list.length;
  const now = list.indexOf(state.chosen);
  const i = now < 0 ? (step < 0 ? list.length - 1 : 0) : (now + step + list.length) % list.length;
  $("found").textContent = list.length ? `${count(i + 1)} of ${count(list.length)}${hidden ? `, and ${count(hidden)} hidden` : ""}`
    : hidden ? `${plural(hidden, "match", "matches")} hidden` : "no match";
  show(list[i] ?? null);
}

// along returns the first point of a lane that is not hidden, from a place on, going by step.
function along(lane, place, step) {
  const all = lanes[lane].points;
  while (all[place] && isHidden(all[place])) place += step;
  return all[place];
}

const nearest = (some, row) => some.reduce((best, p) => !best || Math.abs(p.row - row) < Math.abs(best.row - row) ? p : best, undefined);

// across returns the point nearest to p's row on the next lane, going by step, that has any.
function across(p, step) {
  for (let lane = p.lane + step; lanes[lane]; lane += step) {
    const found = nearest(lanes[lane].points.filter(q => !isHidden(q)), p.row);
    if (found) return found;
  }
}

// firstInView returns the point at which the keyboard starts.
function firstInView() {
  const some = shown.filter(item => !item.isArrow && rowY(item.row) > view.scrollTop + HEADING);
  return nearest(some.length ? some : points.filter(p => !isHidden(p)), 0);
}

// move chooses what next gives for the chosen item, if it gives anything.
function move(next) {
  const item = state.chosen ? next(state.chosen) : firstInView();
  if (item) choose(item);
}
