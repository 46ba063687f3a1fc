package job

import (
	"errors"
	"fmt"
	"time"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job/internal/stream"
	"github.com/parley/parley/topology"
)

// An Option changes how one member behaves. Of repeats the last wins. The zero Option
// changes nothing.
type Option struct{ apply func(*settings) }

// Timeout is how long another member may confirm nothing before the attempt fails. It
// does not limit how long a job runs. The default is 3 s, and the least 10 ms.
func Timeout(d time.Duration) Option { return Option{func(s *settings) { s.timeout = d }} }

// AtLeast is the fewest members, this one included, with which [Job.Run] makes an
// attempt. The default is 1.
func AtLeast(members int) Option { return Option{func(s *settings) { s.atLeast = members }} }

type settings struct {
	timeout time.Duration
	atLeast int
}

func (s settings) tick() time.Duration { return s.timeout / stream.Ticks }

const (
	defaultTimeout = 3 * time.Second
	leastTimeout   = 10 * time.Millisecond
	maxName        = 1000 // bytes; each packet has the name beside its segment
)

// settle applies the options, and checks that a job can run where n does.
func settle(n *netsim.Node, name string, opts []Option) (settings, error) {
	s, size := settings{timeout: defaultTimeout, atLeast: 1}, n.Graph().Len()
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&s)
		}
	}
	switch {
	case name == "" || len(name) > maxName:
		return s, fmt.Errorf("want a name of 1 to %d bytes", maxName)
	case s.timeout < leastTimeout:
		return s, fmt.Errorf("Timeout(%v): want at least %v", s.timeout, leastTimeout)
	case s.atLeast < 1 || s.atLeast > size:
		return s, fmt.Errorf("AtLeast(%d): want from 1 to %d, which is the number of members", s.atLeast, size)
	case door.Searched(n):
		return s, fmt.Errorf("a search of schedules would take any delay for a loss; explore the job's function by itself, and the service with explore.Seeds: %w",
			errors.ErrUnsupported)
	case door.Task(n).Life().Outer() != door.Task(n).Life():
		return s, sim.Unsupported("Join", "in a job")
	}
	for peer := range size {
		if _, linked := topology.PortTo(n.Graph(), n.Index(), peer); !linked && peer != n.Index() {
			return s, fmt.Errorf("the members need a complete graph, and node %d has no link to node %d", n.Index(), peer)
		}
	}
	return s, nil
}
