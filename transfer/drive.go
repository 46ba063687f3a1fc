package transfer

// This file runs the decision core in real time: its lock, its timer, and the
// goroutines that send.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parley/parley/transfer/internal/deferral"
)

type phase int

const (
	open     phase = iota
	draining       // only requested items are sent
	aborting       // nothing is sent, and the running sends are cancelled
	stopped
)

// reviewPause spaces the core's batches, so that keeping a long queue up to date
// takes a small share of one processor.
const reviewPause = time.Millisecond

var errGoexit = errors.New("Config.Send called runtime.Goexit")

// step reports an event to the core, under the lock, and does what follows.
func (s *Scheduler[K]) step(event func(now time.Duration)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Since(s.origin)
	event(now)

	if s.phase <= draining {
		for _, f := range s.core.Advance(now, nil) {
			ctx, cancel := context.WithCancel(context.Background())
			s.cancels[f] = cancel
			go s.send(ctx, f)
		}
		for _, f := range s.core.Cancelled() {
			s.cancels[f]()
		}
	}
	if s.phase == draining && s.core.Drained() || s.phase == aborting && len(s.cancels) == 0 {
		s.phase = stopped
		close(s.drained)
	}

	wake := Never
	if s.phase <= draining {
		wake = s.core.Wake()
	}
	s.setAlarm(now, wake)
}

// accept is step for new work, which is refused after Shutdown.
func (s *Scheduler[K]) accept(slot deferral.Slot[K], event func(now time.Duration) error) (err error) {
	s.step(func(now time.Duration) {
		if s.phase == open {
			err = event(now)
		} else {
			err = describe(slot, ErrClosed)
		}
	})
	return err
}

func (s *Scheduler[K]) setAlarm(now, at time.Duration) {
	switch {
	case at == s.alarm:
	case at == Never:
		s.timer.Stop()
	case s.timer == nil:
		s.timer = time.AfterFunc(at-now, func() {
			s.step(func(time.Duration) {
				// A Reset may have raced with this firing.
				s.timer.Stop()
				s.alarm = Never
			})
		})
	default:
		s.timer.Reset(at - now)
	}
	s.alarm = at
}

func (s *Scheduler[K]) send(ctx context.Context, f *deferral.Flight[K]) {
	err, after, again := errGoexit, time.Duration(0), false
	// Deferred, so that t.Fatal in a test's Send does not hang its requests.
	defer s.step(func(now time.Duration) {
		s.cancels[f]()
		delete(s.cancels, f)
		if err == nil {
			s.stats.Sent++
			if s.core.Delivered(now, f) {
				s.answer(f.Item.Slot(), nil)
			}
			return
		}
		if f.Preempted() {
			s.stats.Preempted++
		} else {
			s.stats.Failed++
		}
		// A send that Shutdown cut off is answered by Shutdown.
		if s.core.Failed(now, f, after, again) && s.phase <= draining {
			s.answer(f.Item.Slot(), fmt.Errorf("attempt %d from %q: %w", f.Attempt, f.Item.From, err))
		}
	})
	err = s.config.Send(ctx, Item[K](f.Item))
	if err != nil && ctx.Err() == nil && s.config.Retry != nil {
		after, again = s.config.Retry(f.Attempt, err)
	}
}
