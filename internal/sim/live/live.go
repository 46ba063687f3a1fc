// Package live runs each task as a goroutine, in real time.
package live

import (
	"context"
	"sync"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

// Engine is the engine of a run that asks for no other.
type Engine struct{}

const honoured = sim.OptSeed | sim.OptDelays | sim.OptReorder | sim.OptDrop | sim.OptDuplicate | sim.OptPartition |
	sim.OptCut | sim.OptCrash | sim.OptRestart | sim.OptMaxMessages | sim.OptMaxTime | sim.OptStateDir

// Drive implements [sim.Engine].
func (Engine) Drive(_ context.Context, r *sim.Run) error {
	err := r.Honour("without Virtual", honoured)
	if err != nil {
		return err
	}
	s, err := Attach(r, nil)
	if err != nil {
		return err
	}
	return s.Run()
}

// A Scheduler is the [sim.Scheduler] of one live run.
type Scheduler struct {
	sim.Seeded
	run   *sim.Run
	began time.Time
	quiet chan int // told, with a node, when the activity reaches 0

	_        [64]byte // keeps what every message writes off the cache line that it only reads
	activity activity
	_        [64]byte
	pacer    pacer
}

// Attach gives r a live scheduler, whose clock starts now. local is as for [sim.Run.Attach].
func Attach(r *sim.Run, local []int) (*Scheduler, error) {
	s := &Scheduler{run: r, began: time.Now(), quiet: make(chan int, 1)}
	s.pacer.scheduler = s
	return s, r.Attach(s, local)
}

// Run starts the tasks, and returns the error of the run when they have finished.
// Meanwhile it spreads the end of the run, and looks for a deadlock when all is quiet.
func (s *Scheduler) Run() error {
	r := s.run
	defer s.pacer.stop() // even if an observer calls Goexit
	s.activity.begin()
	r.Launch()
	s.rest(0)
	for ended := r.Context().Done(); ; {
		select {
		case <-r.Finished():
			elapsed := s.Now(0)
			s.pacer.stop()
			return r.Finish(elapsed)
		case <-ended:
			ended = nil
			s.activity.begin() // so that a look for a deadlock follows
			s.pacer.close()
			r.Interrupt()
			s.rest(0)
		case node := <-s.quiet:
			switch {
			case !s.stuck(node):
			case r.Context().Err() == nil:
				r.Probe()
				r.FailDeadlocked()
			case ended == nil: // only tasks that wait for each other to finish are left
				r.GiveUp()
				r.Interrupt()
			}
		}
	}
}

// Now implements [sim.Scheduler].
func (s *Scheduler) Now(int) time.Duration { return time.Since(s.began) }

// Wall implements [sim.Scheduler].
func (*Scheduler) Wall(int) time.Time { return time.Now() }

// NodeLock implements [sim.Scheduler].
func (*Scheduler) NodeLock(own *sync.Mutex) *sync.Mutex { return own }

// SendLock implements [sim.Scheduler].
func (*Scheduler) SendLock(own *sync.Mutex) *sync.Mutex { return own }

// Start implements [sim.Scheduler].
func (s *Scheduler) Start(t *sim.Task) {
	s.activity.begin()
	go func() {
		defer s.rest(t.Index())
		t.Run()
	}()
}

// Park implements [sim.Scheduler].
func (s *Scheduler) Park(w *sim.Wait) {
	if w.Watching() && w.External != nil {
		s.parkSelecting(w)
		return
	}
	// The end of the run, or of an owned context, calls Wake too, which spares a select.
	w.Idle = true
	s.rest(w.Life.Index())
	if !w.OnLink {
		mu, wakeup := w.Life.Lock(), wakeupOf(w)
		mu.Unlock()
		<-wakeup
		mu.Lock()
	}
}

func wakeupOf(w *sim.Wait) chan struct{} {
	if w.Wakeup == nil {
		w.Wakeup = make(chan struct{}, 1)
	}
	return w.Wakeup.(chan struct{})
}

func (s *Scheduler) parkSelecting(w *sim.Wait) {
	if !s.endsInTime(w) {
		w.Idle = true
		s.rest(w.Life.Index())
	}
	mu, wakeup, done := w.Life.Lock(), wakeupOf(w), w.Ctx.Done()
	mu.Unlock()
	select {
	case <-wakeup:
		mu.Lock()
		return
	case <-done:
	}
	mu.Lock()
	if len(wakeup) > 0 {
		<-wakeup
	}
	s.countIn(w)
}

// countIn is called by the waker, before the task runs, so that the activity
// never reads zero in between.
func (s *Scheduler) countIn(w *sim.Wait) {
	if w.Idle {
		w.Idle = false
		s.activity.begin()
	}
}

// Wake implements [sim.Scheduler].
func (s *Scheduler) Wake(w *sim.Wait) {
	s.countIn(w)
	if !w.OnLink {
		w.Wakeup.(chan struct{}) <- struct{}{}
	}
}

// Cancelled implements [sim.Scheduler].
func (*Scheduler) Cancelled(w *sim.Wait) { w.Wake() }

var (
	bySender = sim.Carriage{Channel: true, Direct: true}
	byPacer  = sim.Carriage{Channel: true}
)

// Connect implements [sim.Scheduler].
func (*Scheduler) Connect(delayed bool) *sim.Carriage {
	if delayed {
		return &byPacer
	}
	return &bySender
}

// Carry implements [sim.Scheduler].
func (s *Scheduler) Carry(m sim.Transit) {
	if m.Slot != 0 && m.Due != fault.Forever {
		s.pacer.post(m.Due, sim.Item{Scheduled: m.To, Slot: m.Slot}, m.Port == sim.Self)
	}
}

// Post implements [sim.Scheduler].
func (s *Scheduler) Post(at time.Duration, a *sim.Action) {
	if at != fault.Forever {
		s.pacer.post(at, sim.Item{Scheduled: a}, true)
	}
}

// Checkpoint implements [sim.Scheduler].
func (*Scheduler) Checkpoint(*sim.Life, sim.Point) error { return nil }
