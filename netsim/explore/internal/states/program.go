package states

import (
	"fmt"
	"runtime/debug"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/internal/turn"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// A Program is a machine for each node of a graph. It hides the type of their messages
// from the rest of the package.
type Program struct {
	graph    topology.Graph
	machines []any // pointers, to the values with which each life begins
	call     func(machine any, h *host, in input) (output, error)
}

// An input is what a turn handles: a message, or else a start or a time-out.
type input struct {
	message *message
	timeout bool
}

// An output is what a turn asked for. The bodies of its messages are pointers.
type output struct {
	turn.Effects
	sends []turn.Send[any]
}

// NewProgram returns the Program of the machines, which are pointers, one for each node of g.
func NewProgram[M any](g topology.Graph, machines []machine.Machine[M]) Program {
	p := Program{graph: g, call: call[M]}
	for _, m := range machines {
		p.machines = append(p.machines, m)
	}
	return p
}

// call takes one turn of a machine.
func call[M any](value any, h *host, in input) (output, error) {
	m, t := value.(machine.Machine[M]), new(machine.Turn[M])
	log := turn.Of[M](t)
	log.Attach(h, true)
	receive := func(msg netsim.Message[M]) error { return m.Receive(t, msg) }
	err := guard(func() error {
		switch msg := in.message; {
		case msg != nil:
			body := msg.copyBody(h.fit).(*M)
			return log.Complete(receive(netsim.Message[M]{From: msg.from, Port: msg.port, Body: *body}), receive)
		case in.timeout:
			return log.Complete(m.Timeout(t), receive)
		default:
			return log.Complete(m.Start(t), receive)
		}
	})
	out := output{Effects: log.Effects}
	for _, s := range log.Sends {
		body := s.Body
		out.sends = append(out.sends, turn.Send[any]{Port: s.Port, Body: &body})
	}
	return out, err
}

// A panicked is a panic of the user's code.
type panicked struct {
	value any
	stack []byte
}

func (p panicked) Error() string { return fmt.Sprintf("panic: %v\n\n%s", p.value, p.stack) }

// guard calls the user's code, and returns its panic as an error.
func guard(f func() error) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case refusal:
			err = v
		default:
			err = panicked{v, debug.Stack()}
		}
	}()
	return f()
}
