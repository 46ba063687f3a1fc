package sim

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

// A Segment is one step of the path to a conversation: the Seq-th child or
// conversation, counting from 0, that a goroutine started under Name.
type Segment struct {
	Name  string
	Seq   uint64
	Child bool
}

// hash extends the address of a scope by s.
func (s Segment) hash(scope uint64) uint64 {
	if s.Child {
		scope++
	}
	return Mix(hashString(scope, s.Name), s.Seq)
}

// A slot is what a Segment leads to: a child, or an end of a conversation.
type slot interface {
	// shut closes it for good. No lock is held.
	shut()
}

// A closing records whether a scope or an end has closed and, for a Chooser,
// in which step.
type closing struct {
	closed bool
	step   int32
}

func (r *run) closedNow() closing {
	if c := r.choosing(); c != nil {
		return closing{true, c.index}
	}
	return closing{closed: true}
}

// The methods below need machine.mu, except shut.

// number gives s, whose Seq is 0, the next number of its name.
func (n *Node) number(s *Segment) {
	seq := n.opened.get(*s)
	n.opened.put(*s, seq+1)
	s.Seq = seq
}

// child returns the scope of a child that has not finished, making it if need be.
func (n *Node) child(s Segment) *Node {
	if child, ok := n.slots.get(s).(*Node); ok {
		return child
	}
	child := &Node{machine: n.machine, parent: n, segment: s, address: s.hash(n.address), closing: n.closing}
	n.slots.put(s, child)
	return child
}

// past reports whether s, which has no slot, came and went, rather than being
// still to come. One counter per name is all that is kept of the past.
func (n *Node) past(s Segment) bool {
	return s.Seq < n.opened.get(Segment{Name: s.Name, Child: s.Child})
}

// forget drops a slot that has closed. Under a Chooser it stays, to tell a late
// message which step closed it.
func (n *Node) forget(s Segment) {
	if n.machine.run.chosen == nil {
		n.slots.remove(s)
	}
}

// counterpart returns the scope of m that has the same path as other.
func (m *machine) counterpart(other *Node) (*Node, closing) {
	if other.parent == nil {
		return &m.root, m.root.closing
	}
	parent, gone := m.counterpart(other.parent)
	if gone.closed {
		return nil, gone
	}
	return parent.descend(other.segment)
}

// descend returns the scope of a child, whether or not it has started.
func (n *Node) descend(s Segment) (*Node, closing) {
	if n.slots.get(s) == nil && n.past(s) {
		return nil, closing{closed: true}
	}
	child := n.child(s)
	return child, child.closing
}

// locate finds the place on m of the conversation that is s in the scope
// other. The slot is nil if the place is empty; the scope, if it is gone.
func (m *machine) locate(other *Node, s *Segment) (*Node, slot, closing) {
	scope, gone := m.counterpart(other)
	if gone.closed {
		return nil, nil, gone
	}
	found := scope.slots.get(*s)
	if found == nil && scope.past(*s) {
		return nil, nil, closing{closed: true}
	}
	return scope, found, closing{}
}

// shut closes everything in the scope, opened or awaited, in a fixed order.
func (n *Node) shut() {
	m := n.machine
	slots := make([]pair[Segment, slot], 0, 2)
	m.mu.Lock()
	if !n.closing.closed {
		n.closing = m.run.closedNow()
	}
	for s, v := range n.slots.all() {
		slots = append(slots, pair[Segment, slot]{s, v})
	}
	m.mu.Unlock()
	slices.SortFunc(slots, func(a, b pair[Segment, slot]) int {
		return cmp.Or(cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Seq, b.key.Seq),
			cmp.Compare(a.key.hash(0), b.key.hash(0)))
	})
	for _, s := range slots {
		s.value.shut()
	}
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

func (k kind) String() string {
	if k.rounds {
		return fmt.Sprintf("Rounds[%v]", k.message)
	}
	return fmt.Sprintf("Conn[%v]", k.message)
}

// declare compares a conversation with the last one opened under its name, on
// any node. That finds most clashes before a message is sent; the rest are
// found when the two ends meet.
func (r *run) declare(name string, address uint64, k kind) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.types[name]
	if last.address != address {
		r.types[name] = conversationType{address, k}
	} else if last.kind != k {
		return clash(name, k.String(), last.kind.String())
	}
	return nil
}

func clash(name string, one, other string) error {
	return fmt.Errorf("conversation %q is a %s at one end and a %s at another", name, one, other)
}

// clashWith is the error for a slot that holds another kind of conversation.
func clashWith(name string, k kind, found slot) error {
	return clash(name, k.String(), found.(interface{ kind() kind }).kind().String())
}
