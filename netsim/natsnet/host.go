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

	"github.com/parley/parley/internal/sim/wire"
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
	all     *outbox

	mu       sync.Mutex
	state    state
	changed  chan struct{} // closed, and replaced, when state changes
	ledger   *ledger
	outboxes []*outbox      // by participant, with nil for this host; fixed from starting on
	inbox    *wire.Receiver // fixed from running on
	err      error          // why the run failed; fixed from leaving on
}

// grace is how long a host that must leave now waits for a connected broker.
const grace = time.Second

func newHost(nc *nats.Conn, n names, nodes []int, s settings) *host {
	h := &host{settings: s, nc: nc, names: n, nodes: nodes, changed: make(chan struct{})}
	rand.Read(h.id[:])
	h.all, h.ledger = newOutbox(h.id, n.from(h.id)), newLedger(h.id)
	return h
}

// Join implements [wire.Host].
func (h *host) Join(ctx context.Context, g topology.Graph, seed uint64, chosen bool) ([]int, uint64, error) {
	h.all.say(frame{kind: kindJoin, claim: claim{
		size: g.Len(), graph: wire.FingerprintOf(g), seed: seed, chosen: chosen, lostAfter: h.lostAfter, nodes: spansOf(h.nodes),
	}})
	// The workers outlast ctx, to tell the other hosts that it has ended.
	work, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	h.broker, h.dismiss = newBroker(work, h.nc, h.names, h.settings), dismiss
	h.work(h.broker.watch)
	h.workers.Go(func() {
		h.failIf(h.follow())
		h.lastWords()
		h.giveUp()
	})

	limited, cancel := context.WithTimeout(ctx, h.joinTimeout)
	defer cancel()
	if !h.await(limited, starting, nil) {
		why := fmt.Errorf("the run did not start in %v (see JoinTimeout)", h.joinTimeout)
		if ctx.Err() != nil {
			why = cancelled(ctx)
		}
		h.failIf(h.unstarted(why))
		h.await(work, starting, nil) // in case the last host has just joined
	}
	if h.reached(leaving) {
		cancel() // no process has anything to say, so the grace is enough
		return nil, 0, h.Leave(limited)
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

// Serve implements [wire.Host].
func (h *host) Serve(in wire.Receiver) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inbox = &in
	if h.err != nil {
		in.Fail(h.err)
	}
	h.advance(running)
}

// MaxMessage implements [wire.Carrier].
func (h *host) MaxMessage() (bytes int, name string) {
	limit := h.broker.limit.Load()
	return limit.bytes, limit.name
}

// Forward implements [wire.Carrier].
func (h *host) Forward(p wire.Envelope) error {
	return h.outboxes[h.ledger.owner[p.To]-1].forward(&p, *h.broker.limit.Load(), h.maxQueue)
}

// End implements [wire.Host].
func (h *host) End(cause error) {
	if cause != nil {
		h.failIf(cause)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.ledger.stopped && h.state < leaving {
		h.all.say(frame{kind: kindStop})
	}
}

// Leave implements [wire.Host].
func (h *host) Leave(ctx context.Context) error {
	defer h.close()
	h.mu.Lock()
	outboxes := h.outboxes
	h.mu.Unlock()
	for _, o := range outboxes {
		if o != nil && !h.await(ctx, leaving, o.flushed()) {
			h.failIf(cancelled(ctx))
		}
	}
	h.report(kindDone)
	if !h.await(ctx, leaving, nil) {
		h.failIf(cancelled(ctx))
	}
	if h.err == nil {
		ctx, cancel := context.WithTimeout(ctx, h.ledger.lostAfter)
		defer cancel()
		h.await(ctx, left, nil) // for the stream to be deleted
	} else if !h.await(ctx, left, h.all.flushed()) {
		h.lastWords()
	}
	return h.err
}

// lastWords gives a connected broker a moment to take the frames for all hosts.
func (h *host) lastWords() {
	if h.broker.connected.Load() {
		ctx, cancel := context.WithTimeout(h.broker.ctx, grace)
		defer cancel()
		h.await(ctx, left, h.all.flushed())
	}
}

// giveUp ends the wait to tell the other hosts, once this one can no longer read or write.
func (h *host) giveUp() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.advance(left)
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
	if common {
		defer h.advance(left)
	}
	if h.state >= leaving {
		return
	}
	if !common {
		h.all.say(frame{kind: kindFail, lost: errors.Is(err, ErrHostLost), text: shorten(err.Error(), h.broker.limit.Load().bytes)})
	}
	h.err = fmt.Errorf("run %q: %w", h.names, err)
	h.advance(leaving)
	if h.inbox != nil {
		h.inbox.Fail(h.err)
	}
}

// shorten keeps a panic's stack, and the like, within one frame. The limit of a
// frame is 0 while the broker has not told it.
func shorten(text string, limit int) string {
	const rest = headerSize + 8 // with the flag, the length and the ellipsis
	most := 8 << 10
	if limit > rest {
		most = min(most, limit-rest)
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
