// Search. It reads an item's details, the legend's words for it, and its lines as text.go
// writes them, so that a line pasted from a transcript finds its event.

let matches = null; // hidden ones too; null when there is no search

const plain = text => text.toLowerCase().replace(/\s+/g, " ").trim();

// transcribe returns an event's line, both with and without the node's name.
function transcribe(lane, time, kind, rest) {
  const names = lanes[lane].name ? [who(lane), numbered(lane)] : [numbered(lane)];
  return names.map(name => plain(`${time ?? ""} ${name} ${kind} ${rest ?? ""}`)).join("\n");
}

function messageLine(a, kind, time, round) {
  const arrival = kind === "recv" || kind === "discard";
  const route = arrival ? "from " + numberOf(a.from) : "to " + numberOf(a.to);
  return transcribe(arrival ? a.to : a.from, time, kind, `#${a.id} ${route} ${a.conn}: ${a.text}${round ? ` (round ${round})` : ""}`);
}

for (const [name, items] of legendMarks) for (const item of items) (item.names ??= []).push(name);

function searchText(item) {
  const lines = [...item.names ?? []];
  if (item.isArrow) {
    lines.push(plain(kinds[item.kind].name));
    if (item.fate === "drop") lines.push(messageLine(item, "drop", item.linkTime, item.tail.round));
    if (item.copied) lines.push(messageLine(item, "duplicate", item.linkTime, item.tail.round));
  } else {
    lines.push(item.arrow ? messageLine(item.arrow, item.kind, item.time, item.round) : transcribe(item.lane, item.time, item.kind === "cycle" ? "note" : item.kind, item.text));
  }
  if (!item.arrow) lines.push(plain(describe(item).slice(0, -1).join(" ")));
  return lines.join("\n");
}

// pattern matches the query, but no part of a number: "term=1" does not find "term=12".
function pattern(query) {
  const escaped = query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp((/^\d/.test(query) ? "(?<!\\d\\.?)" : "") + escaped + (/\d$/.test(query) ? "(?!\\d)" : ""));
}

// find returns the items that a query means. A message counts once: as the one
// end that matches, or else as its arrow.
function find(query) {
  const [, run, rest] = /^run (\d+) (.+)$/.exec(query) ?? [], [, id] = /^#(\d+)$/.exec(query) ?? [];
  if (run && outcomes.length > 1) return find(rest).filter(item => runOf(item) === run - 1);
  const named = lanes.filter((lane, i) => query === (lane.job ? plain(`${lane.job} node ${lane.jobNode}`) : numbered(i)));
  if (named.length) return named.flatMap(lane => lane.points);
  if (/^node \d+$/.test(query)) return [];
  if (id) return arrows.filter(a => a.id === id);
  const wanted = pattern(query), has = item => item && wanted.test(item.searchText ??= searchText(item));
  const found = new Set(points.filter(p => !p.arrow && has(p)));
  for (const a of arrows) {
    const ends = [a.tail, a.head].filter(has);
    if (ends.length === 2 || has(a)) found.add(a);
    else if (ends.length) found.add(ends[0]);
  }
  return [...found];
}

function search() {
  const query = plain($("search").value);
  if (!query) return choose(null);
  matches = downwards(find(query));
  state.lit = new Set(matches.flatMap(item => [item, item.arrow, item.tail, item.head]));
  state.chosen = null;
  visit(matches, 0);
}

function endSearch() {
  matches = null;
  $("search").value = $("found").textContent = "";
}
