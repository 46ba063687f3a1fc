package sim

import (
	"cmp"
	"slices"
)

// A task is the scope of the conversations and children that it starts. This file finds
// and closes what is in one. Its methods need the node's lock, except shut.

// A scoped is what a Segment leads to in a task's scope: a child, or an endpoint.
type scoped interface {
	// shut closes it for good. No lock is held.
	shut()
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
