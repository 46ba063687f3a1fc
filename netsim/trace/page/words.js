// Words for items. Users' text goes into text nodes or onto the canvas, and
// never into markup.

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const count = n => n.toLocaleString("en");
const plural = (n, noun, nouns = noun + "s") => `${count(n)} ${n === 1 ? noun : nouns}`;
const numbered = lane => "node " + lanes[lane].node;
const who = lane => numbered(lane) + (lanes[lane].name ? ` (${lanes[lane].name})` : "");
const when = p => (p?.time ? " at " + p.time : "") + (p?.round ? " in round " + p.round : "");

const DEEDS = {
  send: "sent", recv: "received", discard: "discarded",
  crash: "crashed", restart: "restarted", fault: "met a fault", timer: "had a timer run out", note: "noted",
  return: "returned", failure: "failed", wait: "was waiting when the run ended", stop: "stopped the run",
};
const FATES = { recv: "received", discard: "discarded unread", drop: "dropped by the link" };

// describe returns an item's title, its body, and a line of detail.
function describe(item) {
  const a = arrowOf(item);
  if (!a) {
    const deed = DEEDS[item.kind] + (item.kind === "return" && item.text ? " an error" : "");
    return [`${who(item.lane)} ${deed}${when(item)}`, item.lines ?? item.text, item.bad ? "This is why the run failed." : ""];
  }
  const title = item.isArrow ? `#${a.id} ${who(a.from)} → ${who(a.to)}`
    : `${who(item.lane)} ${DEEDS[item.kind]} #${a.id} ${item === a.tail ? "to " + who(a.to) : "from " + who(a.from)}`;
  const start = a.tail ? "sent" + when(a.tail) : "no send recorded";
  const fate = FATES[a.fate] ?? "no arrival recorded";
  return [`${title} on ${a.conn}`, a.text, `${start}, ${a.copy ? "duplicate " : ""}${fate}${when(a.head)}`];
}
