package deferral

// A handle is one value's membership of one heap at a time.
type handle[T any] struct {
	order order
	index int
	value *T // nil while the handle is in no heap
}

// A heap knows its lowest member, and no more of their order. Unlike a [queue] it need
// not search from its root, which with many members is a miss in the cache at each level.
// For the same reason it has four children to a parent, and keeps the orders side by
// side, which container/heap cannot. Every call takes O(log n), apart from
// the copy when the array grows or shrinks.
type heap[T any] struct{ members []heapEntry[T] }

type heapEntry[T any] struct {
	order  order
	handle *handle[T]
}

const (
	fanOut = 4

	// keptRoom is the size up to which a heap never shrinks. Past it one must: every
	// link has a heap, and they would add up to the longest queue that each ever had.
	keptRoom = 64
)

func (h *heap[T]) add(s *handle[T], v *T, at order) {
	*s = handle[T]{order: at, value: v}
	h.members = append(h.members, heapEntry[T]{})
	h.fill(len(h.members)-1, heapEntry[T]{at, s})
}

// remove takes out s, which is either in h or in no heap.
func (h *heap[T]) remove(s *handle[T]) {
	if s.value == nil {
		return
	}
	end := len(h.members) - 1
	last := h.members[end]
	h.members[end], h.members = heapEntry[T]{}, h.members[:end]
	if s.index < end {
		h.fill(s.index, last)
	}
	*s = handle[T]{order: s.order}
	if room := cap(h.members); room > keptRoom && end < room/4 {
		h.members = append(make([]heapEntry[T], 0, room/2), h.members...)
	}
}

// first returns the lowest handle, or nil.
func (h *heap[T]) first() *handle[T] {
	if len(h.members) == 0 {
		return nil
	}
	return h.members[0].handle
}

// fill puts m in a hole, or as far above or below it as it belongs.
func (h *heap[T]) fill(hole int, m heapEntry[T]) {
	all := h.members
	for hole > 0 && m.order.less(all[(hole-1)/fanOut].order) {
		h.put(hole, all[(hole-1)/fanOut])
		hole = (hole - 1) / fanOut
	}
	for first := fanOut*hole + 1; first < len(all); first = fanOut*hole + 1 {
		least := first
		for child := first + 1; child < min(first+fanOut, len(all)); child++ {
			if all[child].order.less(all[least].order) {
				least = child
			}
		}
		if !all[least].order.less(m.order) {
			break
		}
		h.put(hole, all[least])
		hole = least
	}
	h.put(hole, m)
}

func (h *heap[T]) put(i int, m heapEntry[T]) { h.members[i], m.handle.index = m, i }
