// Package join runs a protocol beside a user's function, as router.Join and
// exchange.Join do. The function keeps the caller's goroutine, and a child reads
// the protocol's conversation. One lock covers both. Calls that must block wait in
// a [Room], and a node that gives up tells the others.
package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Never is the time of an alarm that is not set.
const Never time.Duration = math.MaxInt64

// A Protocol is what a [Member] runs. Its functions are called with the lock held,
// and not after the member has finished or failed.
type Protocol[F Frame] struct {
	Handle func(netsim.Message[F]) // a frame has come
	Leave  func()                  // the user's function has returned nil
	Alarm  func()                  // the time given to SetAlarm has come; nil if there is never one
}

// A Member is one node's part in a protocol whose messages have type F. Apart from
// [Member.Run] and [Member.Refuse], its methods need its lock.
//
// Release the lock with defer: under explore, a node that crashes in a Send runs
// only its deferred calls.
type Member[F Frame] struct {
	sync.Mutex
	hall
	name string
	node *netsim.Node
	conn *netsim.Conn[envelope[F]]

	finished bool
	cancel   context.CancelCauseFunc // ends the context of the user's function
	alarm    time.Duration
	rearm    context.CancelFunc // interrupts the reader's wait; nil if it has none
}

// Open opens the conversation of a protocol. The name also begins its errors.
func Open[F Frame](n *netsim.Node, name string) *Member[F] {
	m := &Member[F]{name: name, node: n, conn: netsim.Open[envelope[F]](n, name), cancel: func(error) {}, alarm: Never}
	m.lock, m.life = &m.Mutex, door.Task(n).Life()
	return m
}

// Room returns a room. A deadlock report calls it by the protocol's name and this one.
func (m *Member[F]) Room(name string) Room { return Room{&m.hall, m.name + "/" + name} }

// Refuse is Run for a node that cannot take part. It tells the others, and returns err.
func (m *Member[F]) Refuse(err error) error {
	defer m.close()
	return m.conclude(err, nil)
}

// Run calls f, and runs p beside it. It returns once f has, and the member has
// finished or failed. The context of f ends if the member fails.
func (m *Member[F]) Run(ctx context.Context, p Protocol[F], f func(context.Context) error) error {
	defer m.close()
	if err := m.checkFaults(); err != nil {
		return err
	}
	m.ctx, m.cancel = context.WithCancelCause(ctx)

	starting, started := context.WithCancel(context.Background())
	defer started()
	wait := m.node.Go(ctx, m.name, func(ctx context.Context, n *netsim.Node) error {
		started()
		m.read(ctx, n, p)
		return nil
	})
	_ = wait(starting) // or explore would try the reader's start between all the steps of f

	err := m.conclude(f(m.ctx), p.Leave)
	if waitErr := wait(context.Background()); err != nil || waitErr != nil {
		return cmp.Or(err, waitErr)
	}
	return m.conclude(nil, nil)
}

// checkFaults gives every node of a run the same answer, so none need be told.
func (m *Member[F]) checkFaults() error {
	switch faults := m.node.Faults(); {
	case faults.Restart:
		return fmt.Errorf("%s: it cannot recover from a crash, so it does not run where nodes may restart: %w", m.name, errors.ErrUnsupported)
	case faults != netsim.Faults{}:
		return fmt.Errorf("%s: links must keep order, and neither lose nor repeat messages, but this run has %+v: %w",
			m.name, faults, errors.ErrUnsupported)
	}
	return nil
}

// conclude takes the result of the user's function, and returns the member's so far.
func (m *Member[F]) conclude(err error, leave func()) error {
	tell := err != nil && !runHasEnded(m.node)
	m.Lock()
	defer m.Unlock()
	switch {
	case err == nil:
		if leave != nil && m.err == nil {
			leave()
		}
		return m.err
	case m.err == nil:
		m.fail(err, &abort{m.node.Index(), err}, tell)
		return err
	case errors.Is(err, m.err):
		if hidden, ok := err.(*masked); ok { //nolint:errorlint // what the user has wrapped stays as it is
			return hidden.cause
		}
		return err
	case errors.Is(err, context.Canceled): // it only saw its context end
		return m.err
	default:
		return fmt.Errorf("%w; and then: %w", m.err, err)
	}
}

// runHasEnded reports whether the run has ended, or n's node has crashed. No
// context of the caller's can tell.
func runHasEnded(n *netsim.Node) bool { return n.Sleep(context.Background(), 0) != nil }

// close frees what the member holds, even if the user's function has panicked.
func (m *Member[F]) close() {
	m.Lock()
	defer m.Unlock()
	m.finished = true
	m.cancel(nil)
	m.conn.Close()
	m.closeRooms()
}

// Err returns the error with which the member has failed, if it has.
func (m *Member[F]) Err() error { return m.err }

// Send sends a frame. If it cannot, the member fails.
func (m *Member[F]) Send(p topology.Port, f F) {
	if m.err != nil || m.finished {
		return
	}
	if err := m.conn.Send(p, envelope[F]{Frame: f}); err != nil {
		m.Fail(fmt.Errorf("%s: %w", m.name, err))
	}
}

// Finish says that no other node needs this one any more. Nothing more is read.
func (m *Member[F]) Finish() {
	m.finished = true
	m.conn.Close()
}

// Fail ends the member's part with err, unless it has failed already, and has the
// other nodes fail too.
func (m *Member[F]) Fail(err error) { m.fail(err, &abort{m.node.Index(), err}, true) }

// fail floods the notice over all links, which needs no routes or tree, and so
// works even for a node whose options were refused.
func (m *Member[F]) fail(err error, notice *abort, tell bool) {
	if m.err != nil {
		return
	}
	m.err = err
	if tell && !m.finished {
		for p := range topology.Port(m.node.Graph().Degree(m.node.Index())) {
			_ = m.conn.Send(p, envelope[F]{Abort: notice}) // err is the one to report
		}
	}
	m.cancel(err)
	m.conn.Close()
	m.closeRooms()
}
