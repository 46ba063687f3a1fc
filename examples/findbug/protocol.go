package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// The nodes of a look-aside cache in front of a replicated store.
const (
	reader = iota
	cache
	primary
	replica
	writer
	nodes
)

var roles = []string{reader: "reader", cache: "cache", primary: "primary", replica: "replica", writer: "writer"}

type message struct {
	Verb    string
	Version int
}

func (m message) String() string { return fmt.Sprintf("%s v%d", m.Verb, m.Version) }

// A system holds what the nodes store. Each field belongs to one node.
type system struct {
	guarded bool // the correction: the cache refuses a version that it has seen invalidated
	stored  int  // primary
	cached  int  // cache; 0 is empty
	floor   int  // cache
}

// scenario has a reader miss the cache while a writer updates the store, and
// checks that the cache does not end up stale. The cache checks too, as it fills, so
// that a diagram marks the step that is at fault.
func scenario(guarded bool, more ...netsim.Option) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		s := &system{guarded: guarded, stored: 1}
		if _, err := netsim.Run(ctx, topology.Complete(nodes), s.process, append([]netsim.Option{opt}, more...)...); err != nil {
			return err
		}
		if s.cached != 0 && s.cached != s.stored {
			return stale(s.cached, s.stored)
		}
		return nil
	}
}

var errStale = errors.New("the cache is stale")

func stale(cached, stored int) error {
	return fmt.Errorf("%w: it holds v%d, and the store v%d", errStale, cached, stored)
}

func (s *system) process(ctx context.Context, n *netsim.Node) (err error) {
	c := netsim.Open[message](n, "kv")
	switch n.Index() {
	case reader:
		err = c.SendTo(primary, message{Verb: "get"})
	case writer:
		err = c.SendTo(primary, message{"put", 2})
	}
	expected := [nodes]int{reader: 1, cache: 2, primary: 3, replica: 1, writer: 1}[n.Index()]
	for ; err == nil && expected > 0; expected-- {
		var msg netsim.Message[message]
		msg, err = c.Recv(ctx)
		if err == nil {
			err = s.handle(c, msg.Body)
		}
	}
	return err
}

func (s *system) handle(c *netsim.Conn[message], m message) error {
	switch m.Verb {
	case "get":
		return c.SendTo(reader, message{"value", s.stored})
	case "value":
		return c.SendTo(cache, message{"fill", m.Version})
	case "fill":
		if !s.guarded || m.Version >= s.floor {
			s.cached = m.Version
		}
		if s.cached != 0 && s.cached < s.floor {
			return stale(s.cached, s.floor)
		}
	case "put":
		s.stored = m.Version
		return c.SendTo(replica, message{"copy", m.Version})
	case "copy":
		return c.SendTo(primary, message{"copied", m.Version})
	case "copied":
		return c.SendTo(writer, message{"stored", m.Version})
	case "stored":
		return c.SendTo(cache, message{"invalidate", m.Version})
	case "invalidate":
		s.cached, s.floor = 0, m.Version
	}
	return nil
}
