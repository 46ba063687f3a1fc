package browsertest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// A greeter says hello until it hears one, and then leaves the other asking for ever.
type greeter struct{ heard bool }

func (g *greeter) Start(t *machine.Turn[string]) error { return g.Timeout(t) }

func (*greeter) Timeout(t *machine.Turn[string]) error {
	t.Send(0, "hello")
	t.SetTimer(time.Second)
	return nil
}

func (g *greeter) Receive(t *machine.Turn[string], _ netsim.Message[string]) error {
	if !g.heard {
		g.heard = true
		t.Tell("greeted")
		t.StopTimer()
	}
	return nil
}

// manners is the monitor that everyone is greeted in the end.
type manners struct{ ungreeted int }

func (m *manners) Observe(int, any) error {
	m.ungreeted--
	return nil
}

func (m *manners) Owed([]int) error {
	if m.ungreeted > 0 {
		return errors.New("a node is never greeted")
	}
	return nil
}

func TestALivelockMarksTheStepsThatRepeat(t *testing.T) {
	report := explore.States(t.Context(), explore.System[string]{
		Graph:   topology.Complete(2),
		Links:   explore.Unreliable,
		Nodes:   []machine.Machine[string]{new(greeter), new(greeter)},
		Monitor: &manners{ungreeted: 2},
	})
	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "livelock.html")
	if err := errors.Join(report.WriteHTML(&page), os.WriteFile(path, page.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	p := visit(t, fileURL(path), 1000)
	p.wantText("outcomes", "livelock", "a node is never greeted")
	p.wantLegend("livelock 1")
	p.wantPainted("from here on, the steps repeat for ever")

	const first, repeated = `points.find(p => p.kind === "send")`, `points.findLast(p => p.kind === "send")`
	if p.tinted("gutter + 40", "rowY("+first+".row)") || !p.tinted("gutter + 40", "rowY("+repeated+".row)") {
		t.Error("the lap should be tinted, and what leads to it not")
	}
	_, y := p.place(repeated)
	p.pointAt(eval[float64](p, "gutter + 40"), y)
	p.wantText("tip", "A livelock")
	p.clickItem(repeated)
	p.wantText("details", "This step repeats for ever.")
	p.press("Show the cause")
	p.wantChosen("A livelock")
}
