package virtual

import (
	"sync"
	"sync/atomic"

	"github.com/parley/parley/internal/sim"
)

// derivedContexts keeps the timeouts from which contexts may have been derived. The end
// of a timeout's source, its life or a context of the process's own, reaches those between
// turns: package context could tell of it only from another goroutine, which no seed controls.
//
// It has a lock of its own, since a context is derived with and without the nodes' lock.
type derivedContexts struct {
	count atomic.Int32
	mu    sync.Mutex
	lives map[*sim.Life]timeoutsBySource
}

// timeoutsBySource lets one look serve all the timeouts that a channel's closing would end.
type timeoutsBySource map[<-chan struct{}]map[*timeout]struct{}

func (d *derivedContexts) add(t *timeout) {
	life, source := t.Owner().Outer(), t.Source().Done()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lives == nil {
		d.lives = map[*sim.Life]timeoutsBySource{}
	}
	if d.lives[life] == nil {
		d.lives[life] = timeoutsBySource{}
	}
	if d.lives[life][source] == nil {
		d.lives[life][source] = map[*timeout]struct{}{}
	}
	d.lives[life][source][t] = struct{}{}
	d.count.Add(1)
}

func (d *derivedContexts) remove(t *timeout) {
	life, source := t.Owner().Outer(), t.Source().Done()
	d.mu.Lock()
	defer d.mu.Unlock()
	sources := d.lives[life]
	if _, kept := sources[source][t]; !kept {
		return
	}
	d.count.Add(-1)
	delete(sources[source], t)
	if len(sources[source]) == 0 {
		delete(sources, source)
	}
	if len(sources) == 0 {
		delete(d.lives, life)
	}
}

// catchUp ends what is derived from the timeouts of a life whose sources have ended.
// A nil life stands for all.
func (d *derivedContexts) catchUp(life *sim.Life) {
	if d.count.Load() > 0 {
		d.announce(life)
	}
}

func (d *derivedContexts) announce(life *sim.Life) {
	// One that ends may be the source of the next.
	for ended := d.takeEnded(life); len(ended) > 0; ended = d.takeEnded(life) {
		for _, t := range ended {
			t.Announce()
		}
	}
}

func (d *derivedContexts) takeEnded(life *sim.Life) (ended []*timeout) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if life != nil {
		ended = d.lives[life].takeEnded(nil)
	} else {
		for _, sources := range d.lives {
			ended = sources.takeEnded(ended)
		}
	}
	d.count.Add(-int32(len(ended)))
	return ended
}

func (sources timeoutsBySource) takeEnded(ended []*timeout) []*timeout {
	for source, timeouts := range sources {
		select {
		case <-source:
			for t := range timeouts {
				ended = append(ended, t)
			}
			delete(sources, source)
		default:
		}
	}
	return ended
}
