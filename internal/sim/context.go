package sim

import (
	"context"
	"sync/atomic"
)

// An Owned is the part of a context that tells the engine of its end, so that a
// wait on it needs no select and no polling. Any other context is external. The
// node's lock guards it.
type Owned struct {
	life *Life
	// external is the nearest context above this one that is not owned, unless
	// that ends only with the life. Its end is not announced.
	external                  context.Context
	parent, child, prev, next *Owned
	waits                     *Wait
	// Standard is set, by any goroutine, once one is needed.
	Standard atomic.Pointer[Standard]
}

// A Standard stands in for an owned context where package context derives another from it.
type Standard struct {
	context.Context
	// CatchUp ends it, and all below it, if the owned context has ended.
	CatchUp func()
}

// Announce ends the contexts that are derived from o, if o has ended.
func (o *Owned) Announce() {
	if s := o.Standard.Load(); s != nil {
		s.CatchUp()
	}
}

func (o *Owned) owned() *Owned { return o }

// classify returns ctx if this life owns it, and the external context that may end it.
func (l *Life) classify(ctx context.Context) (own *Owned, external context.Context) {
	if ctx == l.ctx {
		return nil, nil
	}
	if c, ok := ctx.(interface{ owned() *Owned }); ok && c.owned().life == l {
		return c.owned(), c.owned().external
	}
	if done := ctx.Done(); done == nil || done == l.ctx.Done() {
		return nil, nil
	}
	return nil, ctx
}

// Attach places o below parent.
func (o *Owned) Attach(l *Life, parent context.Context) {
	o.life = l
	o.parent, o.external = l.classify(parent)
	if o.parent != nil {
		o.next, o.parent.child = o.parent.child, o
		if o.next != nil {
			o.next.prev = o
		}
	}
}

// Owner returns the life that o is attached to.
func (o *Owned) Owner() *Life { return o.life }

// Source returns the context whose end, if it comes, ends o without a call of Ended.
func (o *Owned) Source() context.Context {
	if o.external != nil {
		return o.external
	}
	return o.life.ctx
}

// Ended tells the scheduler of the waits on o, and on all below it. The context's
// Err must already say so.
func (o *Owned) Ended() {
	o.Announce()
	for w := range chain(o.waits, ofContext) {
		o.life.run.sched.Cancelled(w)
	}
	for o.child != nil {
		o.child.Ended()
	}
	switch {
	case o.parent == nil:
		return
	case o.prev == nil:
		o.parent.child = o.next
	default:
		o.prev.next = o.next
	}
	if o.next != nil {
		o.next.prev = o.prev
	}
	o.parent, o.prev, o.next = nil, nil, nil
}

// A childContext is the context of a task started by Go.
type childContext struct {
	context.Context
	Owned
	cancel context.CancelCauseFunc
}

func (l *Life) newChildContext(parent context.Context) *childContext {
	c := new(childContext)
	c.Context, c.cancel = context.WithCancelCause(parent)
	c.Attach(l, parent)
	return c
}

func (c *childContext) end(cause error) {
	c.cancel(cause)
	c.Ended()
}
