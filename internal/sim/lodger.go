package sim

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// A lodger is the [Scheduler] of a [Nest]. The host's does the work. The lodger keeps
// count of what may yet wake a task, so that a deadlock can be told.
type lodger struct {
	Scheduler
	host *Life

	starts, parks atomic.Uint64
	sleepers      atomic.Int64
	mu            sync.Mutex
	timeouts      map[context.Context]bool // that have not been cancelled
}

func (s *lodger) Now(int) time.Duration { return s.Scheduler.Now(s.host.Index()) }
func (s *lodger) Wall(int) time.Time    { return s.Scheduler.Wall(s.host.Index()) }

// SendLock is never the shared one, since a Send encodes, and may send the host's packets.
func (*lodger) SendLock(own *sync.Mutex) *sync.Mutex { return own }

// Connect keeps a message between two nodes of one member clear of the host's faults.
func (s *lodger) Connect(bool) *Carriage {
	return &Carriage{Direct: true, Channel: s.Scheduler.Connect(false).Channel}
}

func (s *lodger) Checkpoint(l *Life, at Point) error {
	if at == AfterSend { // nobody else can see it before a packet leaves
		return nil
	}
	return s.Scheduler.Checkpoint(l, at)
}

// KeepAlive need not reach the host, which ticks while it has a Nest.
func (*lodger) KeepAlive(int) (release func()) { return func() {} }

func (s *lodger) Start(t *Task) {
	s.starts.Add(1)
	s.Scheduler.Start(t)
}

func (s *lodger) Park(w *Wait) {
	s.parks.Add(1)
	s.Scheduler.Park(w)
}

func (s *lodger) Sleep(ctx context.Context, l *Life, d time.Duration) error {
	s.sleepers.Add(1)
	defer s.sleepers.Add(-1)
	return s.Scheduler.Sleep(ctx, l, d)
}

func (s *lodger) WithTimeout(parent context.Context, l *Life, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := s.Scheduler.WithTimeout(parent, l, d)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timeouts == nil {
		s.timeouts = map[context.Context]bool{}
	}
	s.timeouts[ctx] = true
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.timeouts, ctx)
	}
}

// timing reports whether a Sleep or a time-out is still to end.
func (s *lodger) timing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.timeouts, func(ctx context.Context, _ bool) bool { return ctx.Err() != nil })
	return len(s.timeouts) > 0 || s.sleepers.Load() > 0
}

// Idle reports whether every task waits for what only another node can do. steps rises
// whenever a task runs, so two idle readings that are equal show that none ran between.
func (n *Nest) Idle() (steps uint64, idle bool) {
	steps, alive := n.steps(), n.Alive()
	if n.KeptAlive() || n.lodger.timing() {
		return steps, false
	}
	var stuck int64
	for node := n.guest.First; node < n.guest.End; node++ {
		stuck += n.nodes[node].first.stuck()
	}
	return steps, stuck == alive && steps == n.steps()
}

// steps counts the starts, waits and returns of tasks.
func (n *Nest) steps() uint64 {
	return 2*n.lodger.starts.Load() + n.lodger.parks.Load() - uint64(n.Alive())
}

// stuck counts the waits that will not end by themselves.
func (l *Life) stuck() (count int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for w := range l.Waits() {
		if _, timed := w.Deadline(); !timed && !w.Cancelled() {
			count++
		}
	}
	return count
}
