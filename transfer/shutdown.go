package transfer

import (
	"context"
	"fmt"
	"time"
)

// abortGrace is how long Shutdown waits for cancelled sends. Without a limit, a
// Send that ignores its context would hang Shutdown past any deadline.
const abortGrace = 100 * time.Millisecond

// Shutdown refuses new work, finishes the sends that are running or requested,
// retries included, and returns every item that was neither delivered nor
// forgotten, in order of arrival. Requests for items that are not ready, and
// later calls of Ready, Request and Update, get [ErrClosed].
//
// If ctx ends first, the running sends are cancelled, their items count as
// unsent, the remaining requests get ErrClosed, and err is ctx.Err(). Shutdown
// waits a further 100 ms at most for those sends to return, and after that err
// also says how many are still running; their items may yet arrive.
//
// To wait for those, call Shutdown again. A later call returns no items, and
// ErrClosed once every send has returned. If its ctx ends first, the error wraps
// ctx.Err() too.
func (s *Scheduler[K]) Shutdown(ctx context.Context) (unsent []Item[K], err error) {
	if !s.beginShutdown() {
		return nil, s.awaitShutdown(ctx)
	}
	select {
	case <-s.drained:
	case <-ctx.Done():
		if s.abort() {
			err = ctx.Err()
		}
		select {
		case <-s.drained:
		case <-time.After(abortGrace):
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for slot := range s.answers {
		s.answer(slot, ErrClosed)
	}
	for _, it := range s.core.Unsent() {
		unsent = append(unsent, Item[K](it))
	}
	if n := len(s.cancels); n > 0 {
		err = fmt.Errorf("transfer: sends still running after their cancellation: %d; call Shutdown again to wait for them: %w", n, err)
	}
	return unsent, err
}

// beginShutdown reports whether the scheduler was open.
func (s *Scheduler[K]) beginShutdown() (first bool) {
	s.step(func(time.Duration) {
		first = s.phase == open
		if !first {
			return
		}
		s.phase = draining
		s.core.Close()
		for slot := range s.answers {
			if !s.core.Has(slot) {
				s.answer(slot, ErrClosed)
			}
		}
	})
	return first
}

// abort cancels the running sends, and reports whether any work was left.
func (s *Scheduler[K]) abort() (cut bool) {
	s.step(func(time.Duration) {
		cut = s.phase == draining
		if cut {
			s.phase = aborting
			for _, cancel := range s.cancels {
				cancel()
			}
		}
	})
	return cut
}

func (s *Scheduler[K]) awaitShutdown(ctx context.Context) error {
	select {
	case <-s.drained:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != stopped {
		return fmt.Errorf("transfer: %w, but its sends have not ended: %w", ErrClosed, ctx.Err())
	}
	return fmt.Errorf("transfer: %w", ErrClosed)
}
