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

// A Protocol is what a [Driver] runs. Its functions are called with the lock held,
// and not after the driver has finished or failed.
type Protocol[F Frame] struct {
	Handle func(from int, p topology.Port, f *F) // a frame has come; it may be changed, but not kept
	Flush  func()                                // a batch of frames has been handled; nil to have them one by one
	Leave  func()                                // the user's function has returned nil
	Alarm  func()                                // the time given to SetAlarm has come; nil if there is never one
}

// A Driver is one node's part in a protocol whose messages have type F. Apart from
// [Driver.Run] and [Driver.Refuse], its methods need its lock.
//
// Release the lock with defer: under explore, a node that crashes in a Send runs
// only its deferred calls.
type Driver[F Frame] struct {
	sync.Mutex
	rooms
	name   string
	node   *netsim.Node
	conn   *netsim.Conn[envelope[F]]
	outbox outbox[F]

	finished bool
	cancel   context.CancelCauseFunc // ends the context of the user's function
	alarm    time.Duration
	rearm    context.CancelFunc // interrupts the reader's wait; nil if it has none
}

// Open opens the conversation of a protocol. The name also begins its errors.
func Open[F Frame](n *netsim.Node, name string) *Driver[F] {
	d := &Driver[F]{name: name, node: n, conn: netsim.Open[envelope[F]](n, name), cancel: func(error) {}, alarm: Never}
	d.lock, d.life = &d.Mutex, door.Task(n).Life()
	d.outbox.spares = sparesOf[F](n)
	return d
}

// Room returns a room. A deadlock report calls it by the protocol's name and this one.
func (d *Driver[F]) Room(name string) Room { return Room{&d.rooms, d.name + "/" + name} }

// Refuse is Run for a node that cannot take part. It tells the others, and returns err.
func (d *Driver[F]) Refuse(err error) error {
	defer d.close()
	return d.conclude(err, nil)
}

// Run calls f, and runs p beside it. It returns once f has, and the driver has
// finished or failed. The context of f ends if the driver fails.
func (d *Driver[F]) Run(ctx context.Context, p Protocol[F], f func(context.Context) error) error {
	defer d.close()
	if err := d.checkFaults(); err != nil {
		return err
	}
	d.ctx, d.cancel = context.WithCancelCause(ctx)

	wait := Start(ctx, d.node, d.name, func(ctx context.Context, n *netsim.Node) { d.read(ctx, n, p) })

	err := d.conclude(f(d.ctx), p.Leave)
	if waitErr := wait(context.Background()); err != nil || waitErr != nil {
		return cmp.Or(err, waitErr)
	}
	return d.conclude(nil, nil)
}

// checkFaults gives every node of a run the same answer, so none need be told.
func (d *Driver[F]) checkFaults() error {
	switch faults := d.node.Faults(); {
	case faults.Restart:
		return fmt.Errorf("%s: it cannot recover from a crash, so where nodes may restart it runs only in a job (see package netsim/job): %w", d.name, errors.ErrUnsupported)
	case faults != netsim.Faults{}:
		return fmt.Errorf("%s: links must keep order, and neither lose nor repeat messages, but this run has %+v: %w",
			d.name, faults, errors.ErrUnsupported)
	}
	return nil
}

// conclude takes the result of the user's function, and returns the driver's so far.
func (d *Driver[F]) conclude(err error, leave func()) error {
	tell := err != nil && !RunHasEnded(d.node)
	d.Lock()
	defer d.Unlock()
	switch {
	case err == nil:
		if leave != nil && d.err == nil {
			leave()
		}
		return d.err
	case d.err == nil:
		d.fail(err, &abort{d.node.Index(), err}, tell)
		return err
	case errors.Is(err, d.err):
		if hidden, ok := err.(*masked); ok { //nolint:errorlint // what the user has wrapped stays as it is
			return hidden.cause
		}
		return err
	case errors.Is(err, context.Canceled): // it only saw its context end
		return d.err
	default:
		return fmt.Errorf("%w; and then: %w", d.err, err)
	}
}

// close frees what the driver holds, even if the user's function has panicked.
func (d *Driver[F]) close() {
	d.Lock()
	defer d.Unlock()
	d.finished = true
	d.cancel(nil)
	d.conn.Close()
	d.closeRooms()
}

// Err returns the error with which the driver has failed, if it has.
func (d *Driver[F]) Err() error { return d.err }

func (d *Driver[F]) active() bool { return d.err == nil && !d.finished }

// Finish says that no other node needs this one any more. Nothing more is read.
func (d *Driver[F]) Finish() {
	d.sendBundles()
	d.finished = true
	d.conn.Close()
}

// Fail ends the driver's part with err, unless it has failed already, and has the
// other nodes fail too.
func (d *Driver[F]) Fail(err error) { d.fail(err, &abort{d.node.Index(), err}, true) }

// fail floods the notice over all links, which needs no routes or tree, and so
// works even for a node whose options were refused.
func (d *Driver[F]) fail(err error, notice *abort, tell bool) {
	if d.err != nil {
		return
	}
	d.err = err
	if tell && !d.finished {
		for p := range topology.Port(d.node.Graph().Degree(d.node.Index())) {
			_ = d.conn.Send(p, envelope[F]{Abort: notice}) // err is the one to report
		}
	}
	d.cancel(err)
	d.conn.Close()
	d.closeRooms()
}
