package election

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// A reading is one way to understand Capture's rules.
type reading func(c *captor[int], from topology.Port, m message[int])

// An audit is what a run of Capture is checked for.
type audit func(g topology.Graph, nodes []captor[int]) error

// An active node of level l owns l others.
func ownsItsLevel(g topology.Graph, nodes []captor[int]) error {
	owned := make([]int, len(nodes))
	for node, c := range nodes {
		if c.status == captured {
			parent, _ := g.Peer(node, c.parent)
			owned[parent]++
		}
	}
	for node, c := range nodes {
		if c.status == active && owned[node] < c.level {
			return fmt.Errorf("ownership: node %d is active at level %d, and owns %d", node, c.level, owned[node])
		}
	}
	return nil
}

// At most N/(l+1) nodes ever reach level l.
func fewReachEachLevel(_ topology.Graph, nodes []captor[int]) error {
	at := make([]int, len(nodes))
	for _, c := range nodes {
		at[c.level]++
	}
	for level, reached := len(nodes)-1, 0; level > 0; level-- {
		reached += at[level]
		if reached > len(nodes)/(level+1) {
			return fmt.Errorf("crowding: %d nodes reached level %d", reached, level)
		}
	}
	return nil
}

// audited is Capture under a reading, with the audits after every message.
func audited(g topology.Graph, handle reading, audits ...audit) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		nodes, ids := make([]captor[int], g.Len()), make([]int, g.Len())
		for i := range ids {
			ids[i] = i
		}
		_, err := Run(ctx, g, ids, func(ctx context.Context, n *netsim.Node, id int, _ ...Option) (Outcome[int], error) {
			c := &nodes[n.Index()]
			c.voter = wake(ctx, captureModel, n, id, nil)
			c.advance()
			for from, m := range c.messages(ctx) {
				handle(c, from, m)
				for _, check := range audits {
					if err := check(g, nodes); err != nil {
						return Outcome[int]{}, err
					}
				}
			}
			return c.leave(ctx)
		}, opt, netsim.Virtual(), netsim.Jitter(0, time.Second))
		return err
	}
}

func TestCaptureKeepsItsLemmas(t *testing.T) {
	right := (*captor[int]).handle
	explore.Check(t, audited(topology.Shuffle(topology.Complete(4), 1), right, ownsItsLevel, fewReachEachLevel))
	for seed := range uint64(40) {
		g := topology.Shuffle(topology.Complete(5+seed), seed)
		if err := audited(g, right, ownsItsLevel, fewReachEachLevel)(t.Context(), netsim.Seed(seed)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWrongReadingsOfCaptureAreCaught(t *testing.T) {
	unless := func(wrong func(*captor[int], message[int]) bool) reading {
		return func(c *captor[int], from topology.Port, m message[int]) {
			if !wrong(c, m) {
				c.handle(from, m)
			}
		}
	}
	for _, c := range []struct {
		name, symptom string
		nodes         int
		audits        []audit
		reading       reading
	}{
		{"a dead node ignores help", "deadlock", 3, nil, unless(func(c *captor[int], m message[int]) bool {
			return m.Kind == help && c.status != active
		})},
		{"a dead node counts accept", "crowding", 3, []audit{fewReachEachLevel}, unless(func(c *captor[int], m message[int]) bool {
			if m.Kind == accept && c.status != active {
				c.level++
			}
			return false
		})},
		{"a dead node resumes on accept", "two leaders", 4, nil, unless(func(c *captor[int], m message[int]) bool {
			if m.Kind == accept && c.status != active {
				c.level++
				c.advance()
			}
			return false
		})},
		{"captures are dropped while waiting", "deadlock", 4, nil, unless(func(c *captor[int], m message[int]) bool {
			return m.Kind == capture && len(c.queue) > 0
		})},
		{"help is sent at once for every capture", "ownership", 4, []audit{ownsItsLevel}, func(c *captor[int], from topology.Port, m message[int]) {
			switch {
			case m.Kind == capture && c.status == captured:
				c.queue = append(c.queue, challenge[int]{from, m})
				c.send(c.parent, help, m.Who, m.N)
			case m.Kind == defeat:
				c.submit(c.queue[0].from)
				fallthrough
			case m.Kind == victory:
				c.queue = c.queue[1:]
			default:
				c.handle(from, m)
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			errCaught := errors.New("caught")
			// Ascending ports hide some of these.
			for seed := range uint64(100) {
				s := audited(topology.Shuffle(topology.Complete(c.nodes), seed), c.reading, c.audits...)
				r := explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
					if err := s(ctx, opt); err != nil && strings.Contains(err.Error(), c.symptom) {
						return errCaught
					}
					return nil
				})
				if errors.Is(r.Err, errCaught) {
					t.Logf("caught on the ports of seed %d", seed)
					return
				}
			}
			t.Errorf("no schedule on %d nodes showed %q", c.nodes, c.symptom)
		})
	}
}
