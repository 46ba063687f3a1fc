package fault

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Later is t+d, or Forever if that is out of range.
func Later(t, d time.Duration) time.Duration {
	if d > Forever-t {
		return Forever
	}
	return t + d
}

// A Jitter is a delay drawn evenly from Min to Max, both included.
type Jitter struct{ Min, Max time.Duration }

// Rules say what goes wrong in a run.
type Rules struct {
	Reorder         bool
	Drop, Duplicate float64
	Jitter          *Jitter // at most one of Jitter and Delay is set
	Delay           func(from, to int, r *rand.Rand) time.Duration
	Bandwidth       float64       // bytes a second; 0: no limit
	Skew            time.Duration // the most by which a life's wall clock is wrong
	Planned         []Fault       // those that have a fixed time
	Chaos           *Chaos        // draws further ones during the run
}

// Plans reports whether a fault of kind k is planned.
func (r *Rules) Plans(k Kind) bool {
	return slices.ContainsFunc(r.Planned, func(f Fault) bool { return f.Kind == k })
}

// Delays reports whether every link takes time.
func (r *Rules) Delays() bool { return r.Jitter != nil || r.Delay != nil || r.Bandwidth > 0 }

// A Network applies Rules in one run.
type Network struct {
	Rules
	added []Fault // those that were not planned, and may still last

	// Nodes that the same planned faults name, in the same roles, form a class.
	// Links between two classes share one Plan, so many faults cost little.
	class map[int]*class
	mu    sync.Mutex
	plans map[[2]*class]*Plan
	wires map[[2]int]*atomic.Int64 // by node and port
}

// A class is a list of roles, the latest first. Nil is that of a node with none.
type class struct {
	rest  *class
	fault int
	peer  bool // among the fault's Peers, rather than its Nodes
}

// NewNetwork returns the state of the links for one run.
func NewNetwork(r Rules) *Network {
	n := &Network{Rules: r}
	if !r.Plans(Partition) && !r.Plans(Cut) && r.Bandwidth == 0 {
		return n
	}
	n.class, n.plans, n.wires = map[int]*class{}, map[[2]*class]*Plan{}, map[[2]int]*atomic.Int64{}
	for i, f := range r.Planned {
		if !f.Kind.OfLinks() {
			continue
		}
		for role, nodes := range [][]int{f.Nodes, f.Peers} {
			next := map[*class]*class{}
			for _, node := range nodes {
				was := n.class[node]
				if next[was] == nil {
					next[was] = &class{was, i, role == 1}
				}
				n.class[node] = next[was]
			}
		}
	}
	return n
}

// Add applies to the messages from now on a fault that was not planned. No other
// call may overlap it.
func (n *Network) Add(f Fault) {
	if f.Kind.OfLinks() {
		n.added = slices.DeleteFunc(n.added, func(old Fault) bool { return old.Until <= f.From })
		n.added = append(n.added, f)
	}
}

// A Plan is when a link holds messages back, and when it loses them.
type Plan struct{ held, cut spans }

// A Link is the state of one direction of one link of a conversation.
type Link struct {
	last time.Duration // when the latest message is due
	*route
}

// A route is what few links need.
type route struct {
	*Plan
	free *atomic.Int64 // when the wire is; all conversations share it
}

