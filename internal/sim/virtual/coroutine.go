package virtual

import (
	"time"

	"github.com/parley/parley/internal/sim"
)

// A Coroutine runs tasks, one after another. The nodes' lock passes to it when it
// is resumed, and back when it yields.
type Coroutine struct {
	handoff
	loop   *Loop
	task   *sim.Task // nil between tasks
	life   *sim.Life // of a job's task, its host
	exited bool      // a task called runtime.Goexit, so it can take no other
	place  int32     // in Loop.all
	watch  watch
}

// Task returns the task that the coroutine runs.
func (c *Coroutine) Task() *sim.Task { return c.task }

func (c *Coroutine) serve() {
	defer func() {
		if c.task != nil {
			// Pause here: going on would pass the Goexit to the loop.
			c.exited = true
			c.finish()
		}
	}()
	for c.task != nil {
		c.loop.mu.Unlock()
		c.task.Run()
		c.finish()
	}
}

func (c *Coroutine) finish() {
	c.loop.mu.Lock()
	c.loop, c.task, c.life = nil, nil, nil
	c.yield()
}

// retire ends a coroutine that has no task.
func (c *Coroutine) retire() {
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

// A Pool keeps idle coroutines and the watchdog's ticker, so that the runs of one search
// can share them. The zero Pool is empty. It serves one run at a time.
type Pool struct {
	idle []*Coroutine
	made uint64
	tick *time.Ticker
}

// ticker returns a running ticker, which the caller must stop.
func (p *Pool) ticker(period time.Duration) *time.Ticker {
	if p.tick == nil {
		p.tick = time.NewTicker(period)
	} else {
		p.tick.Reset(period)
	}
	return p.tick
}

func (p *Pool) get() *Coroutine {
	if last := len(p.idle) - 1; last >= 0 {
		c := p.idle[last]
		p.idle = p.idle[:last]
		return c
	}
	c := new(Coroutine)
	c.init(c.serve)
	p.made++
	return c
}

func (p *Pool) put(c *Coroutine) {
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
