package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Selectable is an Endpoint of any type. Its other methods need the node's lock.
type Selectable interface {
	Life() *Life
	name() string
	// peek returns the arrival of the oldest unread message.
	peek() (arrival uint32, waits bool, err error)
	selectors() *[]*WaitQueue
}

func (e *Endpoint[M]) name() string { return e.segment.Name }

func (e *Endpoint[M]) peek() (arrival uint32, waits bool, err error) {
	if e.closing.Closed {
		return 0, false, ErrClosed
	}
	return e.inbox.first().arrival, !e.inbox.empty(), nil
}

func (e *Endpoint[M]) selectors() *[]*WaitQueue { return &e.more().selectors }

func (e *Endpoint[M]) wakeSelectors() {
	for _, q := range e.extra.selectors {
		q.WakeAll()
	}
}

// Select returns the index of the endpoint whose message has waited longest.
func (t *Task) Select(ctx context.Context, endpoints []Selectable) (int, error) {
	CheckContext(ctx)
	l := t.life
	for i, e := range endpoints {
		if e == nil || e.Life() != l {
			return -1, fmt.Errorf("of the arguments to Select, Conn %d is nil, or does not belong to this node", i)
		}
	}
	l.mu.Lock()
	i, err := l.oldest(ctx, endpoints)
	if i < 0 && err == nil {
		i, err = l.awaitAny(ctx, endpoints)
	} else if i < 0 && l.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		// This is a poll, and a message might have come a moment earlier.
		l.mu.Unlock()
		l.checkpoint(AtPoll)
		l.mu.Lock()
		i, err = l.oldest(ctx, endpoints)
	}
	l.mu.Unlock()
	return i, err
}

// oldest returns -1 and nil if Select must wait.
func (l *Life) oldest(ctx context.Context, endpoints []Selectable) (int, error) {
	err := l.Interrupted(ctx)
	if err != nil && (l.Err() != nil || !errors.Is(err, context.DeadlineExceeded)) {
		return -1, err
	}
	best, first := -1, uint32(0)
	for i, e := range endpoints {
		arrival, waits, err := e.peek()
		if err != nil {
			return i, err
		}
		if waits && (best < 0 || int32(arrival-first) < 0) { // the count may have wrapped round
			best, first = i, arrival
		}
	}
	if best >= 0 {
		return best, nil // a message that is queued wins over a time-out
	}
	return -1, err
}

// awaitAny parks in a queue that every endpoint knows, so the first to wake it wins.
func (l *Life) awaitAny(ctx context.Context, endpoints []Selectable) (i int, err error) {
	q := new(WaitQueue)
	for _, e := range endpoints {
		*e.selectors() = append(*e.selectors(), q)
	}
	i = -1
	for ; i < 0 && err == nil; i, err = l.oldest(ctx, endpoints) {
		if l.Park(ctx, q) {
			names := make([]string, len(endpoints))
			for i, e := range endpoints {
				names[i] = e.name()
			}
			l.Report(strings.Join(names, ", "), "")
		}
	}
	for _, e := range endpoints {
		*e.selectors() = slices.DeleteFunc(*e.selectors(), func(other *WaitQueue) bool { return other == q })
	}
	return i, err
}
