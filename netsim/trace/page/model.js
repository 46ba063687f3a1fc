// The trace, as diagram.go describes it, and what the reader has done with it.
// An item is a point or an arrow.

const $ = id => document.getElementById(id);
const {
  title, replay, events, rows, times,
  outcomes = [], lanes = [], kinds = [], points = [], arrows = [], bands = [], cycles = [], rules = [],
} = JSON.parse($("data").textContent);

const state = {
  hidden: new Set(), // kinds
  lit: null, // the items that are not faded, or null for all
  hovered: null,
  chosen: null,
};

// A node's lane is followed by those of the jobs on it. Its kin are those, and theirs is it.
let host;
lanes.forEach((lane, i) => {
  if (!lane.job) host = i;
  lane.points = [];
  lane.kin = lane.job ? [host] : [];
  if (lane.job) lanes[host].kin.push(i);
});
for (const p of points) p.place = lanes[p.lane].points.push(p) - 1;
for (const b of bands.concat(cycles)) b.point = points[b.point];
for (const a of arrows) {
  a.isArrow = true;
  a.tail = points[a.tail];
  a.head = points[a.head];
  for (const p of [a.tail, a.head]) if (p) p.arrow ??= a;
}

const causes = points.filter(p => p.bad);
const arrowOf = item => item.isArrow ? item : item.arrow;
const anchor = item => item.isArrow ? item.tail ?? item.head : item;
const runOf = item => anchor(item).run ?? 0;
const isHidden = item => state.hidden.has(arrowOf(item)?.kind);
const isFault = p => p.kind === "fault" || p.kind === "crash" || p.kind === "restart";
const downwards = items => items.sort((a, b) => anchor(a).row - anchor(b).row);

// together returns what shares an item's dot: a receive, and the send that follows it.
function together(item) {
  if (item.isArrow) return [item];
  const near = lanes[item.lane].points.slice(Math.max(0, item.place - 1), item.place + 2);
  return near.filter(p => p.row === item.row && !isHidden(p));
}

// otherEnd returns the other end of an item's message. For one that never
// arrived, that is its arrow.
function otherEnd(item) {
  if (item.isArrow) return item.head ?? item.tail;
  const a = item.arrow;
  return a && ((item === a.tail ? a.head : a.tail) ?? a);
}

// related returns what happened before an item in its run and what happened after it,
// in Lamport's sense. Points are in causal order, so one pass each way finds them.
function related(item) {
  const cause = p => p.kind === "recv" ? p.arrow.tail : undefined;
  const latest = item.isArrow ? item.tail : item;
  const earliest = item.isArrow ? (item.fate === "recv" ? item.head : null) : item;
  const lit = new Set(item.isArrow ? [item, item.tail, item.head] : [item, item.arrow]);
  const run = points.filter(p => runOf(p) === runOf(item));
  const include = (some, p) => [p.lane, ...lanes[p.lane].kin].forEach(lane => some.add(lane));

  const past = new Set([latest]), informed = new Set();
  for (const p of run.toReversed()) {
    if (!past.has(p) && !informed.has(p.lane)) continue;
    include(informed, p);
    lit.add(p);
    if (p.kind === "recv") lit.add(p.arrow);
    past.add(cause(p));
  }
  const future = new Set(), reached = new Set();
  for (const p of run) {
    if (p !== earliest && !reached.has(p.lane) && !future.has(cause(p))) continue;
    include(reached, p);
    future.add(p);
    lit.add(p);
  }
  for (const a of arrows) if (future.has(a.tail)) lit.add(a);
  return lit;
}
