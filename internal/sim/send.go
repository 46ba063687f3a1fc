package sim

import (
	"fmt"
	"reflect"
	"time"

	"github.com/parley/parley/internal/sim/deepcopy"
	"github.com/parley/parley/internal/sim/fault"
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
	if r.Audit != nil {
		_ = r.sched.Checkpoint(l, BeforeEffect)
	}
	e.sendMu.Lock()
	defer func() {
		e.sendMu.Unlock()
		if sent {
			_ = r.sched.Checkpoint(l, AfterSend)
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
	if refusal := r.refusal.Load(); refusal != nil {
		return *refusal
	}
	var now time.Duration
	if rules.timed {
		now = r.sched.Now(l.Index())
	}
	copies, id := depart(&e.sender, rules, p, int(k.peer), now, 0, body)
	for range copies {
		due := now
		if rules.timed && p != Self {
			due = e.due(k, now, body)
		}
		if k.state.wire != nil {
			if err := e.forward(k.state.wire, id, due-now, body); err != nil {
				return err
			}
			continue
		}
		if r.Audit != nil && p != Self {
			body = deepcopy.Of(body)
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

// depart is the one place that decides whether a message is lost or repeated. It
// returns how many copies travel on, and the ID that observers know them by.
func depart[M any](s *sender, rules *linkState, p topology.Port, peer int, now time.Duration, round int64, body M) (copies int, id uint64) {
	l, r := s.life, s.life.run
	s.tally.sent++
	if r.observer != nil {
		id = observe(s, l, Sent, peer, 0, round, body)
	}
	if r.Audit != nil && r.Audit.Sent != nil {
		reportSent(s, p, body)
	}
	if s.rng == nil && r.Network.Draws() {
		s.rng = l.newRand(s.address())
	}
	copies = 1
	if rules.carriage.Copies != nil {
		copies = decide(s, rules.carriage, p, body)
	} else if p != Self && (r.Faults.Drop || r.Faults.Duplicate) {
		copies = r.Network.Copies(&rules.Link, l.Index(), peer, now, s.rng)
	}
	if copies == 1 {
		return 1, id
	}
	what := Duplicated
	if copies == 0 {
		what = Dropped
		s.tally.dropped++
		r.lost.Add(1)
	} else {
		s.tally.duplicated++
	}
	if r.observer != nil {
		observe(s, l, what, peer, id, round, body)
	}
	return copies, id
}

// decide is kept out of line, so that body does not escape in runs whose links are not shown it.
//
//go:noinline
func decide[M any](s *sender, c *Carriage, p topology.Port, body M) int {
	return c.Copies(s.life, s.address(), p, reflect.ValueOf(body))
}

// due returns when a message that leaves now arrives.
func (e *Endpoint[M]) due(k *link[M], now time.Duration, body M) time.Duration {
	r, from, to := e.life.run, e.life.Index(), int(k.peer)
	if r.Bandwidth > 0 {
		size := Size(body)
		if size < 0 {
			refuseNegative(e.life, "WireSize gave %d for a message to node %d, and a size cannot be negative", size, to)
		}
		now = r.Network.Sent(&k.state.Link, now, max(size, 0))
	}
	lag := r.Network.Lag(from, to, e.rng)
	if lag < 0 {
		refuseNegative(e.life, "the Delay function gave %v for a message to node %d, and a delay cannot be negative", lag, to)
	}
	due := r.Network.Due(&k.state.Link, from, to, fault.Later(now, max(lag, 0)))
	if due == fault.Forever {
		r.never.Add(1)
	}
	return due
}

//go:noinline
func refuseNegative[N ~int64](l *Life, format string, value N, to int) {
	l.run.Fail(l.Index(), fmt.Errorf(format, value, to))
}

// Size returns the bytes that a message takes under Bandwidth.
//
//go:noinline
func Size[M any](body M) int64 {
	if s, ok := any(body).(interface{ WireSize() int64 }); ok {
		return s.WireSize()
	}
	v := reflect.ValueOf(body)
	if v.Kind() == reflect.String || v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		return int64(v.Len())
	}
	return 0
}

// A tally counts the fates of messages at one endpoint. Counting there, and adding
// up when it closes, keeps the nodes from contending for one counter.
type tally struct{ sent, dropped, duplicated, discarded int64 }

func (r *Run) addUp(t tally, received int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.Sent += t.sent
	r.stats.Dropped += t.dropped
	r.stats.Duplicated += t.duplicated
	r.stats.Discarded += t.discarded
	r.stats.Received += received
}

func (r *Run) countSent(name string, sent int64) {
	if sent > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stats.ByConn[name] += sent
	}
}
