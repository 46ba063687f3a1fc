package natsnet

import (
	"fmt"
	"time"

	"github.com/parley/parley/internal/sim/wire"
)

// work starts a worker, whose error fails the run.
func (h *host) work(f func() error) { h.workers.Go(func() { h.failIf(f()) }) }

// follow opens the stream and acts on its frames, for as long as they matter.
// After a failure here, that is until the stream holds word of one.
func (h *host) follow() error {
	if err := h.broker.open(); err != nil {
		return commonError{err} // no other host has heard of this one
	}
	h.workers.Go(func() {
		h.failIf(h.all.run(h.broker))
		h.giveUp()
	})
	r := reader{broker: h.broker, self: h.id}
	defer r.stop()
	undecided := func() bool { return !h.reached(leaving) }
	for {
		data, err := r.next(undecided)
		if err != nil {
			return err
		}
		f, err := decodeFrame(data)
		if err != nil {
			h.failIf(fmt.Errorf("frame %d of the stream is malformed: %w", h.broker.cursor.Load(), err))
			continue
		}
		sender, err := h.enter(&f)
		if _, common := err.(commonError); common { //nolint:errorlint // the ledger does not wrap it
			return err
		}
		if err == nil && sender != nil {
			if f.kind == kindBye && f.from == h.id {
				return h.tidy()
			}
			err = h.act(sender, &f)
		}
		h.failIf(err)
	}
}

// enter passes a frame to the ledger. Once the run has failed, only the news that
// it has is of interest.
func (h *host) enter(f *frame) (*participant, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err == nil {
		return h.ledger.read(f)
	}
	if f.kind == kindFail && h.ledger.byID[f.from] != nil {
		return nil, commonError{h.err}
	}
	return nil, nil
}

// act does what a participant's frame calls for. It runs on the one goroutine that
// writes the ledger, which may therefore read it freely.
func (h *host) act(sender *participant, f *frame) error {
	switch l := h.ledger; {
	case f.kind == kindJoin && l.started():
		h.start()
	case f.kind == kindData:
		err := new(wire.EnvelopeReader).Read(f.envelopes, func(p wire.Envelope) error { return h.inbox.Deliver(p) })
		if err != nil {
			return fmt.Errorf("receiving from %v: %w", sender, err)
		}
	case f.kind == kindStop:
		h.inbox.Stop()
	case f.kind == kindDone && l.allDone():
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.state < leaving {
			h.all.say(frame{kind: kindBye})
			h.advance(leaving)
		}
	}
	return nil
}

// start sets the run going, and returns when the engine is ready for envelopes.
func (h *host) start() {
	outboxes := make([]*outbox, len(h.ledger.participants))
	for id, m := range h.ledger.byID {
		if id != h.id {
			o := newOutbox(h.id, h.names.to(id))
			outboxes[m.index] = o
			h.work(func() error { return o.run(h.broker) })
		}
	}
	h.mu.Lock()
	h.outboxes = outboxes
	h.advance(starting)
	h.mu.Unlock()
	h.work(func() error { return h.everyBeat(h.beat) })
	h.work(func() error { return h.everyBeat(h.purge) })
	h.await(h.broker.ctx, running, nil)
}

func (h *host) everyBeat(f func() error) error {
	ticker := time.NewTicker(h.ledger.lostAfter / patience)
	defer ticker.Stop()
	for {
		select {
		case <-h.broker.ctx.Done():
			return nil
		case <-ticker.C:
		}
		if h.reached(leaving) {
			return nil
		}
		if err := f(); err != nil {
			return err
		}
	}
}

// beat never lets beats pile up: a burst of them after an outage would count
// against hosts that have had no time to reconnect.
func (h *host) beat() error {
	if closed(h.all.flushed()) {
		h.report(kindBeat)
	}
	return nil
}

// report tells all hosts how far this one has read and written.
func (h *host) report(k kind) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state >= leaving {
		return
	}
	f := frame{kind: k, cursor: h.broker.cursor.Load(), stored: make([]uint64, len(h.outboxes))}
	for i, o := range h.outboxes {
		if o != nil {
			f.stored[i] = o.stored.Load()
		}
	}
	h.all.say(f)
}

// purge removes the data that this host has read, and those of its own beats that all have.
func (h *host) purge() error {
	h.mu.Lock()
	readByAll := h.ledger.readByAll()
	h.mu.Unlock()
	if err := h.broker.purge(h.names.to(h.id), h.broker.cursor.Load()); err != nil {
		return err
	}
	return h.broker.purge(h.names.from(h.id), readByAll)
}

// tidy deletes the stream, if this host is the last to leave.
func (h *host) tidy() error {
	if h.ledger.gone < len(h.ledger.participants) {
		return nil
	}
	return h.broker.deleteStream()
}
