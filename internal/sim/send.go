package sim

import (
	"fmt"
	"time"

	"github.com/parley/parley/internal/deepcopy"
	"github.com/parley/parley/topology"
)

// SendTo sends to a neighbour, or to this node.
func (e *Endpoint[M]) SendTo(node int, body M) error {
	l := e.life
	if node == l.Index() {
		return e.Send(Self, body)
	}
	if p, ok := topology.PortTo(l.run.Graph, l.Index(), node); ok {
		return e.Send(p, body)
	}
	return fmt.Errorf("node %d is not a neighbour of node %d", node, l.index)
}

// Send sends on a port. It never blocks.
//
// A goroutine starts with a stack of 2 KB, of which about half can be used. One
// more frame under a first Send or a Recv doubles it, and the memory of a node. And
// with a thousand nodes, every 64 bytes of stack that a message uses is a miss in the
// cache. That is why rare cases are kept out of line.
func (e *Endpoint[M]) Send(p topology.Port, body M) (err error) {
	l, r := e.life, e.life.run
	sent := false
	if r.crashesBeforeSend {
		l.checkpoint(BeforeEffect)
	}
	e.sendMu.Lock()
	defer func() {
		e.sendMu.Unlock()
		if sent {
			l.checkpoint(AfterSend)
		}
	}()
	if l.crashed.Load() {
		return nil
	}
	k := e.links.get(p)
	if k == nil || k.to == nil {
		k, err = e.connect(p)
		if err != nil {
			return err
		}
	}
	if r.MaxMessages != nil && r.sent.Add(1) > *r.MaxMessages {
		return l.exceeded()
	}
	if k.state != nil {
		err = e.transmit(p, k, body)
		sent = err == nil
		return err
	}
	e.tally.sent++
	there := k.to.life.mu
	there.Lock()
	if !k.to.deliver(header[M]{channel: k.channel, from: l.index, port: k.back}, body) {
		e.tally.discarded++
	}
	there.Unlock()
	return nil
}

//go:noinline
func (l *Life) exceeded() error {
	err := limit(fmt.Sprint("too many messages: MaxMessages is ", *l.run.MaxMessages))
	l.run.Fail(l.Index(), err)
	return err
}

// transmit applies the run's rules to a message, and puts its copies on their way.
func (e *Endpoint[M]) transmit(p topology.Port, k *link[M], body M) error {
	l, r, rules := e.life, e.life.run, k.state
	if refusal := r.sendErr.Load(); refusal != nil {
		return *refusal
	}
	var now time.Duration
	if rules.timed {
		now = r.sched.Now(l.Index())
	}
	copies, id := depart(&e.sender, rules, p, int(k.peer), now, 0, body)
	for range copies {
		due := now
		if rules.timed {
			due = e.due(k, now, body)
		}
		if k.state.wire != nil {
			if err := e.forward(k.state.wire, id, due-now, body); err != nil {
				return err
			}
			continue
		}
		if rules.copied {
			body = deepcopy.Of(rules.carriage.Isolate, body)
		}
		there, open := k.to.life, false
		e.lock(there.mu)
		if h := (header[M]{k.channel, l.index, k.back, id}); rules.carriage.Direct {
			open = k.to.deliver(h, body)
		} else {
			slot := k.to.keep(h, body)
			r.sched.Carry(Transit{k.to, slot, l.index, topology.Port(k.back), due})
			open = slot != 0
		}
		e.unlock(there.mu)
		if !open {
			e.discardAt(there, id, body)
		}
	}
	return nil
}

//go:noinline
func (e *Endpoint[M]) discardAt(there *Life, id uint64, body M) {
	e.tally.discarded++
	if there.run.observer != nil {
		observe(&e.sender, there, Discarded, e.life.Index(), id, 0, body)
	}
}

// keep puts a message in a slot, for the scheduler to deliver. It returns 0 if
// nobody will read it. It needs the node's lock.
//
//go:noinline
func (e *Endpoint[M]) keep(h header[M], body M) (slot int32) {
	if e.closing.Closed {
		return 0
	}
	return e.slots.put(h, body)
}
