package join

import (
	"cmp"
	"context"
	"sync"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
)

// rooms is the part of a driver that its Rooms share.
type rooms struct {
	lock    *sync.Mutex
	life    *sim.Life
	ctx     context.Context // of the user's function
	err     error
	waiters []*Waiter
	closed  bool
}

func (rs *rooms) closeRooms() {
	rs.closed = true
	for _, w := range rs.waiters {
		w.release()
	}
}

func (rs *rooms) enter(w *Waiter) {
	w.life, w.index, rs.waiters = rs.life, len(rs.waiters), append(rs.waiters, w)
}

func (rs *rooms) exit(w *Waiter) {
	last := len(rs.waiters) - 1
	moved := rs.waiters[last]
	rs.waiters[w.index], moved.index = moved, w.index
	rs.waiters[last], rs.waiters, w.life = nil, rs.waiters[:last], nil
}

// A Room is where goroutines wait for the protocol. A channel or a sync.Cond will
// not do: Virtual and explore must know of every wait, and so must the search for a
// deadlock. So a goroutine parks in the engine, as one in Recv does.
type Room struct {
	rooms *rooms
	name  string
}

// A Waiter stands for one call of [Room.Wait]. The zero Waiter is ready to use.
type Waiter struct {
	woken bool
	life  *sim.Life // nil unless it is waiting
	index int       // in rooms.waiters

	// The node's lock guards these.
	released bool
	queue    sim.WaitQueue
}

// Wake makes w's wait return nil, even if it has not begun. It needs the driver's lock.
func (w *Waiter) Wake() {
	w.woken = true
	if w.life != nil {
		w.release()
	}
}

func (w *Waiter) release() {
	mu := w.life.Lock()
	mu.Lock()
	w.released = true
	w.queue.WakeAll()
	mu.Unlock()
}

// Wait releases the driver's lock until w is woken, ctx ends, or the driver fails
// or its Run returns. It returns nil if and only if w was woken, whatever else has
// happened, so what the waker handed over is never lost.
func (r Room) Wait(ctx context.Context, w *Waiter) (err error) {
	if !w.woken && !r.rooms.closed {
		err = r.block(ctx, w)
	}
	if w.woken {
		return nil
	}
	return cmp.Or(r.rooms.err, ctx.Err(), err, netsim.ErrClosed)
}

func (r Room) block(ctx context.Context, w *Waiter) (err error) {
	rs := r.rooms
	if ctx == rs.ctx {
		// If this one ends the driver fails, which closes the room. The engine need
		// not watch it, which saves much of the cost of a wait.
		ctx = context.Background()
	}
	rs.enter(w)
	rs.lock.Unlock()
	defer func() {
		rs.lock.Lock()
		rs.exit(w)
	}()
	mu := rs.life.Lock()
	mu.Lock()
	for !w.released && err == nil {
		if err = rs.life.Interrupted(ctx); err == nil && rs.life.Park(ctx, &w.queue) {
			rs.life.Report(r.name, "")
		}
	}
	mu.Unlock()
	return err
}
