package join

import (
	"context"
	"errors"
	"time"

	"github.com/parley/parley/netsim"
)

// SetAlarm asks for one call of [Protocol.Alarm] at a time on the node's clock, in
// place of any asked for before. Setting the same time again costs nothing.
func (d *Driver[F]) SetAlarm(at time.Duration) {
	if at != d.alarm {
		d.alarm = at
		d.disarm()
	}
}

func (d *Driver[F]) disarm() {
	if d.rearm != nil {
		d.rearm()
		d.rearm = nil
	}
}

// read is the child's loop. It ends when the conversation closes, or ctx or the run ends.
func (d *Driver[F]) read(ctx context.Context, n *netsim.Node, p Protocol[F]) {
	defer d.locked(d.disarm)
	var batch []netsim.Message[envelope[F]]
	for until := ctx; ; {
		if p.Alarm != nil {
			d.locked(func() { until = d.arm(ctx, n, until) })
		}
		msg, err := d.conn.Recv(until)
		switch {
		case err == nil:
			batch = d.handle(p, append(batch, msg))
		case errors.Is(err, netsim.ErrClosed):
			return
		case ctx.Err() == nil && until.Err() != nil:
			d.locked(func() { d.ring(p) })
		default:
			tell := !RunHasEnded(n)
			d.locked(func() {
				if !d.finished {
					d.fail(err, &abort{n.Index(), err}, tell)
				}
			})
			return
		}
	}
}

func (d *Driver[F]) locked(f func()) {
	d.Lock()
	defer d.Unlock()
	f()
}

// arm returns a context that ends at the alarm, or when SetAlarm moves it.
func (d *Driver[F]) arm(ctx context.Context, n *netsim.Node, current context.Context) context.Context {
	switch {
	case d.rearm != nil:
	case d.alarm == Never:
		current, d.rearm = context.WithCancel(ctx)
	default:
		current, d.rearm = n.WithTimeout(ctx, d.alarm-n.Now())
	}
	return current
}

// ring follows the end of a context from arm.
func (d *Driver[F]) ring(p Protocol[F]) {
	if d.rearm == nil { // the alarm has moved
		return
	}
	d.SetAlarm(Never)
	d.disarm()
	if d.active() {
		p.Alarm()
	}
}
