package sim

// A slot keeps a message from its sending to its delivery, so that a scheduler's
// queue, which serves every type, needs only a number for it.
type slot[M any] struct {
	header[M]
	body M
	next int32 // among the free slots; taken if it holds a message
}

const (
	taken        = -1
	slotsPerPage = 256
)

// slots are numbered from 1, which leaves 0 for none. They lie in pages, since one
// slice would copy a backlog several times over as it grew. The node's lock guards them.
type slots[M any] struct {
	first      []slot[M] // this page grows as it is needed, and is mostly the only one
	later      *[][]slot[M]
	free, used int32
}

func (s *slots[M]) at(i int32) *slot[M] {
	i--
	if i >= slotsPerPage {
		return &(*s.later)[i/slotsPerPage-1][i%slotsPerPage]
	}
	return &s.first[i]
}

func (s *slots[M]) put(h header[M], body M) int32 {
	i := s.free
	if i == 0 {
		i = s.add()
	}
	p := s.at(i)
	s.free, *p = p.next, slot[M]{h, body, taken}
	s.used++
	return i
}

// add makes one more slot, when all are used.
func (s *slots[M]) add() int32 {
	switch {
	case s.used < slotsPerPage:
		s.first = append(s.first, slot[M]{})
	case s.used%slotsPerPage == 0:
		if s.later == nil {
			s.later = new([][]slot[M])
		}
		*s.later = append(*s.later, make([]slot[M], slotsPerPage))
	}
	return s.used + 1
}

func (s *slots[M]) take(i int32) (header[M], M) {
	p := s.at(i)
	got := *p
	*p, s.free = slot[M]{next: s.free}, i
	s.used--
	return got.header, got.body
}

// held lists the slots that hold a message.
func (s *slots[M]) held() []*slot[M] {
	held := make([]*slot[M], 0, s.used)
	for i := int32(1); len(held) < cap(held); i++ {
		if p := s.at(i); p.next == taken {
			held = append(held, p)
		}
	}
	return held
}
