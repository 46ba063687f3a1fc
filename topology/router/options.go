package router

import (
	"errors"
	"fmt"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// An Option changes how [Join] behaves on one node. Of repeats the last wins. The
// zero Option changes nothing.
type Option struct{ apply func(*settings) error }

// Buffer lets the node have n packets at the far end of each of its arcs, or on
// their way there, for each number of hops made. n must be at least 1; the default
// is 2. A link is idle while its sender waits for a buffer, so raise it if a link's
// round trip is not short beside the time that it takes to send a packet.
func Buffer(n int) Option {
	return Option{func(s *settings) error {
		s.buffer = n
		return positive("Buffer", n)
	}}
}

// Window lets the node have n unread messages at each other node, or on their way
// there. n must be at least 1; the default is 8.
func Window(n int) Option {
	return Option{func(s *settings) error {
		s.window = n
		return positive("Window", n)
	}}
}

func positive(option string, n int) error {
	if n < 1 {
		return fmt.Errorf("router: %s(%d) would let nothing be sent; it must be at least 1", option, n)
	}
	return nil
}

// NextPort routes by f, which gives the port by which a packet at one node goes on
// to another. f must always give the same answer, or messages may overtake each
// other, and it must not call the [Conn]. It is asked only about packets that are
// sent, so it need not join all pairs. If it gives no port or one that is no arc
// out of the node, or a route passes Len−1 hops, the network fails with
// [topology.ErrDisconnected].
//
// The default is the graph's own method NextPort if it has one, as a [topology.Grid]
// and a [topology.Cube] do. On other graphs it is a shortest route along arcs, with
// ties broken so as to spread the load.
func NextPort(f func(at, to int) (topology.Port, bool)) Option {
	return Option{func(s *settings) error {
		s.next = f
		if f == nil {
			return errors.New("router: NextPort: the function is nil")
		}
		return nil
	}}
}

// settings is all that a node's core knows before the first message.
type settings struct {
	graph          topology.Graph
	self           int
	buffer, window int
	next           routing
	lastClass      int32 // packets that have made this many hops, or more, share their buffers

	up   topology.Port // in the tree on which the end is agreed; noPort at its root
	down []topology.Port
}

func configure(n *netsim.Node, opts []Option) (settings, error) {
	g := n.Graph()
	s := settings{graph: g, self: n.Index(), buffer: 2, window: 8, lastClass: int32(g.Len())}
	for _, o := range opts {
		if o.apply == nil {
			continue
		}
		if err := o.apply(&s); err != nil {
			return s, err
		}
	}
	a := atlasOf(n)
	err := a.split
	if s.next == nil {
		s.next, err = a.routes()
	}
	if err != nil {
		return s, fmt.Errorf("router: %w", err)
	}
	s.up, s.down = a.place(s.self)
	return s, nil
}
