package natsnet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley/parley/internal/sim/remote"
	"github.com/parley/parley/topology"
)

// A host is this process's part in one run. The methods in this file are the
// engine's; they never touch the connection, whose calls may block. That is left
// to the workers.
type host struct {
	settings
	nc    *nats.Conn
	names names
	id    hostID
	nodes []int

	broker  *broker
	dismiss context.CancelFunc // ends the workers
	workers sync.WaitGroup
	all     *lane
	lanes   []*lane // by member, with nil for this host; set before started

	started  chan struct{} // the roster is final
	serving  chan struct{} // inbox is set
	decided  chan struct{} // the run has succeeded or failed
	finished chan struct{} // there is nothing more to read
	mute     chan struct{} // nothing more can be said to all

	mu     sync.Mutex
	ledger *ledger
	inbox  *remote.Receiver
	err    error // set before decided
	known  bool  // the other hosts can read that the run has failed
}

// grace is how long a host that must leave now waits for a connected broker.
const grace = time.Second

func newHost(nc *nats.Conn, n names, nodes []int, s settings) *host {
	h := &host{
		settings: s, nc: nc, names: n, nodes: nodes,
		started: make(chan struct{}), serving: make(chan struct{}),
		decided: make(chan struct{}), finished: make(chan struct{}), mute: make(chan struct{}),
	}
	rand.Read(h.id[:])
	h.all, h.ledger = newLane(h.id, n.from(h.id)), newLedger(h.id)
	return h
}

// Join implements [remote.Host].
func (h *host) Join(ctx context.Context, g topology.Graph, seed uint64, chosen bool) ([]int, uint64, error) {
	h.all.say(frame{kind: kindJoin, claim: claim{
		size: g.Len(), graph: fingerprintOf(g), seed: seed, chosen: chosen, lostAfter: h.lostAfter, nodes: spansOf(h.nodes),
	}})
	// The workers outlast ctx, to tell the other hosts that it has ended.
	work, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	h.broker, h.dismiss = newBroker(work, h.nc, h.names, h.settings), dismiss
	h.work(h.broker.watch)
	h.workers.Go(func() {
		defer close(h.finished)
		h.failIf(h.follow())
	})

	select {
	case <-h.started:
	case <-h.decided:
	case <-ctx.Done():
		h.failIf(h.unstarted(cancelled(ctx)))
	case <-time.After(h.joinTimeout):
		h.failIf(h.unstarted(fmt.Errorf("the run did not start in %v (see JoinTimeout)", h.joinTimeout)))
	}
	select {
	case <-h.started:
	case <-h.decided:
	}
	if closed(h.decided) {
		leaving, cancel := context.WithTimeout(ctx, 0) // no process has anything to say, so the grace is enough
		defer cancel()
		return nil, 0, h.Leave(leaving)
	}
	return h.nodes, h.ledger.seed, nil
}

// unstarted adds to err what the run is waiting for. It returns nil if the run has just started.
func (h *host) unstarted(err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ledger.started() {
		return nil
	}
	why := h.ledger.whyNotStarted()
	if trouble := h.broker.lastTrouble(); trouble != nil && (errors.Is(why, errNotJoined) || !h.broker.connected.Load()) {
		why = fmt.Errorf("%w: %w", why, trouble)
	}
	return fmt.Errorf("%w: %w", err, why)
}

// Serve implements [remote.Host].
func (h *host) Serve(in remote.Receiver) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inbox = &in
	if h.err != nil {
		in.Fail(h.err)
	}
	close(h.serving)
}

// Forward implements [remote.Host].
func (h *host) Forward(p remote.Envelope) error {
	return h.lanes[h.ledger.owner[p.To]-1].forward(&p, int(h.broker.maxPayload.Load()), h.maxQueue)
}

// End implements [remote.Host].
func (h *host) End(cause error) {
	if cause != nil {
		h.failIf(cause)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.ledger.stopped && !closed(h.decided) {
		h.all.say(frame{kind: kindStop})
	}
}

// Leave implements [remote.Host].
func (h *host) Leave(ctx context.Context) error {
	defer h.close()
	for _, l := range h.lanesIfStarted() {
		if l != nil {
			h.await(ctx, l.flushed())
		}
	}
	h.report(kindDone)
	h.await(ctx, nil)
	if h.err == nil {
		h.linger(ctx, nil, time.After(h.ledger.lostAfter)) // for the stream to be deleted
		return nil
	}
	if !h.isKnown() {
		h.linger(ctx, h.all.flushed(), nil)
	}
	if !h.isKnown() && h.broker.connected.Load() {
		select {
		case <-h.all.flushed():
		case <-h.mute:
		case <-time.After(grace):
		}
	}
	return h.err
}

func (h *host) lanesIfStarted() []*lane {
	if closed(h.started) {
		return h.lanes
	}
	return nil
}

// await waits for event, or for the run to be decided, which the end of ctx does.
func (h *host) await(ctx context.Context, event <-chan struct{}) {
	select {
	case <-event:
	case <-h.decided:
	case <-ctx.Done():
		h.failIf(cancelled(ctx))
	}
}

// linger gives the workers time for their last frames.
func (h *host) linger(ctx context.Context, event <-chan struct{}, limit <-chan time.Time) {
	select {
	case <-event:
	case <-limit:
	case <-h.finished:
	case <-h.mute:
	case <-ctx.Done():
	}
}

func (h *host) isKnown() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.known
}

// close ends the workers. They return at once, unless the connection holds its
// own lock while it writes to, or dials, a broker that does not respond. Nothing
// can interrupt that, so such a worker is left to end when the call does.
func (h *host) close() {
	h.dismiss()
	ended := make(chan struct{})
	go func() {
		h.workers.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(grace):
	}
}

// failIf fails the run, here and on the other hosts, unless err is nil or the run is decided.
func (h *host) failIf(err error) {
	if err == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	_, common := err.(commonError) //nolint:errorlint // a process may return one from a run of its own
	h.known = h.known || common
	if closed(h.decided) {
		return
	}
	if !h.known {
		h.all.say(frame{kind: kindFail, lost: errors.Is(err, ErrHostLost), text: shorten(err.Error(), int(h.broker.maxPayload.Load()))})
	}
	h.err = fmt.Errorf("run %q: %w", h.names, err)
	close(h.decided)
	if h.inbox != nil {
		h.inbox.Fail(h.err)
	}
}

// shorten keeps a panic's stack, and the like, within one frame. maxPayload is 0
// while the broker has not told it.
func shorten(text string, maxPayload int) string {
	const rest = headerSize + 8 // with the flag, the length and the ellipsis
	most := 8 << 10
	if maxPayload > rest {
		most = min(most, maxPayload-rest)
	}
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// cancelled returns an error that matches both the error and the cause of ctx.
func cancelled(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return context.Cause(ctx)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
