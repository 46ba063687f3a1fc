//go:build race

package virtual

// A handoff passes control between the loop and one coroutine. Under the race
// detector it uses channels, because there every iter.Pull leaks about 5 KB for
// good, and a property test makes millions.
type handoff struct{ in, out chan struct{} }

// init arranges for the first resume to call body.
func (h *handoff) init(body func()) {
	h.in, h.out = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(h.out)
		<-h.in
		body()
	}()
}

// resume runs the coroutine until it yields or ends.
func (h *handoff) resume() {
	h.in <- struct{}{}
	<-h.out
}

func (h *handoff) yield() {
	h.out <- struct{}{}
	<-h.in
}
