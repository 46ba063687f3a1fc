package virtual

import (
	"context"
	"time"

	"github.com/parley/parley/internal/sim"
)

// A Timer is a Sleep, a WithTimeout or a Sync. It is a [sim.Scheduled], and the nodes' lock guards it.
type Timer struct {
	Length  time.Duration // on its life's clock
	life    *sim.Life
	timeout *timeout // nil for a wait
	sleeper sim.WaitQueue
	over    bool // it has fired, or is cancelled
	silent  bool // observers do not hear of it
}

// Life implements [sim.Scheduled].
func (t *Timer) Life() *sim.Life { return t.life }

// Happen implements [sim.Scheduled].
func (t *Timer) Happen(int32) {
	t.over = true
	if t.Length > 0 && !t.silent {
		t.life.Lock().Unlock()
		t.life.Note(sim.Fired, t.Length)
		t.life.Lock().Lock()
	}
	if t.timeout != nil {
		t.timeout.expire()
	} else {
		t.sleeper.WakeAll()
	}
}

// Gone implements [sim.Scheduled].
func (t *Timer) Gone() sim.Closing {
	return sim.Closing{Closed: t.over || t.life.Over() || t.timeout != nil && t.timeout.Err() != nil}
}

func (l *Loop) arm(t *Timer) {
	t.silent = t.silent || !l.Run.Observed()
	if !l.ended {
		l.driver.Arm(t)
	}
}

// Sleep implements [sim.Scheduler].
func (l *Loop) Sleep(ctx context.Context, life *sim.Life, d time.Duration) error {
	return l.await(ctx, &Timer{life: life, Length: max(d, 0)})
}

func (l *Loop) await(ctx context.Context, t *Timer) error {
	sim.CheckContext(ctx)
	l.mu.Lock()
	l.arm(t)
	for {
		if err := t.life.Interrupted(ctx); err != nil || t.over {
			t.over = true
			l.mu.Unlock()
			return err
		}
		if t.life.Park(ctx, &t.sleeper) {
			t.life.Report("", "")
		}
	}
}

// WithTimeout implements [sim.Scheduler].
func (l *Loop) WithTimeout(parent context.Context, life *sim.Life, d time.Duration) (context.Context, context.CancelFunc) {
	sim.CheckContext(parent)
	t := &timeout{parent: parent, loop: l}
	t.timer = Timer{life: life, Length: d, timeout: t}
	l.mu.Lock()
	t.Attach(life, parent)
	if d > 0 {
		l.arm(&t.timer)
	} else {
		t.end(expired)
	}
	l.mu.Unlock()
	return t, t.cancel
}
