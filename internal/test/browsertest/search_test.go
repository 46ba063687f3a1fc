package browsertest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/parley/parley/netsim"
)

func TestSearchFollowsHiddenKinds(t *testing.T) {
	p := open(t, record(t, 4, poll))
	p.press("ask")
	p.search(`"ask"`)
	p.wantFound("3 matches hidden")
	p.press("ask")
	p.wantFound("1 of 3")
	p.wantChosen("#1 node 0 → node 1")

	p.search("poll")
	p.wantFound("1 of 6")
	p.press("ask")
	p.wantFound("1 of 3, and 3 hidden")
	p.search("poll")
	for range 4 {
		p.keys(kb.Enter)
		p.wantText("details", "answer from=")
	}
	p.wantFound("2 of 3, and 3 hidden")

	p.search("no such (thing")
	p.wantFound("no match")
}

func TestSearchTakesNumbersWhole(t *testing.T) {
	// Each node receives and sends once a lap, and returns.
	p := open(t, record(t, 200, relay(11, nil)))
	p.search("node 1")
	p.wantFound("1 of 23")
	p.wantChosen("node 1 received #1 ")
	p.search("lap=1")
	p.wantFound("1 of 200")
	p.search("#12")
	p.wantFound("1 of 1")
}

func TestEveryLineOfTheTranscriptFindsItsEvent(t *testing.T) {
	rec := record(t, 3, gossip(4, func(_ context.Context, n *netsim.Node) error {
		n.Logf("two\nlines,  spaced")
		return netsim.OpenRounds[int](n, "vote").Send(0, 7)
	}), netsim.Drop(0.25), netsim.Duplicate(0.4), netsim.Crash(2, 5e6))
	rec.SetNames("Ann")
	var text strings.Builder
	if err := rec.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	p, lines := open(t, rec), strings.Split(text.String(), "\n")
	titles := map[netsim.EventKind]string{
		netsim.EventSend: " sent #", netsim.EventRecv: " received #", netsim.EventDiscard: " discarded #",
		netsim.EventDrop: " → ", netsim.EventDuplicate: " → ", netsim.EventCrash: " crashed",
		netsim.EventTimer: " timer ", netsim.EventNote: " noted", netsim.EventReturn: " returned",
	}
	seen := make(map[netsim.EventKind]bool)
	for i, e := range rec.Events() {
		seen[e.Kind] = true
		p.search(lines[i])
		// A message and its copy may arrive at one time, and so have one line.
		if got, want := p.text("found"), fmt.Sprint("1 of ", strings.Count(text.String(), lines[i]+"\n")); got != want {
			t.Errorf("%s: found %q, want %q", lines[i], got, want)
		}
		p.wantText("details", titles[e.Kind], fmt.Sprint("node ", e.Node))
	}
	if len(seen) != len(titles) {
		t.Errorf("the run had only %v", seen)
	}
}

func TestEveryWordOfTheLegendFindsItsEvents(t *testing.T) {
	const ms = time.Millisecond
	process := func(ctx context.Context, n *netsim.Node) error {
		return cmp.Or(heartbeats(ctx, n), only(1, diskFull)(ctx, n))
	}
	rec := record(t, 4, process, netsim.Cut([]int{0}, []int{1}, ms, 3*ms), netsim.Partition([]int{2}, ms, 2*ms))
	for seed := range uint64(10) {
		record(t, 3, heartbeats, netsim.Chaos(ms, 10*ms), netsim.Drift(0.1), netsim.Seed(seed), rec.Option())
	}
	p := open(t, rec)
	p.wantLegend("failure 1")
	names := eval[[]string](p, "legendMarks.map(([name]) => name)")
	for i, name := range names {
		p.search(name)
		if !eval[bool](p, fmt.Sprintf("legendMarks[%d][1].every(item => state.lit.has(item))", i)) {
			t.Errorf("%q finds %s, and not all that the legend counts", name, p.text("found"))
		}
	}
	for _, name := range []string{"cut", "isolation", "partition", "dropped"} {
		if !slices.Contains(names, name) {
			t.Errorf("the run had no %s, but only %q", name, names)
		}
	}
}
