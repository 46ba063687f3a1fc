package termination

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A computation is one node's part in one call of Diffuse or DiffuseAll.
//
// The caller's goroutine reads the main conversation and runs the handlers. A
// second one, the supervisor, does what cannot wait for a handler to return: it
// hears of aborts, and starts Task.Go functions.
type computation[M any] struct {
	// What every message touches comes first, to share cache lines.
	runner[M] // of the handlers
	degree    int
	handler   Handler[M]
	conn      *netsim.Conn[message[M]]
	numbers   *numbering
	caller    context.Context
	ctx       context.Context // of the tasks
	halted    atomic.Bool     // ctx has been cancelled here

	// Only the caller's goroutine touches these three.
	spare          []Task[M]                   // allocated in batches, and never reused
	handling       *Task[M]                    // the handler that has started and not finished
	waitSupervisor func(context.Context) error // nil until it is started

	sent      [kindAbort + 1]atomic.Int64
	books     Detector[topology.Port]
	arrivals  filter
	place     place
	agreement *agreement
	roll      *rollCall // nil within one host
	control   *netsim.Conn[order]
	jobs      jobs[M]

	cancel   context.CancelCauseFunc
	ending   sync.Once
	outcome  error                 // set in ending: nil, an *AbortError or errInterrupted
	lastWord atomic.Pointer[error] // the first error from a task that was interrupted
}

// taskBatch is how many Tasks are allocated at once. Reusing one would be cheaper
// still, but would bring a stale Task back to life.
const taskBatch = 16

// open comes before any check of the arguments, so that a call that fails still
// counts as the node's k-th.
func open[M any](n *netsim.Node, h Handler[M]) *computation[M] {
	c := &computation[M]{
		degree:  n.Graph().Degree(n.Index()),
		handler: h,
		conn:    netsim.Open[message[M]](n, mainConn),
		control: netsim.Open[order](n, controlConn),
	}
	c.runner = runner[M]{c, n}
	c.agreement = joinAgreement(n, c.conn)
	if c.agreement.spansHosts && !n.Faults().Restart { // where all refuse, none need be told
		c.roll = openRollCall(n)
	}
	c.books.ack = c.acknowledge
	if n.Faults().Duplicate {
		c.numbers = &numbering{last: map[topology.Port]uint64{}}
	}
	return c
}

func (c *computation[M]) close() {
	c.conn.Close()
	c.control.Close()
	if c.roll != nil {
		c.roll.conn.Close()
	}
}

// run takes the node through the computation. If it begins in the tree, start
// holds it there until all of first is handled.
func (c *computation[M]) run(ctx context.Context, start *Work[topology.Port], first []M) error {
	c.caller = ctx
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	defer c.stopTasks() // even if a handler panics
	if start != nil {
		c.begin(start, first)
	}
	return c.leave(c.serve())
}

func (c *computation[M]) begin(start *Work[topology.Port], first []M) {
	for _, m := range first {
		if c.stopped() || c.books.fork(&start.piece, nil) != nil || !c.handle(-1, m) {
			return
		}
	}
	start.End()
}

// serve reads the main conversation until it closes, or the node is cancelled.
func (c *computation[M]) serve() error {
	for {
		msg, err := c.conn.Recv(c.caller)
		if err != nil {
			return err
		}
		if seq := msg.Body.seq(); seq > 0 && c.arrivals.repeat(msg.Port, seq) {
			continue
		}
		switch msg.Body.kind() {
		case kindWork:
			c.books.receive(msg.Port)
			c.handle(msg.From, msg.Body.Body)
		case kindAck:
			if c.books.Acked(msg.Port) != nil {
				c.fail(outOfStep(msg))
			}
		case kindDone:
			if msg.Port != c.place.up || !c.books.balance().idle() {
				c.fail(outOfStep(msg))
			}
			c.announce()
		case kindAbort:
			c.startSupervisor()
		}
	}
}

// outOfStep is the error for a message that no node which keeps to the protocol sends.
func outOfStep[M any](msg netsim.Message[message[M]]) error {
	return fmt.Errorf("unexpected %q from node %d", msg.Body, msg.From)
}

// handle runs the handler for work that is on the books, and reports whether it finished.
func (c *computation[M]) handle(from int, m M) bool {
	c.startSupervisor()
	if len(c.spare) == 0 {
		c.spare = make([]Task[M], taskBatch)
	}
	t := &c.spare[0]
	t.runner, t.from, c.spare = &c.runner, int32(from), c.spare[1:]
	c.handling = t
	if !c.succeeded(t, c.handler(c.ctx, t, m)) {
		return false
	}
	c.handling = nil
	c.books.end(&t.piece)
	return true
}

// acknowledge pays an ack. The top of the tree is the child of a parent outside
// the graph, so its last ack is the news that all is done.
func (c *computation[M]) acknowledge(to topology.Port) {
	if to == outside {
		c.announce()
	} else {
		c.tell(to, kindAck, c.numbers.next(to))
	}
}

func (c *computation[M]) send(p topology.Port, m message[M]) error {
	c.sent[m.kind()].Add(1) // first, since a Send at which a search crashes the node never returns
	err := c.conn.Send(p, m)
	if err != nil {
		c.sent[m.kind()].Add(-1)
	}
	return err
}

// tell sends on a port that is known to exist. That fails only once the
// computation or the run has ended, which serve finds out for itself.
func (c *computation[M]) tell(p topology.Port, k kind, seq uint64) {
	_ = c.send(p, message[M]{Head: head(k, seq)})
}
