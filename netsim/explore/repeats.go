package explore

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/internal/sim"
)

// repeated reports whether Seeds makes its n-th run twice. A pass means little if no seed
// would give the same run again. A small map often keeps its order, so even a short search
// needs several repeats: they are of the first three runs, and then of the squares.
func repeated(n int) bool {
	root := int(math.Sqrt(float64(n)))
	return n < 3 || root*root == n
}

// trySeed makes the n-th run of Seeds, and compares it with a repeat if it is one of those.
func (x *explorer) trySeed(ctx context.Context, worker, n int) *timedRun {
	plan := timedPlan{seed: x.nthSeed(n), pool: &x.pools[worker].Pool}
	if !repeated(n) {
		return x.runTimed(ctx, plan)
	}
	var first, second sendLog
	var strays strayWatch
	plan.sent = first.note
	if n == 0 { // reading stacks is slow
		plan.sent = func(s sim.Sending) {
			strays.note(s)
			first.note(s)
		}
	}
	t := x.runTimed(ctx, plan)
	t.diverged = strays.err()
	if t.err != nil || t.diverged != nil || t.misuse() != nil || t.blocked() || ctx.Err() != nil {
		return t
	}
	plan.sent = second.note
	again := x.runTimed(ctx, plan)
	if again.blocked() {
		return again
	}
	if how := difference(t, again, first.sends, second.sends); how != "" {
		t.diverged = fmt.Errorf("seed %d passed, but a repeat %s; %s", t.seed, how, usualCauses)
	}
	return t
}

// difference says how the repeat of a run that passed differs from it, if it does.
func difference(t, again *timedRun, before, after []loggedSend) string {
	for i := range min(len(before), len(after)) {
		if s := before[i]; s != after[i] {
			return fmt.Sprintf("differed at message %d, which node %d had sent on %q", i+1, s.node, s.conversation)
		}
	}
	switch {
	case again.err != nil:
		return fmt.Sprintf("had the error %q", firstLine(again.err))
	case len(before) != len(after):
		return fmt.Sprintf("sent %d messages and not %d", len(after), len(before))
	case t.audit.Course != again.audit.Course:
		return "set other timers, or sent its messages at other times"
	}
	return ""
}

// A sendLog notes the messages of a run.
type sendLog struct {
	mu    sync.Mutex // a stray goroutine may send
	sends []loggedSend
}

type loggedSend struct {
	node         int
	conversation string
	digest       uint64
}

func (l *sendLog) note(s sim.Sending) {
	digest := uint64(s.Port)
	// A job's packets hold gob, which writes the same map in any order.
	if !strings.HasPrefix(s.Conversation, sim.JobConn) {
		digest = sim.Mix(digest, s.Content)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sends = append(l.sends, loggedSend{s.Node, s.Conversation, digest})
}

// A strayWatch notices a send from a goroutine that netsim did not start. Go runs such
// goroutines in much the same order each time, so repeats alone would seldom show them.
type strayWatch struct{ found atomic.Pointer[error] }

func (w *strayWatch) note(s sim.Sending) {
	if w.found.Load() == nil && !sim.OnTask() {
		err := fmt.Errorf("node %d sends on %q at %s from a goroutine that netsim did not start, so no seed or schedule decides when; use Node.Go",
			s.Node, s.Conversation, sim.Caller())
		w.found.Store(&err)
	}
}

func (w *strayWatch) err() error {
	if err := w.found.Load(); err != nil {
		return *err
	}
	return nil
}
