package natsnet

import "context"

// A state is how far a host has come in its run. It only moves forward, and a
// failure skips whatever states lie before leaving.
type state int

const (
	joining  state = iota // some nodes have no host yet
	starting              // every node has one, and the engine is not ready for envelopes yet
	running
	leaving // the run has succeeded or failed, and the other hosts are being told
	left    // they know, or cannot be told
)

// advance moves the host on to s, unless it is past that. It needs h.mu.
func (h *host) advance(s state) {
	if s > h.state {
		close(h.changed)
		h.state, h.changed = s, make(chan struct{})
	}
}

// current returns the state, and a channel that is closed when it changes.
func (h *host) current() (state, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state, h.changed
}

// reached reports whether the host is in state s, or past it.
func (h *host) reached(s state) bool {
	now, _ := h.current()
	return now >= s
}

// await returns true when the host reaches s, or when event, which may be nil, is
// closed. It returns false if ctx ends first.
func (h *host) await(ctx context.Context, s state, event <-chan struct{}) bool {
	for now, changed := h.current(); now < s; now, changed = h.current() {
		select {
		case <-changed:
		case <-event:
			return true
		case <-ctx.Done():
			return false
		}
	}
	return true
}
