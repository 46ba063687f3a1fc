package deferral

import "math"

// An order is a place in a queue, compared field by field. No two entries of
// one queue have the same serial.
type order struct{ major, minor, serial int64 }

func (a order) less(b order) bool {
	if a.major != b.major {
		return a.major < b.major
	}
	if a.minor != b.minor {
		return a.minor < b.minor
	}
	return a.serial < b.serial
}

// An entry is one value's membership of one queue at a time.
type entry[T any] struct {
	order       order
	weight, sum int64 // of this entry, and of its subtree; never negative
	left, right *entry[T]
	value       *T // nil while the entry is in no queue
}

// A queue keeps weighted entries in order. Each operation takes O(log n).
//
// It is a treap. A [heap] is quicker, but Backlog and the budget both need
// the total weight ahead of an entry. Priorities are hashed from the serial, so
// the shape does not depend on a source of randomness.
type queue[T any] struct{ root *entry[T] }

func (q *queue[T]) add(e *entry[T], v *T, at order, weight int64) {
	*e = entry[T]{order: at, weight: weight, value: v}
	q.root = q.root.with(e, e.priority())
}

// remove takes out e, which is either in q or in no queue.
func (q *queue[T]) remove(e *entry[T]) {
	if e.value != nil {
		q.root = q.root.without(e)
		e.left, e.right, e.value = nil, nil, nil
	}
}

// first returns the lowest entry, or nil.
func (q *queue[T]) first() *entry[T] {
	e := q.root
	for e != nil && e.left != nil {
		e = e.left
	}
	return e
}

// through returns the total weight of the entries up to and including at.
func (q *queue[T]) through(at order) int64 {
	var sum int64
	for e := q.root; e != nil; {
		if at.less(e.order) {
			e = e.left
		} else {
			sum = Add(sum, Add(e.left.total(), e.weight))
			e = e.right
		}
	}
	return sum
}

// walk visits the entries after the given place, in order, until visit returns
// false, and reports whether it reached the end. Visit may change the weight of
// the entry that it is given, and nothing else in q.
func (q *queue[T]) walk(after order, visit func(*entry[T]) bool) bool {
	return q.root.walk(after, visit)
}

func (e *entry[T]) walk(after order, visit func(*entry[T]) bool) bool {
	if e == nil {
		return true
	}
	more := !after.less(e.order) || e.left.walk(after, visit) && visit(e)
	more = more && e.right.walk(after, visit)
	e.resum()
	return more
}

func (e *entry[T]) priority() uint64 {
	const odd = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio
	x := uint64(e.order.serial) * odd
	x = (x ^ x>>32) * odd
	return (x ^ x>>29) * odd
}

func (e *entry[T]) total() int64 {
	if e == nil {
		return 0
	}
	return e.sum
}

func (e *entry[T]) resum() *entry[T] {
	e.sum = Add(Add(e.left.total(), e.weight), e.right.total())
	return e
}

func (e *entry[T]) with(x *entry[T], priority uint64) *entry[T] {
	switch {
	case e == nil || priority > e.priority():
		x.left, x.right = e.split(x.order)
		return x.resum()
	case x.order.less(e.order):
		e.left = e.left.with(x, priority)
	default:
		e.right = e.right.with(x, priority)
	}
	e.sum = Add(e.sum, x.weight)
	return e
}

func (e *entry[T]) without(x *entry[T]) *entry[T] {
	switch {
	case e == x:
		return join(e.left, e.right)
	case x.order.less(e.order):
		e.left = e.left.without(x)
	default:
		e.right = e.right.without(x)
	}
	if e.sum == math.MaxInt64 {
		return e.resum() // it may have saturated
	}
	e.sum -= x.weight
	return e
}

func (e *entry[T]) split(at order) (below, above *entry[T]) {
	switch {
	case e == nil:
		return nil, nil
	case e.order.less(at):
		e.right, above = e.right.split(at)
		return e.resum(), above
	default:
		below, e.left = e.left.split(at)
		return below, e.resum()
	}
}

func join[T any](below, above *entry[T]) *entry[T] {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority() > above.priority():
		below.right = join(below.right, above)
		return below.resum()
	default:
		above.left = join(below, above.left)
		return above.resum()
	}
}
