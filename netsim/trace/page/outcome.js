// The top of the page: the title, how the run ended, and how to repeat it.

function outcomeBlock({ verdict, headline, errors = [], warnings = [] }, i) {
  const block = element("div", "outcome " + verdict);
  block.append(
    element("h2", "", (outcomes.length > 1 ? `Run ${i + 1}: ` : "") + headline),
    ...errors.map(text => element("pre", "error", text)),
    ...warnings.map(text => element("pre", "warning", "Warning: " + text)));
  return block;
}

// copyReplay also selects the line, for a browser that keeps its clipboard from a file.
function copyReplay() {
  getSelection().selectAllChildren($("replay"));
  navigator.clipboard?.writeText(replay).then(() => $("copy").textContent = "Copied", () => {});
}

function buildOutcome() {
  if (title) document.title = $("title").textContent = title;
  $("summary").textContent = [
    plural(lanes.filter(lane => !lane.job).length, "node"),
    plural(kinds.reduce((sum, k) => sum + k.count, 0), "message"),
    plural(events, "event"),
  ].join(" · ");
  // Of several runs, those that failed come first.
  const blocks = outcomes.map(outcomeBlock), failed = blocks.filter(b => b.matches(".failed"));
  $("outcomes").replaceChildren(...failed, ...blocks.filter(b => !b.matches(".failed")));
  $("outcomes").hidden = !outcomes.length;
  if (causes.length) {
    const button = Object.assign(element("button", "", "Show the cause"), { id: "cause", onclick: () => walk(causes, 1) });
    (failed[0] ?? blocks[0]).firstChild.after(button);
  }
  $("again").hidden = !replay;
  $("how").textContent = replay?.startsWith("explore.Replay(") ? "To run it again, pass this option to the scenario:" : "To run it again:";
  $("replay").textContent = replay ?? "";
  $("copy").onclick = copyReplay;
}
