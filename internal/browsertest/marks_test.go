package browsertest

import (
	"cmp"
	"context"
	"fmt"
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

func TestAPartitionIsABand(t *testing.T) {
	p := open(t, record(t, 4, gossip(4, nil), netsim.Partition([]int{0, 1}, 3*time.Millisecond, 5*time.Millisecond)))
	p.wantLegend("partition 1")
	p.wantPainted("nodes 0, 1: partitioned")
	const inside, after = "rowY(bands[0].bottom - 0.6)", "rowY(rows) + 8"
	if !p.tinted("laneX(0) - scale.lane * 0.4", inside) || p.tinted("laneX(3) + scale.lane * 0.4", inside) || p.tinted("laneX(0) - scale.lane * 0.4", after) {
		t.Error("only the partition's side should be shaded, and only while it lasts")
	}
	p.press("partition")
	p.wantChosen("node 0 met a fault at 3ms")
}
