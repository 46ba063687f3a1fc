package virtual

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

// A storm is the state of Chaos. Its actions come after all others of their instant,
// healing first, and are not counted among them. So a run that is given the faults
// that struck, as a script, is the same run, and one fault can be taken out of it.
type storm struct {
	dice   *fault.Storm // nil under a script
	sends  atomic.Int32 // still to go before the next fault, if it waits for sends
	posted uint64
}

const healing, striking = 1 << 62, 1 << 63

func (t *timeline) beginStorm() {
	r := t.Run
	if r.Chaos == nil {
		return
	}
	if r.Script == nil {
		t.storm.dice = fault.NewStorm(*r.Chaos, r.Seed, r.Graph.Len())
		t.planNext()
		return
	}
	for _, f := range *r.Script {
		t.postStrike(f.From, func() { t.strike(f) })
	}
}

// postStrike has do called at a time, with the lock held.
func (t *timeline) postStrike(at time.Duration, do func()) {
	if at < t.Run.Chaos.Until {
		a := &sim.Action{On: t.Run.LifeLocked(0), Passive: true, Do: func() {
			t.mu.Lock()
			do() // if an observer calls Goexit in it, the lock is free already
			t.mu.Unlock()
		}}
		t.storm.posted++
		t.post(queue.Rank{At: int64(at), Order: striking + t.storm.posted}, a)
	}
}

// planNext posts the next of the faults that come about once a period.
func (t *timeline) planNext() {
	at, node, sends := t.storm.dice.Next(t.Now(0))
	t.postStrike(at, func() {
		// If the last fault is still waiting for its sends, all is quiet, and this one does not wait.
		if t.storm.sends.Swap(0) > 0 || sends == 0 {
			t.strikeAt(node)
		} else {
			t.storm.sends.Store(int32(sends))
		}
		t.planNext()
	})
}

func (t *timeline) strikeAt(node int) { t.strike(t.storm.dice.Draw(t.Now(0), node)) }

// countSend strikes the sender, if the next fault has waited for enough sends.
func (t *timeline) countSend(l *sim.Life) {
	if t.storm.sends.Add(-1) != 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.postStrike(t.Now(0), func() { t.strikeAt(l.Index()) })
}

// Flush implements [sim.Scheduler].
func (t *timeline) Flush(ctx context.Context, l *sim.Life, d time.Duration) error {
	if t.storm.dice != nil {
		t.mu.Lock()
		if at, strikes := t.storm.dice.Sync(t.Now(0), d); strikes {
			t.postStrike(at, func() { t.strikeAt(l.Index()) })
		}
		t.mu.Unlock()
	}
	return t.await(ctx, &Timer{life: l, Length: d, silent: true})
}

// strike begins f, and posts its end. It needs the lock.
func (t *timeline) strike(f fault.Fault) {
	var heal *sim.Action
	t.Unlocked(func() { heal = t.Run.Inflict(f) })
	if heal != nil {
		t.post(queue.Rank{At: int64(f.Until), Order: healing + uint64(len(t.Run.Struck))}, heal)
	}
}
