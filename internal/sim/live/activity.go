package live

import (
	"sync/atomic"

	"github.com/parley/parley/internal/sim"
)

// activity counts what may still make something happen: tasks that are not parked,
// KeepAlives, and the pacer when it is busy. The low half is that count. The high
// half counts its rises, so that two equal readings show that nothing ran in between.
type activity struct{ word atomic.Uint64 }

func (a *activity) begin() { a.word.Add(1<<32 | 1) }

// rest counts out one activity of a node, and calls Run if it was the last.
func (s *Scheduler) rest(node int) {
	if uint32(s.activity.word.Add(^uint64(0))) == 0 {
		s.callRun(node)
	}
}

func (s *Scheduler) callRun(node int) {
	select {
	case s.quiet <- node:
	default:
	}
}

// KeepAlive implements [sim.Scheduler].
func (s *Scheduler) KeepAlive(node int) (release func()) {
	s.activity.begin()
	return func() { s.rest(node) }
}

// stuck reports whether every task is parked for good. A count of zero is not
// enough: a task whose external context has ended counts itself back in only once
// it runs. Such a one is most likely at the node that went quiet last.
func (s *Scheduler) stuck(last int) bool {
	stamp, nodes := s.activity.word.Load(), s.run.Graph.Len()
	if uint32(stamp) != 0 || s.run.Alive() == 0 || s.pacer.pending() {
		return false
	}
	for i := range nodes {
		if hasCancelledWait(s.run.Life((last+i)%nodes)) || s.activity.word.Load() != stamp {
			return false
		}
	}
	return true
}

func hasCancelledWait(l *sim.Life) bool {
	l.Lock().Lock()
	defer l.Lock().Unlock()
	for w := range l.Waits() {
		if w.External != nil && w.Cancelled() {
			return true
		}
	}
	return false
}
