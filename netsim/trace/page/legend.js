// The legend: a button for each kind of message, and for each kind of mark.

function chip(name, n, title, paint, onclick) {
  const button = Object.assign(element("button", "chip"), { title, onclick }), icon = element("canvas", "");
  paint(brush(icon, 22, 16));
  button.append(icon, name, element("span", "count", count(n)));
  return button;
}

function sample(g, colour, dashes) {
  g.setLineDash(dashes);
  stroke(g, colour, 2, [1, 8, 14, 8]);
  drawHead(g, 22, 8, 0, colour, 1.1);
}

function toggleKind(i) {
  if (!state.hidden.delete(i)) state.hidden.add(i);
  labels.clear();
  if (matches) visit(matches, 0);
  else if (state.chosen && isHidden(state.chosen)) choose(null);
  else show(state.chosen);
}

function kindChips() {
  return kinds.flatMap((k, i) => {
    const button = chip(k.name, k.count, "Hide or show these messages", g => sample(g, k.colour, []), () => {
      toggleKind(i);
      button.ariaPressed = !state.hidden.has(i);
    });
    button.ariaPressed = !state.hidden.has(i);
    return k.other || k.conn === kinds[i - 1]?.conn ? button : [element("span", "conn", k.conn + ":"), button];
  });
}

// walk goes to the next of some items, with nothing faded.
function walk(items, step) {
  endSearch();
  state.lit = null;
  visit(downwards(items), step);
}

// listMarks returns the name, the items and the painter of each kind of mark that the trace has.
function listMarks() {
  const marks = points.filter(p => !p.arrow), ofKind = kind => marks.filter(p => markOf(p) === kind);
  const entry = (name, some) => [name, some, g => drawMark(g, markOf(some[0]), 12, 8, colourOf(some[0]), 1)];
  const faults = [...new Set(ofKind("fault").map(p => p.fault))].map(name => {
    const some = ofKind("fault").filter(p => p.fault === name);
    return bands.some(b => b.point.fault === name) ? [name, some, g => shade(g, name, 12, 18, 1.5, 14.5)] : entry(name ?? "fault", some);
  });
  return [
    entry("failure", ofKind("failure")),
    entry("livelock", ofKind("cycle")),
    entry("waiting", ofKind("wait")),
    entry("stop", ofKind("stop")),
    entry("crash", ofKind("crash")),
    entry("restart", ofKind("restart")),
    ...faults,
    ["dropped", arrows.filter(a => a.fate === "drop"), g => drawMark(g, "drop", 12, 8, theme.fault, 1)],
    ["duplicate", arrows.filter(a => a.copy), g => sample(g, theme.muted, [3, 4])],
    ["discarded", points.filter(p => p.kind === "discard"), g => drawMark(g, "discard", 12, 8, theme.muted, 1)],
    ["no arrival recorded", arrows.filter(a => !a.fate), g => sample(g, theme.muted, [0.1, 4])],
    ["no send recorded", arrows.filter(a => !a.tail), g => sample(g, theme.muted, [0.1, 4])],
    entry("timer", ofKind("timer")),
    entry("note", ofKind("note")),
    entry("return", ofKind("return")),
  ].filter(([, items]) => items.length);
}

const legendMarks = listMarks();

function markChips() {
  return legendMarks.map(([name, items, paint]) =>
    chip(name, items.length, "Go to the next; with Shift, the previous", paint, e => walk(items, e.shiftKey ? -1 : 1)));
}

function buildLegend() {
  $("kinds").replaceChildren(...kindChips());
  $("marks").replaceChildren(...markChips());
}