// Link returns the state of a link that has carried nothing yet.
func (n *Network) Link(from, port, to int) Link {
	if n.class == nil {
		return Link{}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	r := &route{Plan: n.plan(n.class[from], n.class[to])}
	if n.Bandwidth > 0 {
		wire := [2]int{from, port}
		if n.wires[wire] == nil {
			n.wires[wire] = new(atomic.Int64)
		}
		r.free = n.wires[wire]
	} else if len(r.held)+len(r.cut) == 0 {
		return Link{}
	}
	return Link{route: r}
}

// Perfect reports whether no rule applies to any link.
func (n *Network) Perfect() bool {
	return n.class == nil && n.Chaos == nil && !n.Reorder && !n.Delays() && !n.Draws()
}

// Timed reports whether the fate of a message on l depends on when it is sent.
func (n *Network) Timed(l *Link) bool { return l.route != nil || n.Delays() || n.Chaos != nil }

// Holds reports whether a partition ever holds back a message on l.
func (l *Link) Holds() bool { return l.route != nil && len(l.held) > 0 }

func (n *Network) plan(from, to *class) *Plan {
	if p := n.plans[[2]*class{from, to}]; p != nil {
		return p
	}
	const sender, receiver, heard = 1, 2, 4
	roles := map[int]int{}
	for c := from; c != nil; c = c.rest {
		if !c.peer {
			roles[c.fault] |= sender
		}
	}
	for c := to; c != nil; c = c.rest {
		if c.peer {
			roles[c.fault] |= heard
		} else {
			roles[c.fault] |= receiver
		}
	}
	p := new(Plan)
	for i, role := range roles {
		switch f := &n.Planned[i]; {
		case f.Kind == Partition && (role == sender || role == receiver):
			p.held = append(p.held, span{f.From, f.Until})
		case f.Kind == Cut && role&sender != 0 && role&heard != 0:
			p.cut = append(p.cut, span{f.From, f.Until})
		}
	}
	p.held, p.cut = p.held.merged(), p.cut.merged()
	n.plans[[2]*class{from, to}] = p
	return p
}

// Draws reports whether Copies or Due needs a generator.
func (n *Network) Draws() bool { return n.Drop+n.Duplicate > 0 || n.Jitter != nil || n.Delay != nil }

// Copies decides whether a message that leaves now is lost (0) or repeated (2).
// Seeds depend on the order of the draws: loss, repetition, then each copy's delay.
func (n *Network) Copies(l *Link, from, to int, now time.Duration, rng *rand.Rand) int {
	if l.route != nil && l.cut.end(now) != now {
		return 0
	}
	for i := range n.added {
		if f := &n.added[i]; now < f.Until && f.loses(from, to) {
			return 0
		}
	}
	switch {
	case n.Drop > 0 && rng.Float64() < n.Drop:
		return 0
	case n.Duplicate > 0 && rng.Float64() < n.Duplicate:
		return 2
	}
	return 1
}

// Sent returns when a message that is queued now has left the sender. Each
// direction of a link sends one at a time.
func (n *Network) Sent(l *Link, now time.Duration, size int64) time.Duration {
	busy := Forever
	if ns := float64(size) * float64(time.Second) / n.Bandwidth; ns < float64(Forever) {
		busy = time.Duration(ns)
	}
	for {
		was := l.free.Load()
		if free := Later(max(now, time.Duration(was)), busy); l.free.CompareAndSwap(was, int64(free)) {
			return free
		}
	}
}

// Lag draws the delay of a message. Only a Delay function makes it negative.
func (n *Network) Lag(from, to int, rng *rand.Rand) time.Duration {
	switch {
	case n.Jitter != nil:
		return n.Jitter.Min + time.Duration(rng.Uint64N(uint64(n.Jitter.Max-n.Jitter.Min)+1))
	case n.Delay != nil:
		return n.Delay(from, to, rng)
	}
	return 0
}

// Due returns when a message arrives that would, on an empty and healthy link,
// at the given time. On a FIFO link that is not before the previous one.
func (n *Network) Due(l *Link, from, to int, due time.Duration) time.Duration {
	for i := range n.added {
		if f := &n.added[i]; due < f.Until && f.slows(from, to) {
			due = min(Later(due, f.Delay), f.Until)
		}
	}
	if !n.Reorder {
		due = max(due, l.last)
	}
	l.last = l.Crossed(due)
	return l.last
}

// Crossed returns the first moment from t on at which no partition divides l.
func (l *Link) Crossed(t time.Duration) time.Duration {
	if l.route == nil {
		return t
	}
	return l.held.end(t)
}

func (f *Fault) loses(from, to int) bool {
	sender := slices.Contains(f.Nodes, from)
	switch f.Kind {
	case Cut:
		return sender && slices.Contains(f.Peers, to)
	case Isolate:
		return sender != slices.Contains(f.Nodes, to)
	}
	return f.Kind == Muffle && sender
}

func (f *Fault) slows(from, to int) bool {
	return f.Kind == Slow && slices.Contains(f.Nodes, from) && slices.Contains(f.Peers, to) ||
		f.Kind == Muffle && slices.Contains(f.Nodes, to)
}

type span struct{ from, until time.Duration }

type spans []span

// merged sorts the spans, and joins those that touch.
func (s spans) merged() (out spans) {
	slices.SortFunc(s, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, next := range s {
		if last := len(out) - 1; last >= 0 && next.from <= out[last].until {
			out[last].until = max(out[last].until, next.until)
		} else {
			out = append(out, next)
		}
	}
	return out
}

// end returns the end of the merged span that holds t, or t if none does.
func (s spans) end(t time.Duration) time.Duration {
	i, found := slices.BinarySearchFunc(s, t, func(a span, t time.Duration) int { return cmp.Compare(a.from, t) })
	if !found {
		i--
	}
	if i < 0 {
		return t
	}
	return max(t, s[i].until)
}
