package job

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim"
)

// This file takes a call of Run from its turn, through the roll call, to its answer.

// A request is a call of Run. The member's lock guards it.
type request struct {
	arg       []byte
	answered  *sim.Signal
	cancelled bool
	deadline  time.Duration // for the member to leave another's attempt; 0 until its turn
	roll      *roll         // nil unless the roll is being called

	results [][]byte
	err     error
	detail  string // what it was waiting for, if it was cut short
}

// run is Job.Run without the types.
func (m *member) run(ctx context.Context, arg []byte) ([][]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer m.task.Visit()()
	r := &request{arg: arg, answered: m.task.NewSignal(m.conversation())}
	m.change(func() { m.requests = append(m.requests, r) })
	err := r.answered.Wait(ctx)
	if err != nil {
		m.change(func() { r.cancelled = true })
		_ = r.answered.Wait(context.Background()) // it fails only if this member has crashed, or its run has ended
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && r.err != nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, r.detail)
	}
	return r.results, r.err
}

// change calls f with the lock, and has the member act on what it did.
func (m *member) change(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
	if m.left != nil {
		m.dismiss()
	}
	m.work.Raise()
}

// wait is Job.Wait.
func (m *member) wait(ctx context.Context) error {
	for {
		if known, err := m.takeNews(); known {
			return err
		}
		if err := m.ended.Wait(ctx); err != nil {
			return err
		}
	}
}

func (m *member) takeNews() (known bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if news := m.news; news != nil {
		m.news = nil
		return true, news.err()
	}
	if m.left != nil {
		m.ended.Raise() // for any other caller
	}
	return m.left != nil, m.left
}

// answer ends a request.
func (m *member) answer(r *request, results [][]byte, err error) {
	m.requests = slices.DeleteFunc(m.requests, func(other *request) bool { return other == r })
	r.results, r.err = results, err
	r.answered.Raise()
}

// dismiss answers the requests of a member that has left, but for one whose attempt has begun.
func (m *member) dismiss() {
	for _, r := range slices.Clone(m.requests) {
		if m.current == nil || m.current.request != r {
			m.answer(r, nil, m.left)
		}
	}
}

// dropCancelled answers the cancelled requests whose attempts have not begun.
func (m *member) dropCancelled() {
	for i := len(m.requests) - 1; i >= 0; i-- {
		r := m.requests[i]
		if !r.cancelled || m.current != nil && m.current.request == r {
			continue
		}
		if r.roll != nil {
			r.detail = fmt.Sprintf(", while it waited for the members %v", r.roll.missing())
		}
		m.answer(r, nil, context.Canceled)
	}
}

// takeTurn moves the oldest request on, and reports whether it has begun its attempt or failed.
func (m *member) takeTurn() bool {
	if len(m.requests) == 0 || m.current != nil && m.current.leads() {
		return false
	}
	r := m.requests[0]
	if r.deadline == 0 {
		r.deadline = m.now + m.timeout
	}
	if m.current != nil {
		r.roll = nil // the others may be spending their tickets too
		if m.now < r.deadline {
			return false
		}
		m.answer(r, nil, fmt.Errorf("%w: this one is still in another attempt", ErrUnavailable))
		return true
	}
	if r.roll == nil {
		r.roll = &roll{
			settings: m.settings, id: m.draw(), self: m.self, began: m.now,
			tickets: make([]uint64, m.size), busy: make([]bool, m.size), suspects: m.suspects,
		}
		m.call(r.roll)
	}
	return m.closeRoll(r)
}

func (m *member) closeRoll(r *request) bool {
	members, err := r.roll.close(m.now)
	switch {
	case err != nil:
		m.logf("no attempt begins: %v", err)
		m.answer(r, nil, err)
	case members != nil:
		m.enter(r.roll.id).lead(r, members)
		r.roll = nil
	default:
		return false
	}
	return true
}

// calling returns the roll that this member is calling, or nil.
func (m *member) calling() *roll {
	if len(m.requests) == 0 {
		return nil
	}
	return m.requests[0].roll
}

func (m *member) call(r *roll) {
	r.called = m.now
	for _, peer := range r.missing() {
		m.send(peer, packet{Kind: kindCall, Attempt: r.id})
	}
}

// answerCall gives the member's ticket, or none if it is busy. Of two that call the
// roll at once the lower goes first, or each would spoil the other's attempt.
func (m *member) answerCall(from int, id uint64) {
	if m.left != nil {
		return
	}
	p := packet{Kind: kindHere, Attempt: id, Ticket: m.ticket}
	if m.current != nil || m.calling() != nil && m.self < from {
		p.Ticket = 0
		m.putOff[from] = id
	}
	m.send(from, p)
}

// callBack answers the calls that the member had to put off, without waiting for their repeats.
func (m *member) callBack() {
	for _, from := range slices.Sorted(maps.Keys(m.putOff)) {
		id := m.putOff[from]
		delete(m.putOff, from)
		m.answerCall(from, id)
	}
}
