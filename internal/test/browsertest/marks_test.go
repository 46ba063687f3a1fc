package browsertest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
)

// tinted reports whether the canvas is painted at a place, given as two expressions.
func (p tab) tinted(x, y string) bool {
	p.Helper()
	return eval[bool](p, fmt.Sprintf(`(([x, y]) => canvas.getContext("2d").getImageData(x - 1, y - 3, 2, 6).data.some(c => c > 0))(inView([%s, %s]))`, x, y))
}

func TestAMessageOnItsWayEndsInTheAir(t *testing.T) {
	var rec trace.Recorder
	var address string
	record(t, 2, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "mail")
		if n.Index() == 1 {
			n.Logf("ready")
			_, err := c.Recv(ctx)
			return err
		}
		if err := cmp.Or(n.Sleep(ctx, time.Second), c.SendTo(1, "letter")); err != nil {
			return err
		}
		address = save(t, &rec)
		return nil
	}, rec.Option())

	p := visit(t, address, 1000)
	p.wantText("outcomes", "The run has not ended")
	p.wantLegend("no arrival recorded 1")
	const arrow = `(x => spied.pixels("kinds", x, 34, scale.lane * 0.3, 1e4))`
	if eval[int](p, arrow+"(laneX(0) + scale.lane * 0.3)") == 0 || eval[int](p, arrow+"(laneX(1) - scale.lane * 0.3)") > 0 {
		t.Error("the arrow should set out, and stop well short of the other lane")
	}
}

func TestAFaultIsABand(t *testing.T) {
	const from, until = 3 * time.Millisecond, 7 * time.Millisecond
	for name, c := range map[string]struct {
		fault netsim.Option
		label string
	}{
		"partition": {netsim.Partition([]int{0, 1}, from, until), "nodes 0, 1: partitioned from the rest until 7ms"},
		"cut":       {netsim.Cut([]int{0}, []int{1}, from, until), "node 0 to node 1: messages lost until 7ms"},
		"pause":     {netsim.Pause(0, from, until), "node 0: paused until 7ms"},
	} {
		t.Run(name, func(t *testing.T) {
			p := open(t, record(t, 4, heartbeats, c.fault))
			p.wantLegend(name + " 1")
			p.wantPainted(c.label)
			p.wantNoRed()
			const inside, after = "rowY(bands[0].bottom - 0.65)", "rowY(rows) + 8"
			if !p.tinted("laneX(0) - 6", inside) || p.tinted("laneX(3) + 6", inside) || p.tinted("laneX(0) - 6", after) {
				t.Error("only the fault's nodes should be shaded, and only while it lasts")
			}
			x, y := p.place("bands[0].point")
			x -= eval[float64](p, "bandWidth(bands[0].point.fault, scale.lane) / 2 - 1") // clear of the lane's marks
			p.pointAt(x, y+eval[float64](p, inside+" - rowY(bands[0].point.row)"))
			p.wantText("tip", "node 0 met a fault at 3ms", c.label)
			p.pointAt(x, y+eval[float64](p, after+" - rowY(bands[0].point.row)"))
			if got := p.text("tip"); strings.Contains(got, c.label) {
				t.Errorf("below the band, the tooltip says %q", got)
			}
			p.press(name)
			p.wantChosen("node 0 met a fault at 3ms")
		})
	}
}

func TestARestartIsMarked(t *testing.T) {
	p := open(t, record(t, 3, heartbeats, netsim.Crash(1, 3*time.Millisecond), netsim.Restart(1, 7*time.Millisecond)))
	p.wantLegend("crash 1", "restart 1")
	p.wantPainted("crashed", "restarted")
	p.wantNoRed()
	if !p.coloured(at(1, "crash"), "fault") || !p.coloured(at(1, "restart"), "fault") {
		t.Error("the crash or the restart cannot be seen")
	}
	p.press("restart")
	p.wantChosen("node 1 restarted at 7ms")
}

func TestEveryFaultOfChaosCanBeFound(t *testing.T) {
	rec := record(t, 3, heartbeats, netsim.Chaos(time.Millisecond, 10*time.Millisecond), netsim.Drift(0.1))
	var text strings.Builder
	if err := rec.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	p, lines, faults := open(t, rec), strings.Split(text.String(), "\n"), 0
	p.wantNoRed()
	for i, e := range rec.Events() {
		if e.Kind == netsim.EventFault {
			faults++
			p.search(lines[i])
			p.wantChosen(fmt.Sprintf("node %d met a fault", e.Node))
			p.wantText("details", fmt.Sprint(e.Body))
		}
	}
	if faults < 6 {
		t.Errorf("only %d faults struck", faults)
	}
}

func TestRoundsAreNumbered(t *testing.T) {
	p := open(t, record(t, 2, count))
	p.wantPainted("round 1", "round 2", "round 3", "round 40", "round 41")
	p.clickItem(at(1, "send"))
	p.wantText("details", "in round 2, received in round 3")
}

func TestMaxTimeMarksEachWaiter(t *testing.T) {
	p := open(t, record(t, 3, relay(1, only(1, diskFull)), netsim.MaxTime(500*time.Millisecond)))
	p.wantText("outcomes", "The run failed", "MaxTime")
	p.wantLegend("waiting 3")
}
