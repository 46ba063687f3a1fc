package join

import (
	"cmp"
	"context"
	"sync"

	"github.com/parley/parley/netsim"
)

// A hall is the part of a member that its rooms share.
type hall struct {
	lock  *sync.Mutex
	ctx   context.Context // of the user's function
	err   error
	rooms []Room
}

func (h *hall) closeRooms() {
	for _, r := range h.rooms {
		r.silent.Close()
	}
}

// A Room is where goroutines wait for the protocol. A channel or a sync.Cond will
// not do: Virtual and explore must know of every wait, and so must the search for a
// deadlock. So a goroutine receives on a conversation in which nobody sends, under
// a context that its waker cancels. That costs no message.
type Room struct {
	hall   *hall
	silent *netsim.Conn[bool]
}

// A Waiter stands for one call of [Room.Wait]. The zero Waiter is ready to use.
type Waiter struct {
	woken  bool
	cancel context.CancelFunc
}

// Wake makes w's wait return nil, even if it has not begun. It needs the member's lock.
func (w *Waiter) Wake() {
	if w.woken = true; w.cancel != nil {
		w.cancel()
	}
}

// Wait releases the member's lock until w is woken, ctx ends, or the member fails
// or its Run returns. It returns nil if and only if w was woken, whatever else has
// happened, so what the waker handed over is never lost.
func (r Room) Wait(ctx context.Context, w *Waiter) error {
	if w.woken {
		return nil
	}
	parent := ctx
	if ctx == r.hall.ctx {
		// If this one ends the member fails, which closes the room. Not deriving
		// from it saves most of the cost of a wait.
		parent = context.Background()
	}
	until, cancel := context.WithCancel(parent)
	defer cancel()
	w.cancel = cancel
	err := r.block(until)
	if w.woken {
		return nil
	}
	return cmp.Or(r.hall.err, ctx.Err(), err)
}

func (r Room) block(ctx context.Context) error {
	r.hall.lock.Unlock()
	defer r.hall.lock.Lock()
	_, err := r.silent.Recv(ctx)
	return err
}
