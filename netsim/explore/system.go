package explore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/parley/parley/internal/brief"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore/internal/states"
	"github.com/parley/parley/netsim/internal/plain"
	"github.com/parley/parley/netsim/internal/turn"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// A System is a machine on each node of a graph, and a monitor that judges them. Only
// copies of them are ever called.
type System[M any] struct {
	Graph   topology.Graph
	Nodes   []machine.Machine[M] // by node, as each is at the start of every life
	Monitor Monitor
	Links   Links
}

// A Monitor says what must never happen, and what must happen in the end. It is a
// pointer to plain data, as a [machine.Machine] is, and part of every state.
type Monitor interface {
	// Observe hears what a node gave to [machine.Turn.Tell]. An error fails the run.
	Observe(node int, fact any) error
	// Owed returns an error for as long as something must still happen, given that
	// these nodes, in ascending order, have crashed and may never come back. A run
	// fails if it ends with that error, or goes on for ever with it.
	Owed(down []int) error
}

// Links says what the links of a [System] may do.
type Links int

const (
	// InOrder links keep the order of their messages, as by default in a run.
	InOrder Links = iota
	// AnyOrder links may reorder them, as under [netsim.Reorder].
	AnyOrder
	// Unreliable links deliver each message any number of times, or never, in any
	// order. Only a message that is sent again and again is sure to arrive.
	Unreliable
)

// String returns the name of the constant.
func (l Links) String() string {
	if l < InOrder || l > Unreliable {
		return fmt.Sprintf("Links(%d)", int(l))
	}
	return [...]string{"InOrder", "AnyOrder", "Unreliable"}[l]
}

// Scenario returns the scenario that drives the machines in a run with these options.
// It serves [Replay] and the other searches, and with the zero Option it runs live.
//
// The run may end with nodes still waiting, if nothing is owed. Unless the links are
// [InOrder] it has [netsim.Reorder]. Losses and duplicates come only from options.
func (s System[M]) Scenario(opts ...netsim.Option) Scenario {
	opts = slices.Clone(opts)
	if s.Links != InOrder {
		opts = append(opts, netsim.Reorder())
	}
	invalid := s.validate()
	return func(ctx context.Context, opt netsim.Option) error {
		if invalid != nil {
			return invalid
		}
		r := &systemRun[M]{
			System:   s,
			monitor:  plain.Clone(s.Monitor, plain.Tight),
			machines: make([]machine.Machine[M], len(s.Nodes)),
			isDown:   make([]bool, len(s.Nodes)),
		}
		all := append([]netsim.Option{opt, netsim.Observe(r.observe)}, opts...)
		_, err := netsim.Run(turn.WithListener(ctx, r.hear), s.Graph, r.process, all...)
		return r.judge(err)
	}
}

func (s System[M]) validate() error {
	isPointer := func(v any) bool { return reflect.ValueOf(v).Kind() == reflect.Pointer && !reflect.ValueOf(v).IsNil() }
	switch {
	case s.Graph == nil || s.Graph.Len() == 0:
		return errors.New("explore: the System has no Graph, or one with no nodes")
	case s.Graph.Len() != len(s.Nodes):
		return fmt.Errorf("explore: the System has %d Nodes for a graph of %d", len(s.Nodes), s.Graph.Len())
	case s.Links < InOrder || s.Links > Unreliable:
		return fmt.Errorf("explore: the System has %v, which is no kind of link", s.Links)
	case !isPointer(s.Monitor):
		return fmt.Errorf("explore: the System's Monitor must be a pointer that is not nil, and is a %T", s.Monitor)
	}
	for node, m := range s.Nodes {
		if !isPointer(m) {
			return fmt.Errorf("explore: the System's Nodes[%d] must be a pointer that is not nil, and is a %T", node, m)
		}
	}
	if err := states.CheckPlain(states.NewProgram(s.Graph, s.Nodes), s.Monitor); err != nil {
		return fmt.Errorf("explore: in the System, %w", err)
	}
	return nil
}

// A systemRun is one run of a System's scenario.
type systemRun[M any] struct {
	System[M]
	monitor   Monitor
	machines  []machine.Machine[M] // of each node's latest life
	isDown    []bool
	violation error // the first from Observe

	encoder  plain.Encoder
	lapStart []byte // the machines and the monitor, as a cycle began
}

func (r *systemRun[M]) process(ctx context.Context, n *netsim.Node) error {
	m := plain.Clone(r.Nodes[n.Index()], plain.Tight)
	r.machines[n.Index()] = m
	return machine.Drive(ctx, n, netsim.Listen[M](n, "machine"), m)
}

// shownFact is the room for a fact in a trace.
const shownFact = 200

// hear gives the monitor all the facts of a turn at once.
func (r *systemRun[M]) hear(n *netsim.Node, facts []any) (err error) {
	n.Shared(func() {
		for i := 0; i < len(facts) && err == nil; i++ {
			n.Logf("tells %s", brief.Value(facts[i], shownFact))
			err = r.monitor.Observe(n.Index(), facts[i])
		}
		if r.violation == nil {
			r.violation = err
		}
	})
	return err
}

func (r *systemRun[M]) observe(e netsim.Event) {
	switch {
	case e.Kind == netsim.EventCrash || e.Kind == netsim.EventRestart:
		r.isDown[e.Node] = e.Kind == netsim.EventCrash
	case e.Kind == netsim.EventNote && e.Body == sim.CycleNote:
		r.lapStart = r.snapshot()
	}
}

func (r *systemRun[M]) snapshot() []byte {
	r.encoder.Reset()
	_ = r.encoder.Values(plain.Root{Pointer: r.monitor}) // what is not plain data is left out
	for _, m := range r.machines {
		if m != nil {
			_ = r.encoder.Values(plain.Root{Pointer: m})
		}
	}
	return bytes.Clone(r.encoder.Bytes)
}

var (
	errStall    = errors.New("stall")
	errLivelock = errors.New("livelock")
	errNoLap    = errors.New("the schedule belongs to another version of this program: its cycle does not lead back to the same state")
)

// judge returns the scenario's error, given that of the run.
func (r *systemRun[M]) judge(err error) error {
	switch {
	case r.violation != nil && !errors.Is(err, r.violation): // a crash of its node hid it
		return r.violation
	case r.violation != nil:
		return err
	case err == nil || errors.As(err, new(*netsim.DeadlockError)):
		return r.owed(errStall, "nothing is left to happen")
	case !errors.Is(err, choice.ErrCycle):
		return err
	case !bytes.Equal(r.lapStart, r.snapshot()):
		return errNoLap
	}
	return r.owed(errLivelock, "the last steps can repeat for ever")
}

// owed returns an error of the given kind if the monitor is still owed something.
func (r *systemRun[M]) owed(kind error, situation string) error {
	var down []int
	for node, isDown := range r.isDown {
		if isDown {
			down = append(down, node)
		}
	}
	if debt := r.monitor.Owed(down); debt != nil {
		return fmt.Errorf("%w: %s, and %w", kind, situation, debt)
	}
	return nil
}
