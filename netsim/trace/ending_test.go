package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// farewell waits for the end of the run, and then logs and sends, and returns err.
func farewell(ctx context.Context, n *netsim.Node, err error) error {
	c := netsim.Open[string](n, "news")
	for ctx.Err() == nil {
		_, _ = c.Recv(ctx)
	}
	n.Logf("bye")
	_ = c.SendTo(0, "bye")
	return err
}

// checkAftermath says whether every note and send is below every mark of the outcome.
func checkAftermath(d *diagram) error {
	end, after := absent, 0
	for _, p := range d.Points {
		if p.Bad || p.Kind == waitPoint || p.Kind == stopPoint {
			end = max(end, p.Row)
		}
	}
	for _, p := range d.Points {
		if p.is(netsim.EventNote) || p.is(netsim.EventSend) {
			after++
			if p.Row <= end || !p.Late {
				return fmt.Errorf("%+v is not shown to follow the end, on row %d", p, end)
			}
		}
	}
	if end == absent || after == 0 {
		return errors.New("the end, or what follows it, is missing")
	}
	return nil
}

func TestWhatFollowsTheEndIsBelowIt(t *testing.T) {
	t.Parallel()
	for name, last := range map[string]netsim.Process{
		"deadlock": func(ctx context.Context, n *netsim.Node) error { return farewell(ctx, n, nil) },
		"error":    diskFull,
		"a child's error, passed on": func(ctx context.Context, n *netsim.Node) error {
			n.Go(ctx, "worker", diskFull)
			return farewell(ctx, n, errDisk)
		},
		"an error, with a child": func(ctx context.Context, n *netsim.Node) error {
			n.Go(ctx, "worker", func(ctx context.Context, n *netsim.Node) error { return farewell(ctx, n, nil) })
			return errors.Join(n.Sleep(ctx, ms), errDisk)
		},
		"stop": func(ctx context.Context, n *netsim.Node) error {
			n.Stop()
			return farewell(ctx, n, nil)
		},
	} {
		for _, engine := range []netsim.Option{{}, netsim.Virtual()} {
			var r Recorder
			_, _ = netsim.Run(t.Context(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
				if n.Index() != 1 {
					return farewell(ctx, n, nil)
				}
				return last(ctx, n)
			}, engine, r.Option())
			d := layOut(r.snapshot())
			if err := checkAftermath(d); err != nil {
				t.Errorf("%s: %v\n%s", name, err, written(t, r.WriteText))
			}
			d.Points[slices.IndexFunc(d.Points, func(p point) bool { return p.is(netsim.EventNote) })].Row = 0
			if checkAftermath(d) == nil {
				t.Errorf("%s: a note at the top passed", name)
			}
		}
	}
}

func TestAPanicAfterAStopStaysInItsPlace(t *testing.T) {
	t.Parallel()
	var r Recorder
	_ = recordEnding(t, &r, func(_ context.Context, n *netsim.Node) error {
		n.Stop()
		n.Logf("bye")
		panic("no such key")
	}, netsim.Virtual())
	var got []string
	for _, p := range layOut(r.snapshot()).Points {
		if p.Lane == 1 && p.Kind != waitPoint {
			got = append(got, fmt.Sprint(p.Kind, " ", p.Bad))
		}
	}
	if diff := cmp.Diff([]string{"timer false", "note false", "return true"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnErrorAfterAStopIsTheCause(t *testing.T) {
	t.Parallel()
	var r Recorder
	err := recordEnding(t, &r, func(_ context.Context, n *netsim.Node) error {
		defer n.Stop()
		return errDisk
	}, netsim.Virtual())
	if got := red(layOut(r.snapshot())); !slices.Equal(got, []string{"return 1"}) {
		t.Errorf("red marks %q for %v", got, err)
	}
}

func TestRunsThatOverlapAreKeptApart(t *testing.T) {
	t.Parallel()
	var r Recorder
	letter := func(text string, meanwhile func()) {
		_, err := netsim.Run(t.Context(), topology.Complete(1), func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[says](n, "c")
			err := c.Send(netsim.Self, says(text))
			meanwhile()
			_, unread := c.Recv(ctx)
			return errors.Join(err, unread)
		}, r.Option())
		if err != nil {
			t.Error(err)
		}
	}
	letter("outer", func() { letter("inner", func() {}) })
	var got []string
	d := layOut(r.snapshot())
	for _, a := range d.Arrows {
		got = append(got, fmt.Sprint(a.Text, " ", d.Points[a.Tail].Run, " ", d.Points[a.Head].Run))
	}
	if diff := cmp.Diff([]string{"outer 0 0", "inner 1 1"}, got); diff != "" || len(d.Outcomes) != 2 {
		t.Errorf("%d outcomes, and the arrows (-want +got):\n%s", len(d.Outcomes), diff)
	}
	log := written(t, r.WriteShiViz)
	if lines(log)[1] != shiVizRun || !strings.Contains(log, "=== run 2 ===\nnode0 {\"node0\":1}\n") {
		t.Errorf("the second run's clocks should begin again:\n%s", log)
	}
}

func TestEachRunHasItsOwnTimes(t *testing.T) {
	t.Parallel()
	var r Recorder
	for _, nap := range []time.Duration{time.Hour, 0, time.Second} {
		_, err := netsim.Run(t.Context(), topology.Complete(1), func(ctx context.Context, n *netsim.Node) error {
			n.Logf("tired")
			if nap == 0 {
				return nil
			}
			return n.Sleep(ctx, nap)
		}, netsim.Virtual(), r.Option())
		if err != nil {
			t.Fatal(err)
		}
	}
	want := []string{"0s", "1h0m0s", "1h0m0s", "", "", "0s", "1s", "1s"}
	if diff := cmp.Diff(want, layOut(r.snapshot()).Times); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestACycleHoldsOneLap(t *testing.T) {
	t.Parallel()
	r := replay(
		local(netsim.EventNote, 1, 0, "before"),
		local(netsim.EventNote, 0, 0, sim.CycleNote),
		local(netsim.EventNote, 2, 0, "lap"),
	)
	h := &host{recorder: r, run: r.runs[0]}
	h.observe(record{Event: local(netsim.EventNote, 3, 0, "after"), late: true})
	d := layOut(r.snapshot())
	want := []point{
		{Kind: "note", Lane: 1, Text: "before"},
		{Kind: cyclePoint, Row: 1, Text: sim.CycleNote, Bad: true},
		{Kind: "note", Lane: 2, Row: 2, Text: "lap", Repeats: true},
		{Kind: "note", Lane: 3, Row: 3, Text: "after", Late: true},
	}
	if diff := cmp.Diff(want, d.Points) + cmp.Diff([]band{{Point: 1, Bottom: 3}}, d.Cycles); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
