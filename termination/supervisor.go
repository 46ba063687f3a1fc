package termination

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/netsim"
)

// startSupervisor starts the node's second goroutine, unless it is running. A node
// that gets no work does without.
func (c *computation[M]) startSupervisor() {
	if c.waitSupervisor == nil {
		c.waitSupervisor = join.Start(c.ctx, c.node, mainConn, c.supervise)
	}
}

// supervise reads the control conversation until it closes. All Task.Go functions
// are its children: netsim would cancel one along with the function that started it.
func (c *computation[M]) supervise(ctx context.Context, n *netsim.Node) {
	for {
		msg, err := c.control.Recv(context.Background())
		switch {
		case errors.Is(err, netsim.ErrClosed):
			return
		case err != nil: // the run has ended, which the caller's context may not show
			c.stop(err)
			return
		case msg.Port != netsim.Self:
			c.abort(msg.Body, msg.Port)
		case !c.stopped():
			n.Go(ctx, "task", c.perform(c.jobs.start()))
		}
	}
}

func (c *computation[M]) perform(j job[M]) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		j.task.runner.node = n
		err := j.f(ctx, j.task)
		if c.succeeded(j.task, cmp.Or(err, ctx.Err())) { // netsim may have cancelled this one alone
			if c.jobs.finish() {
				_ = c.callSupervisor() // as for tell
			}
			c.books.end(&j.task.piece)
		}
		return nil
	}
}

// callSupervisor has the oldest job started.
func (c *computation[M]) callSupervisor() error { return c.control.Send(netsim.Self, order{}) }

// stopTasks cancels the node's Task.Go functions, and waits for them.
func (c *computation[M]) stopTasks() {
	c.stop(nil)
	c.control.Close()
	if wait := c.waitSupervisor; wait != nil {
		c.waitSupervisor = nil
		_ = wait(context.Background()) // it fails only if the run has
	}
}

// A job is a function given to Task.Go.
type job[M any] struct {
	task *Task[M]
	f    func(context.Context, *Task[M]) error
}

// jobs holds a node's Task.Go functions within its limit.
type jobs[M any] struct {
	mu      sync.Mutex
	queue   []job[M] // not started, oldest first
	held    int      // how many of those wait for a slot, and not just for the supervisor
	free    int      // slots
	running int
}

// add queues j, and reports whether a job may start.
func (js *jobs[M]) add(j job[M]) bool {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.queue = append(js.queue, j)
	if js.free == 0 {
		js.held++
		return false
	}
	js.free--
	return true
}

func (js *jobs[M]) start() job[M] {
	js.mu.Lock()
	defer js.mu.Unlock()
	j := js.queue[0]
	js.queue[0] = job[M]{}
	js.queue = js.queue[1:]
	js.running++
	return j
}

// finish gives up a slot, and reports whether a job may start.
func (js *jobs[M]) finish() bool {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.running--
	if js.held == 0 {
		js.free++
		return false
	}
	js.held--
	return true
}

func (js *jobs[M]) census() (running, queued int) {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.running, len(js.queue)
}
