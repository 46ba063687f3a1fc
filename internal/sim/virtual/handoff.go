//go:build !race

package virtual

import "iter"

// A handoff passes control between the loop and one coroutine. iter.Pull does
// that in half the time of a channel.
type handoff struct {
	next  func() (struct{}, bool)
	pause func(struct{}) bool
}

// init arranges for the first resume to call body.
func (h *handoff) init(body func()) {
	h.next, _ = iter.Pull(func(pause func(struct{}) bool) {
		h.pause = pause
		body()
	})
}

// resume runs the coroutine until it yields or ends.
func (h *handoff) resume() { h.next() }

func (h *handoff) yield() { h.pause(struct{}{}) }
