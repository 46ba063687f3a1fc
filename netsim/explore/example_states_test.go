package explore_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// A greeter says hello until it hears one.
type greeter struct{ answersLate, heard bool }

func (g *greeter) Start(t *machine.Turn[string]) error { return g.Timeout(t) }

func (g *greeter) Timeout(t *machine.Turn[string]) error {
	t.Send(0, "hello")
	t.SetTimer(time.Second)
	return nil
}

func (g *greeter) Receive(t *machine.Turn[string], m netsim.Message[string]) error {
	if !g.heard {
		g.heard = true
		t.Tell("greeted")
		t.StopTimer()
	}
	if g.answersLate && m.Body == "hello" {
		t.Send(m.Port, "hello to you")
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

// A node that falls silent once it has been greeted leaves the other asking for ever.
func ExampleStates() {
	for _, answersLate := range []bool{false, true} {
		r := explore.States(context.Background(), explore.System[string]{
			Graph:   topology.Complete(2),
			Links:   explore.Unreliable,
			Nodes:   []machine.Machine[string]{&greeter{answersLate: answersLate}, &greeter{answersLate: answersLate}},
			Monitor: &manners{ungreeted: 2},
		})
		fmt.Println(r.Verdict, r.Err)
	}
	// Output:
	// Fails livelock: the last steps can repeat for ever, and a node is never greeted
	// Holds <nil>
}
