// The headings of the lanes, which stay in view.

const blamedLanes = new Set(causes.filter(p => p.kind !== "cycle").map(p => p.lane));
const padding = () => scale.lane < 100 ? 8 : 16;

// heading returns the fullest name for a lane that fits above it.
function heading(g, i) {
  const { node, name, job, jobNode } = lanes[i], room = scale.lane - padding() - 1;
  if (g.measureText(who(i)).width <= room - 6) return who(i);
  if (job) return `${shorten(g, job, room - g.measureText(" " + jobNode).width) || [...job][0]} ${jobNode}`;
  if (name) return shorten(g, `${node} ${name}`, room) || String(node);
  return String(node);
}

// headedLanes returns the lanes in view that ask for a heading, those with the best claim
// first: the causes of a failure, the chosen item's, and then evenly spaced ones.
function headedLanes(g, { first, last }) {
  const step = Math.ceil((g.measureText(String(lanes.at(-1).node)).width + 16) / scale.lane);
  const some = [...blamedLanes, state.chosen && anchor(state.chosen).lane].filter(i => i !== null && i >= first && i <= last);
  for (let i = first - first % step; i <= last; i += step) some.push(i);
  return some;
}

function drawHeadings(g, frame) {
  const { left, right, top } = frame, taken = [];
  g.fillStyle = theme.paper;
  g.fillRect(left, top, right - left, HEADING);
  g.textAlign = "center";
  g.font = `600 12px ${FONT}`;
  for (const i of headedLanes(g, frame)) {
    const x = laneX(i), name = heading(g, i), w = g.measureText(name).width + padding();
    if (x < left + gutter || taken.some(other => Math.abs(other.x - x) < (other.w + w) / 2)) continue;
    taken.push({ x, w });
    const bad = blamedLanes.has(i), fill = bad ? theme["bad-fill"] : lanes[i].job ? theme.paper : theme.panel;
    box(g, x - w / 2, top + HEADING - 24, w, 23, 6, fill, bad ? theme.bad : theme.lane);
    g.fillStyle = bad ? theme.bad : lanes[i].unseen ? theme.muted : theme.ink;
    g.fillText(name, x, top + HEADING - 12);
  }
}
