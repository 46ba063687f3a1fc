package sim

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// A nestScheduler is the [Scheduler] of a [Nest]. The parent's does the work, and this one keeps
// count of what may yet wake a task, so that a deadlock can be told.
type nestScheduler struct {
	Scheduler
	parent *Life

	starts, parks atomic.Uint64
	sleepers      atomic.Int64
	mu            sync.Mutex
	timeouts      map[context.Context]bool // that have not been cancelled
}

func (s *nestScheduler) Now(int) time.Duration { return s.Scheduler.Now(s.parent.Index()) }
func (s *nestScheduler) Wall(int) time.Time    { return s.Scheduler.Wall(s.parent.Index()) }

// SendLock is never the shared one, since a Send encodes, and may send the parent's packets.
func (*nestScheduler) SendLock(own *sync.Mutex) *sync.Mutex { return own }

// Connect keeps a message between two nodes of one member clear of the parent's faults.
// A search has it copied, but hears only of packets.
func (s *nestScheduler) Connect(bool) *Carriage {
	outer := s.Scheduler.Connect(false)
	return &Carriage{Direct: true, Channel: outer.Channel, Isolate: outer.Isolate}
}

func (s *nestScheduler) Checkpoint(l *Life, at Point) error {
	if at == AfterSend { // nobody else can see it before a packet leaves
		return nil
	}
	return s.Scheduler.Checkpoint(l, at)
}

// KeepAlive need not reach the parent, which ticks while it has a Nest.
func (*nestScheduler) KeepAlive(int) (release func()) { return func() {} }

func (s *nestScheduler) Start(t *Task) {
	s.starts.Add(1)
	s.Scheduler.Start(t)
}

func (s *nestScheduler) Park(w *Wait) {
	s.parks.Add(1)
	s.Scheduler.Park(w)
}

func (s *nestScheduler) Sleep(ctx context.Context, l *Life, d time.Duration) error {
	s.sleepers.Add(1)
	defer s.sleepers.Add(-1)
	return s.Scheduler.Sleep(ctx, l, d)
}

func (s *nestScheduler) WithTimeout(parent context.Context, l *Life, d time.Duration) (context.Context, context.CancelFunc) {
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
func (s *nestScheduler) timing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.timeouts, func(ctx context.Context, _ bool) bool { return ctx.Err() != nil })
	return len(s.timeouts) > 0 || s.sleepers.Load() > 0
}

// Idle reports whether every task waits for what only another node can do. steps rises
// whenever a task runs, so two idle readings that are equal show that none ran between.
func (n *Nest) Idle() (steps uint64, idle bool) {
	steps, alive := n.steps(), n.Alive()
	if n.KeptAlive() || n.scheduler.timing() {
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
	return 2*n.scheduler.starts.Load() + n.scheduler.parks.Load() - uint64(n.Alive())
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
