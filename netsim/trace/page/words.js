// Words for items. Users' text goes into text nodes or onto the canvas, and
// never into markup.

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const count = n => n.toLocaleString("en");
const plural = (n, noun, nouns = noun + "s") => `${count(n)} ${n === 1 ? noun : nouns}`;
const numberOf = lane => lanes[lane].job ? lanes[lane].jobNode : lanes[lane].node; // as its peers know it
const numbered = lane => (lanes[lane].job ? `${lanes[lane].job} node ${numberOf(lane)} on ` : "") + "node " + lanes[lane].node;
const who = lane => numbered(lane) + (lanes[lane].name ? ` (${lanes[lane].name})` : "");
const when = p => (p?.time ? " at " + p.time : "") + (p?.round ? " in round " + p.round : "");

const DEEDS = {
  send: "sent", recv: "received", discard: "discarded",
  crash: "crashed", restart: "restarted", fault: "met a fault", timer: "had a timer run out", note: "noted",
  return: "returned", failure: "failed", wait: "was waiting when the run ended", stop: "stopped the run",
};
const FATES = { recv: "received", discard: "discarded unread", drop: "dropped by the link" };

// remarks says what an item has to do with the outcome, and with which.
function remarks(item) {
  const p = anchor(item);
  return [
    p.bad && "This is why the run failed.",
    p.repeats && "This step repeats for ever.",
    p.late && "The run had already ended.",
    outcomes.length > 1 && `In run ${runOf(p) + 1}.`,
  ].filter(Boolean).join(" ");
}

// describe returns an item's title, its body, a line of detail, and its remarks.
function describe(item) {
  const a = arrowOf(item);
  if (item.kind === "cycle") return ["A livelock" + when(item), item.text, "", remarks(item)];
  if (!a) {
    const deed = DEEDS[item.kind] + (item.kind === "return" && item.text ? " an error" : "");
    return [`${who(item.lane)} ${deed}${when(item)}`, item.lines ?? item.text, "", remarks(item)];
  }
  const title = item.isArrow ? `#${a.id} ${who(a.from)} → ${who(a.to)}`
    : `${who(item.lane)} ${DEEDS[item.kind]} #${a.id} ${item === a.tail ? "to " + who(a.to) : "from " + who(a.from)}`;
  const start = a.tail ? "sent" + when(a.tail) : "no send recorded";
  const fate = FATES[a.fate] ?? "no arrival recorded";
  return [`${title}, on ${a.conn}`, a.text, `${start}, ${a.copy ? "duplicate " : ""}${fate}${when(a.head)}`, remarks(item)];
}
