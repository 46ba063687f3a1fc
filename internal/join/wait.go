package join

import (
	"cmp"
	"context"
	"sync"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
)

// A hall is the part of a member that its rooms share.
type hall struct {
	lock    *sync.Mutex
	life    *sim.Life
	ctx     context.Context // of the user's function
	err     error
	waiters []*Waiter
	closed  bool
}

func (h *hall) closeRooms() {
	h.closed = true
	for _, w := range h.waiters {
		w.release()
	}
}

func (h *hall) enter(w *Waiter) {
	w.life, w.index, h.waiters = h.life, len(h.waiters), append(h.waiters, w)
}

func (h *hall) exit(w *Waiter) {
	last := len(h.waiters) - 1
	moved := h.waiters[last]
	h.waiters[w.index], moved.index = moved, w.index
	h.waiters[last], h.waiters, w.life = nil, h.waiters[:last], nil
}

// A Room is where goroutines wait for the protocol. A channel or a sync.Cond will
// not do: Virtual and explore must know of every wait, and so must the search for a
// deadlock. So a goroutine parks in the engine, as one in Recv does.
type Room struct {
	hall *hall
	name string
}

// A Waiter stands for one call of [Room.Wait]. The zero Waiter is ready to use.
type Waiter struct {
	woken bool
	life  *sim.Life // nil unless it is in the hall
	index int       // in hall.waiters

	// The node's lock guards these.
	released bool
	queue    sim.WaitQueue
}

// Wake makes w's wait return nil, even if it has not begun. It needs the member's lock.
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

// Wait releases the member's lock until w is woken, ctx ends, or the member fails
// or its Run returns. It returns nil if and only if w was woken, whatever else has
// happened, so what the waker handed over is never lost.
func (r Room) Wait(ctx context.Context, w *Waiter) (err error) {
	if !w.woken && !r.hall.closed {
		err = r.block(ctx, w)
	}
	if w.woken {
		return nil
	}
	return cmp.Or(r.hall.err, ctx.Err(), err, netsim.ErrClosed)
}

func (r Room) block(ctx context.Context, w *Waiter) (err error) {
	h := r.hall
	if ctx == h.ctx {
		// If this one ends the member fails, which closes the room. The engine need
		// not watch it, which saves much of the cost of a wait.
		ctx = context.Background()
	}
	h.enter(w)
	h.lock.Unlock()
	defer func() {
		h.lock.Lock()
		h.exit(w)
	}()
	mu := h.life.Lock()
	mu.Lock()
	for !w.released && err == nil {
		if err = h.life.Interrupted(ctx); err == nil && h.life.Park(ctx, &w.queue) {
			h.life.Report(r.name, "")
		}
	}
	mu.Unlock()
	return err
}
