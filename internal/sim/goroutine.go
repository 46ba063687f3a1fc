package sim

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

var errGoexit = errors.New("the process called runtime.Goexit, as t.Fatal does; return an error instead")

// Go starts a child goroutine.
func (n *Node) Go(ctx context.Context, name string, p Process) (wait func(context.Context) error) {
	m, r := n.machine, n.machine.run
	m.mu.Lock()
	var err error
	if p == nil {
		err = fmt.Errorf("the process given to Go for %q is nil", name)
	} else if n.finished {
		err = fmt.Errorf("%q was started with Go on a Node whose function has returned", name)
	}
	if err != nil {
		m.mu.Unlock()
		r.fail(m.index, err)
		return func(context.Context) error { return err }
	}
	s := Segment{Name: name, Child: true}
	n.number(&s)
	child := n.child(s)
	child.own = n.newContext(ctx)
	if m.ctx.Err() != nil {
		child.own.cancel(context.Cause(m.ctx))
	}
	n.children++
	m.mu.Unlock()
	r.spawn(child, p)
	m.offerTurn()
	return child.join
}

// join waits for the goroutine to finish. Unlike other waits it outlasts the end
// of the run if ctx does, so that a caller can clean up after its children.
func (n *Node) join(ctx context.Context) error {
	m := n.machine
	if m.run.chosen != nil && n.hasFinished() {
		m.offerTurn()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for !n.finished {
		m.pollTimeouts()
		if err := ctx.Err(); err != nil {
			return err
		}
		if m.run.giveUp.Load() {
			return m.ctx.Err()
		}
		if m.park(ctx, &n.joiners, forever) {
			m.report("", n.segment.Name)
		}
	}
	return n.err
}

func (n *Node) hasFinished() bool {
	n.machine.mu.Lock()
	defer n.machine.mu.Unlock()
	return n.finished
}

// main is the life of a goroutine on the live engine.
func (n *Node) main(p Process) {
	defer n.machine.rest()
	n.call(p)
}

// call runs p, and finishes the goroutine however p ends.
func (n *Node) call(p Process) {
	err, returned := errGoexit, false
	defer func() {
		if v := recover(); v != nil {
			err = n.machine.run.PanicError(n.machine.index, v, debug.Stack())
		}
		n.finish(err, returned)
	}()
	err = p(n.context(), n)
	returned = true
}

func (n *Node) finish(err error, returned bool) {
	m := n.machine
	if err != nil {
		n.judge(err, returned)
	}
	n.reap()
	defer n.retire(err) // even if an observer calls Goexit
	n.shut()
	if n.parent == nil && !m.crashed.Load() {
		m.note(Event{Kind: Returned, Body: err})
	}
}

// retire tells those who wait for the goroutine that it has finished.
func (n *Node) retire(err error) {
	m := n.machine
	m.mu.Lock()
	n.finished, n.err = true, err
	m.wakeAll(&n.joiners)
	if p := n.parent; p != nil {
		n.own.end(nil)
		m.stir()
		p.forget(n.segment)
		if p.children--; p.children == 0 {
			m.wakeAll(&p.reaper)
		}
	}
	m.mu.Unlock()
	m.run.leave()
}

// judge decides what the error of a goroutine means for the run.
func (n *Node) judge(err error, returned bool) {
	m, r := n.machine, n.machine.run
	ended, cause := n.context().Err(), context.Cause(n.context())
	if returned && ended != nil && r.ctx.Err() == nil && (errors.Is(err, ended) || errors.Is(err, cause)) {
		return
	}
	m.offerTurn() // what the goroutine sent may be handled before its error ends the run
	switch {
	case m.crashed.Load():
	case !returned:
		r.failLoudly(m.index, err)
	case r.fail(m.index, err):
	case !errors.Is(ended, err) && !errors.Is(cause, err) && !errors.Is(r.ctx.Err(), err): // a wrapped one has more to say
		r.remark(m.index, err)
	}
}

// reap cancels the goroutine's children and waits for them. Its ends stay open
// meanwhile, since the children may be using them.
func (n *Node) reap() {
	m := n.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if n.children > 0 {
		n.cancelDescendants(context.Cause(n.context()))
		m.stir()
	}
	for n.children > 0 {
		if m.park(context.Background(), &n.reaper, forever) {
			m.answerProbe(nil) // the children are the ones to name
		}
	}
}

func (n *Node) cancelDescendants(cause error) {
	if n.children == 0 {
		return
	}
	for _, s := range n.slots.all() {
		if child, ok := s.(*Node); ok && child.own != nil {
			child.own.end(cause)
			child.cancelDescendants(cause)
		}
	}
}
