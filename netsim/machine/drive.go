package machine

import (
	"context"
	"errors"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/internal/turn"
)

// Drive runs m on node n: it calls Start, and then Receive for each message of c and
// Timeout for the timer, one at a time. It returns nil once m has called [Turn.Finish].
// Otherwise it returns the error of a turn, of the disk, of c or of ctx.
//
// Give it a new machine in each life of a node, and a Conn from [netsim.Listen] if
// nodes may restart. Another goroutine of the node gives the machine input by sending
// to [netsim.Self] on c. Read the machine's fields only after Drive has returned.
func Drive[M any](ctx context.Context, n *netsim.Node, c *netsim.Conn[M], m Machine[M]) error {
	if n == nil || c == nil || m == nil {
		return errors.New("machine: Drive needs a node, a Conn and a machine, and one is nil")
	}
	d := &driver[M]{node: n, conn: c, machine: m, listener: turn.ListenerOf(ctx)}
	log := d.turn.log()
	log.Attach(n, d.listener != nil)
	log.Sends = d.firstSends[:0]
	d.copies = !log.Flat && n.Faults().Duplicate
	defer d.stopTimer()

	receive := func(msg netsim.Message[M]) error { return m.Receive(&d.turn, msg) }
	err := m.Start(&d.turn)
	for {
		if err := log.Complete(err, receive); err != nil {
			return err
		}
		if err := d.perform(ctx); err != nil || log.Finished {
			return err
		}
		log.Clear()
		err = d.next(ctx)
	}
}

// A driver is the state of one call of Drive.
type driver[M any] struct {
	node     *netsim.Node
	conn     *netsim.Conn[M]
	machine  Machine[M]
	turn     Turn[M]
	listener turn.Listener // nil if there is no monitor
	copies   bool          // a message may share memory with its duplicate

	firstSends [2]turn.Send[M] // room for most turns, which saves each node an allocation

	timer  context.Context // ends when the timer is due; nil unless that is set
	cancel context.CancelFunc
	fired  bool // the last turn was a time-out
}

// perform carries out what the turn asked for.
func (d *driver[M]) perform(ctx context.Context) error {
	log := d.turn.log()
	if log.Timer != turn.Untouched || log.Finished {
		d.stopTimer()
	}
	if len(log.Writes) > 0 {
		if err := d.store(ctx, log.Writes); err != nil {
			return err
		}
	}
	if len(log.Facts) > 0 {
		if err := d.listener(d.node, log.Facts); err != nil {
			return err
		}
	}
	for i := range log.Sends {
		if err := d.conn.Send(log.Sends[i].Port, log.Sends[i].Body); err != nil {
			return err
		}
	}
	if log.Timer == turn.Set && !log.Finished {
		d.timer, d.cancel = d.node.WithTimeout(ctx, log.Delay)
	}
	return nil
}

// store makes writes outlast a restart of the node. A job's node has none, since each
// attempt begins afresh on every node, so there they need no Sync.
func (d *driver[M]) store(ctx context.Context, writes []turn.Write) error {
	for _, w := range writes {
		d.node.Store(w.Key, w.Value)
	}
	if err := d.node.Sync(ctx); !errors.Is(err, sim.ErrSyncInJob) {
		return err
	}
	return nil
}

func (d *driver[M]) stopTimer() {
	if d.timer != nil {
		d.cancel()
		d.timer = nil
	}
}

// next waits for a message or the timer, and calls the machine with it.
func (d *driver[M]) next(ctx context.Context) error {
	wait := ctx
	if d.timer != nil && !d.messageGoesFirst() {
		wait = d.timer
	}
	msg, err := d.conn.Recv(wait)
	d.fired = err != nil && d.timer != nil && errors.Is(err, context.DeadlineExceeded)
	switch {
	case d.fired && ctx.Err() != nil: // the timer's end is no error
		return ctx.Err()
	case d.fired:
		d.stopTimer()
		return d.machine.Timeout(&d.turn)
	case err != nil:
		return err
	case d.copies:
		msg.Body = own(d.turn.log(), msg.Body)
	}
	return d.machine.Receive(&d.turn, msg)
}

// messageGoesFirst reports whether a message is waiting while the timer is due twice in
// a row. A timer that is due goes before messages, so a short one would keep them out.
func (d *driver[M]) messageGoesFirst() bool {
	if !d.fired || d.timer.Err() == nil {
		return false
	}
	_, err := d.node.Select(d.timer, d.conn)
	return err == nil
}
