package sim

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
)

// A Segment is one step of the path to a conversation: the Seq-th child or
// conversation, counting from 0, that a task started under Name.
type Segment struct {
	Name  string
	Seq   uint64
	Child bool
}

// Listening is the Seq of a name that is given to Listen, which counts no calls.
const Listening = math.MaxUint64

// hash extends the address of a scope by s.
func (s Segment) hash(scope uint64) uint64 {
	if s.Child {
		scope++
	}
	return Mix(MixString(scope, s.Name), s.Seq)
}

// A scoped is what a Segment leads to in a task's scope: a child, or an endpoint.
type scoped interface {
	// shut closes it for good. No lock is held.
	shut()
}

// A usage is all that a task keeps of a name whose conversations have closed: how
// often it was opened, in the high bits, and messages sent that are not yet in
// Stats.ByConn. An entry there for each fresh name would double the memory.
type usage uint64

const sentBits = 16

func (u usage) opened() uint64 { return uint64(u >> sentBits) }
func (u usage) sent() int64    { return int64(u & (1<<sentBits - 1)) }

// The methods below need the node's lock, except shut.

func (t *Task) nextOpen(name string) uint64 {
	u := t.opened.get(name)
	t.opened.put(name, u+1<<sentBits)
	return u.opened()
}

func (t *Task) nextChild(name string) Segment {
	if t.started == nil {
		t.started = new(table[string, uint64])
	}
	seq := t.started.get(name)
	t.started.put(name, seq+1)
	return Segment{name, seq, true}
}

// countSent adds the messages of an endpoint that has closed to those of its name.
func (t *Task) countSent(name string, sent int64) {
	if u := t.opened.get(name); !t.closing.Closed && u.sent()+sent < 1<<sentBits {
		t.opened.put(name, u+usage(sent))
	} else {
		t.life.run.countSent(name, sent)
	}
}

// child returns the scope of a child that has not finished, making it if need be.
func (t *Task) child(s Segment) *Task {
	if child, ok := t.contents.get(s).(*Task); ok {
		return child
	}
	child := &Task{life: t.life, parent: t, segment: s, address: s.hash(t.address), closing: t.closing}
	t.contents.put(s, child)
	return child
}

// past reports whether s, which leads to nothing, came and went, rather than being still to come.
func (t *Task) past(s *Segment) bool {
	if s.Child {
		return t.started != nil && s.Seq < t.started.get(s.Name)
	}
	return s.Seq < t.opened.get(s.Name).opened()
}

// forget drops what has closed, unless it has a step to tell a late message.
func (t *Task) forget(s Segment, m scoped, c Closing) {
	if c.Step == NoStep && t.contents.get(s) == m { // a new listener may have its place already
		t.contents.remove(s)
	}
}

func (r *Run) closedNow() Closing { return Closing{true, r.sched.Step()} }

var closedBefore = Closing{true, NoStep}

// counterpart returns the scope of l that has the same path as other.
func (l *Life) counterpart(other *Task) (*Task, Closing) {
	if other.parent == nil {
		return &l.root, l.root.closing
	}
	parent, gone := l.counterpart(other.parent)
	if gone.Closed {
		return nil, gone
	}
	return parent.descend(other.segment)
}

// descend returns the scope of a child, whether or not it has started.
func (t *Task) descend(s Segment) (*Task, Closing) {
	if t.contents.get(s) == nil && t.past(&s) {
		return nil, closedBefore
	}
	child := t.child(s)
	return child, child.closing
}

// locate finds the place in l of the conversation that is s in the scope other.
// What it finds is nil if the place is empty; the scope, if it is gone.
func (l *Life) locate(other *Task, s *Segment) (*Task, scoped, Closing) {
	scope, gone := l.counterpart(other)
	if gone.Closed {
		return nil, nil, gone
	}
	found := scope.contents.get(*s)
	if found == nil && scope.past(s) {
		return nil, nil, closedBefore
	}
	return scope, found, Closing{}
}

// shut closes everything in the scope, opened or awaited.
func (t *Task) shut() {
	l := t.life
	l.mu.Lock()
	if !t.closing.Closed {
		t.closing = l.run.closedNow()
		for name, u := range t.opened.all() {
			l.run.countSent(name, u.sent())
		}
	}
	contents, mail := t.sortedContents(make([]pair[Segment, scoped], 0, 2)), l.node().mail
	l.mu.Unlock()
	for _, m := range contents {
		m.value.shut()
	}
	if t == &l.root && l.number == 0 && mail != nil {
		mail.emptyMailboxes()
	}
}

// sortedContents appends what the scope holds, in a fixed order.
func (t *Task) sortedContents(contents []pair[Segment, scoped]) []pair[Segment, scoped] {
	for s, m := range t.contents.all() {
		contents = append(contents, pair[Segment, scoped]{s, m})
	}
	slices.SortFunc(contents, func(a, b pair[Segment, scoped]) int {
		if order := cmp.Or(cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Seq, b.key.Seq)); order != 0 {
			return order
		}
		return cmp.Compare(a.key.hash(0), b.key.hash(0))
	})
	return contents
}

// A conversationType is what one node opened a conversation as.
type conversationType struct {
	address uint64
	kind    kind
}

// A kind is the type of a conversation's messages, and its model.
type kind struct {
	message reflect.Type
	rounds  bool
}

// String is part of the wire format.
func (k kind) String() string {
	if k.rounds {
		return fmt.Sprintf("Rounds[%v]", k.message)
	}
	return fmt.Sprintf("Conn[%v]", k.message)
}

// declaredNames bounds what declare remembers, so that fresh names do not pile up.
const declaredNames = 1024

// declare compares a conversation with the last one opened under its name, on
// any node. That finds most clashes before a message is sent; the rest are
// found when the two endpoints meet.
func (r *Run) declare(name string, address uint64, k kind) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.types[name]
	if last.address != address {
		if len(r.types) > declaredNames {
			clear(r.types)
		}
		r.types[name] = conversationType{address, k}
	} else if last.kind != k {
		return clash(name, k.String(), last.kind.String())
	}
	return nil
}

func clash(name string, one, other string) error {
	return fmt.Errorf("conversation %q is a %s at one end and a %s at another", name, one, other)
}

// clashWith is the error for a place that holds another kind of conversation.
func clashWith(name string, k kind, found scoped) error {
	return clash(name, k.String(), found.(interface{ kind() kind }).kind().String())
}
