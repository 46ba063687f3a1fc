package sim

// A coroutine runs the goroutines of a virtual run, one after another.
type coroutine struct {
	handoff
	node    *Node // nil between jobs
	process Process
	seat    uint32 // among the goroutines of its run
	exited  bool   // a job called runtime.Goexit, so it can take no other
}

// serve is the body of a coroutine. The watchdog finds it in a dump of the
// stacks by its name and its receiver.
//
//go:noinline
func (c *coroutine) serve() {
	defer func() {
		if c.node != nil {
			// Pause here: going on would pass the Goexit to the engine.
			c.node, c.process, c.exited = nil, nil, true
			c.yield()
		}
	}()
	for c.node != nil {
		c.node.call(c.process)
		c.node, c.process = nil, nil
		c.yield()
	}
}

// retire ends a coroutine that has no job.
func (c *coroutine) retire() {
	if c.exited {
		aside(c.resume) // the Goexit passes to whoever resumes it
	} else {
		c.resume()
	}
}

// aside calls f on a goroutine of its own, and waits for that to end.
func aside(f func()) {
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		f()
	}()
	<-gone
}

// A Pool keeps idle coroutines, so that the runs of one search can share them.
// The zero Pool is empty. It serves one run at a time.
type Pool struct{ idle []*coroutine }

func (p *Pool) get() *coroutine {
	if last := len(p.idle) - 1; last >= 0 {
		c := p.idle[last]
		p.idle = p.idle[:last]
		return c
	}
	c := new(coroutine)
	c.init(c.serve)
	return c
}

func (p *Pool) put(c *coroutine) {
	if c.exited {
		c.retire()
	} else {
		p.idle = append(p.idle, c)
	}
}

// Close ends the coroutines.
func (p *Pool) Close() {
	// The caller may be locked to its thread, as in an init function, and the
	// runtime crashes if such a one resumes a coroutine that it did not make.
	aside(func() {
		for _, c := range p.idle {
			c.retire()
		}
	})
	p.idle = nil
}
