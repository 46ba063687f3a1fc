package deferral

// A seat is one value's membership of one heap at a time.
type seat[T any] struct {
	order       order
	child, next *seat[T]
	before      *seat[T] // the sibling before it, or else its parent
	value       *T       // nil while the seat is in no heap
}

// A heap knows its lowest member, and no more of their order.
//
// It is a pairing heap (Fredman, Sedgewick, Sleator and Tarjan, 1986). Adding takes
// O(1), and removing O(log n) amortised. Unlike a [queue] it need not search from its
// root, which with many members is a miss in the cache at each level.
type heap[T any] struct{ root *seat[T] }

func (h *heap[T]) add(s *seat[T], v *T, at order) {
	*s = seat[T]{order: at, value: v}
	h.root = meld(h.root, s)
}

// remove takes out s, which is either in h or in no heap.
func (h *heap[T]) remove(s *seat[T]) {
	if s.value == nil {
		return
	}
	// The lowest of its children can take its place, since its parent is lower still.
	heir := meldSiblings(s.child)
	if heir == nil {
		heir = s.next
	} else if heir.next = s.next; s.next != nil {
		s.next.before = heir
	}
	if heir != nil {
		heir.before = s.before
	}
	switch {
	case s == h.root:
		h.root = heir
	case s.before.child == s:
		s.before.child = heir
	default:
		s.before.next = heir
	}
	*s = seat[T]{order: s.order}
}

// first returns the lowest seat, or nil.
func (h *heap[T]) first() *seat[T] { return h.root }

// meld makes one tree of two, either of which may be nil. It leaves the next and
// before of the result as they were.
func meld[T any](a, b *seat[T]) *seat[T] {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case b.order.less(a.order):
		a, b = b, a
	}
	if b.before, b.next = a, a.child; a.child != nil {
		a.child.before = b
	}
	a.child = b
	return a
}

// meldSiblings makes one tree of s and those after it: in pairs, and then from the last pair back.
func meldSiblings[T any](s *seat[T]) (root *seat[T]) {
	var pairs *seat[T]
	for s != nil {
		a, b := s, s.next
		if s = nil; b != nil {
			s = b.next
		}
		pair := meld(a, b)
		pair.next, pairs = pairs, pair
	}
	for pairs != nil {
		pair := pairs
		pairs = pair.next
		root = meld(root, pair)
	}
	return root
}
