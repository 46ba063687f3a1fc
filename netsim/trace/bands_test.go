package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

const ms = time.Millisecond

// heartbeats has each node send to the next, every 2 ms for 40, in all its lives.
func heartbeats(ctx context.Context, n *netsim.Node) error {
	c := netsim.Listen[string](n, "beat")
	for end := time.Date(2000, 1, 1, 0, 0, 0, int(40*ms), time.UTC); n.Wall().Before(end); {
		err := c.SendTo((n.Index()+1)%n.Graph().Len(), "beat")
		brief, cancel := n.WithTimeout(ctx, 2*ms)
		for err == nil {
			_, err = c.Recv(brief)
		}
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
}

func recordFaults(t *testing.T, seed uint64, faults ...netsim.Option) *Recorder {
	t.Helper()
	r, _ := recordRun(t, topology.Complete(3), heartbeats, append(faults, netsim.Virtual(), netsim.Seed(seed), netsim.Jitter(ms/10, ms))...)
	return r
}

// checkBand says whether b holds the points of its fault's time, and no others.
func checkBand(d *diagram, b band, f fault.Fault) error {
	top := d.Points[b.Point]
	if !slices.Equal(b.Lanes, f.Nodes) || top.Text != f.String() || top.Fault == "" {
		return fmt.Errorf("band %+v from %+v for %v", b, top, f)
	}
	for _, p := range d.Points {
		at, err := time.ParseDuration(p.Time)
		if err != nil {
			return err
		}
		// Times are rounded, so one on an edge may belong to either side.
		from, until := f.From.Round(time.Microsecond), f.Until.Round(time.Microsecond)
		inside := top.Row <= p.Row && p.Row < b.Bottom
		if inside && (at < from-time.Microsecond || at > until) || !inside && from < at && at < until {
			return fmt.Errorf("%v, on rows %d to %d, and point %+v", f, top.Row, b.Bottom, p)
		}
	}
	return nil
}

func TestABandCoversItsFault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		option netsim.Option
		want   fault.Fault
	}{
		"partition": {netsim.Partition([]int{0, 2}, 5*ms, 11*ms), fault.Fault{Kind: fault.Partition, Nodes: []int{0, 2}}},
		"cut":       {netsim.Cut([]int{1}, []int{2}, 5*ms, 11*ms), fault.Fault{Kind: fault.Cut, Nodes: []int{1}, Peers: []int{2}}},
		"pause":     {netsim.Pause(2, 5*ms, 11*ms), fault.Fault{Kind: fault.Pause, Nodes: []int{2}}},
	} {
		c.want.From, c.want.Until = 5*ms, 11*ms
		d := layOut(recordFaults(t, 1, c.option).snapshot())
		if len(d.Bands) != 1 {
			t.Fatalf("%s: bands %v", name, d.Bands)
		}
		b := d.Bands[0]
		if err := checkBand(d, b, c.want); err != nil {
			t.Error(err)
		}
		b.Bottom += 5
		if checkBand(d, b, c.want) == nil {
			t.Errorf("%s: a band that is too long passed", name)
		}
	}
}

func TestEveryFaultOfChaosIsDrawn(t *testing.T) {
	t.Parallel()
	seen := make(map[fault.Kind]bool)
	for seed := range uint64(20) {
		r := recordFaults(t, seed, netsim.Chaos(4*ms, 30*ms), netsim.Drift(0.1), netsim.Skew(ms))
		d := layOut(r.snapshot())
		if err := checkDiagram(d, r.Events()); err != nil || len(red(d)) > 0 {
			t.Fatalf("seed %d: %v; red marks %q", seed, err, red(d))
		}
		bands := d.Bands
		for _, e := range r.Events() {
			f, ok := e.Body.(fault.Fault)
			seen[f.Kind] = true
			if !ok || f.Kind == fault.Drift || f.Kind == fault.Skew {
				continue
			}
			if len(bands) == 0 {
				t.Fatalf("seed %d: no band for %v", seed, f)
			}
			if err := checkBand(d, bands[0], f); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			bands = bands[1:]
		}
	}
	for kind, name := range faultNames {
		if !seen[kind] && kind != fault.Partition {
			t.Errorf("no run had the fault %q", name)
		}
	}
}

func TestARestartBeginsAnotherLife(t *testing.T) {
	t.Parallel()
	d := layOut(recordFaults(t, 1, netsim.Crash(1, 5*ms), netsim.Restart(1, 11*ms)).snapshot())
	row := func(kind netsim.EventKind) int {
		return d.Points[slices.IndexFunc(d.Points, func(p point) bool { return p.Lane == 1 && p.is(kind) })].Row
	}
	want := []life{{0, row(netsim.EventCrash)}, {row(netsim.EventRestart), row(netsim.EventReturn)}}
	if diff := cmp.Diff(want, d.Lanes[1].Lives); diff != "" || d.Times == nil {
		t.Errorf("times %q, lives (-want +got):\n%s", d.Times, diff)
	}
}
