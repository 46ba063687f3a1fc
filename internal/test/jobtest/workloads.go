// Package jobtest has what the tests of jobs share: work from all four families of
// algorithms that knows its right answer, and a trial of real processes on any transport.
package jobtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
	"github.com/parley/parley/transfer/exchange"
)

// An Order is the argument of a job. No two attempts get the same Serial.
type Order struct {
	Workload int // its place in Workloads
	Serial   int
}

// A Workload is a process that knows nothing of jobs. Its messages carry the serial, and
// it fails on one that is stale, repeated or out of order.
type Workload struct {
	Name    string
	Graph   func(members int) topology.Graph
	Process func(ctx context.Context, n *netsim.Node, serial int) (int, error)
	// Sum is what the results of so many nodes add up to.
	Sum func(nodes, serial int) int
}

// Workloads has some of each family, on graphs that are larger and smaller than the service.
var Workloads = []Workload{
	{"chatter", complete(1), chatter, func(nodes, _ int) int { return nodes * (nodes - 1) * chatterRounds }},
	electing("ChangRoberts", ring, election.ChangRoberts[int]),
	{"Diffuse", ring, diffuse, func(int, int) int { return 1<<(diffuseDepth+1) - 1 }},
	{"router", cube, route, func(nodes, _ int) int { return nodes }},
	{"exchange", complete(0), trade, func(nodes, _ int) int { return (nodes - 1) * blockSize }},
	electing("Capture", complete(2), election.Capture[int]),
	electing("HirschbergSinclair", ring, election.HirschbergSinclair[int]),
	electing("Peterson", ring, election.Peterson[int]),
	electing("Echo", cube, election.Echo[int]),
	electing("Broadcast", func(int) topology.Graph { return topology.Complete(2) }, election.Broadcast[int]),
	{"Walk", complete(1), walk, func(int, int) int { return WalkKeys }},
}

// Graph is the graph of a job that runs the Workloads.
func Graph(members int, o Order) topology.Graph { return Workloads[o.Workload].Graph(members) }

// Process is the function of that job.
func Process(ctx context.Context, n *netsim.Node, o Order) (int, error) {
	return Workloads[o.Workload].Process(ctx, n, o.Serial)
}

// Check returns an error unless the results are right.
func (o Order) Check(results []int) error {
	w, sum := Workloads[o.Workload], 0
	for _, r := range results {
		sum += r
	}
	if want := w.Sum(len(results), o.Serial); sum != want {
		return fmt.Errorf("%s gave %v, which should add up to %d", w.Name, results, want)
	}
	return nil
}

func complete(extra int) func(int) topology.Graph {
	return func(members int) topology.Graph { return topology.Complete(members + extra) }
}

func ring(members int) topology.Graph { return topology.Ring(members + 2) }

func cube(int) topology.Graph { return testenv.Must(topology.NewCube(2, 2, topology.OneWay)) }

// electing gives node i the id serial+i, and has each node count whether it was elected,
// and whether it names the winner by an id of this attempt.
func electing(name string, graph func(int) topology.Graph, elect election.Algorithm[int]) Workload {
	return Workload{name, graph, func(ctx context.Context, n *netsim.Node, serial int) (int, error) {
		o, err := elect(ctx, n, serial<<10+n.Index())
		if err == nil && o.Leader != serial<<10+o.Node {
			err = fmt.Errorf("%s elected the id %d at node %d in attempt %d", name, o.Leader, o.Node, serial)
		}
		if o.Elected {
			return 1, err
		}
		return 0, err
	}, func(int, int) int { return 1 }}
}

const chatterRounds = 20

type remark struct{ Serial, Seq int }

// chatter has each node send to all others, and return as soon as it has heard from them.
func chatter(ctx context.Context, n *netsim.Node, serial int) (int, error) {
	c, degree := netsim.Open[remark](n, "chatter"), n.Graph().Degree(n.Index())
	for seq := range chatterRounds {
		for p := range topology.Port(degree) {
			if err := c.Send(p, remark{serial, seq}); err != nil {
				return 0, err
			}
		}
	}
	next := make([]int, degree)
	for range degree * chatterRounds {
		m, err := c.Recv(ctx)
		if err != nil {
			return 0, err
		}
		if want := (remark{serial, next[m.Port]}); m.Body != want {
			return 0, fmt.Errorf("got %v from node %d, want %v", m.Body, m.From, want)
		}
		next[m.Port]++
	}
	return degree * chatterRounds, nil
}

const diffuseDepth = 4

func diffuse(ctx context.Context, n *netsim.Node, serial int) (handled int, err error) {
	err = termination.Diffuse(ctx, n, 0, remark{serial, diffuseDepth}, func(_ context.Context, t *termination.Task[remark], m remark) error {
		handled++
		if m.Serial != serial {
			return fmt.Errorf("got work of attempt %d in attempt %d", m.Serial, serial)
		}
		if m.Seq == 0 {
			return nil
		}
		m.Seq--
		return errors.Join(t.Send(topology.Next, m), t.Send(topology.Prev, m))
	})
	return handled, err
}

// route has each node send to the one farthest from it in number.
func route(ctx context.Context, n *netsim.Node, serial int) (arrived int, err error) {
	opposite := n.Graph().Len() - 1 - n.Index()
	_, err = router.Join(ctx, n, func(ctx context.Context, c *router.Conn[int]) error {
		if err := c.Send(ctx, opposite, serial); err != nil {
			return err
		}
		c.CloseSend()
		for {
			m, err := c.Recv(ctx)
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			case m.Body != serial || m.From != opposite:
				return fmt.Errorf("got %+v in attempt %d", m, serial)
			}
			arrived++
		}
	})
	return arrived, err
}

// blockSize is more than a packet holds.
const blockSize = 70_000

// trade has node 0 fetch a block from each other node.
func trade(ctx context.Context, n *netsim.Node, serial int) (fetched int, err error) {
	block := func(node int) []byte { return bytes.Repeat([]byte{byte(serial + node)}, blockSize) }
	_, err = exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[int, []byte]) error {
		if n.Index() > 0 {
			return c.Offer(0, n.Index(), block(n.Index()), blockSize)
		}
		for key := 1; key < n.Graph().Len(); key++ {
			got, err := c.Request(ctx, key)
			if err != nil {
				return err
			}
			if !bytes.Equal(got, block(key)) {
				return fmt.Errorf("block %d is not the one offered in attempt %d", key, serial)
			}
			fetched += len(got)
		}
		return nil
	})
	return fetched, err
}

// WalkKeys is the size of the workload that calls Walk.
const WalkKeys = 30

func walk(ctx context.Context, n *netsim.Node, _ int) (int, error) {
	share, err := termination.Walk(ctx, n, nil, "", []string{"0"}, func(_ context.Context, _ *netsim.Node, key string) (int, []string, error) {
		number, next := Links(key, WalkKeys)
		return number, next, nil
	})
	return len(share), err
}

// Links returns the number of a key, and those that it leads to. The keys from "0", below
// count, form a binary tree, in which each also leads back to its parent.
func Links(key string, count int) (number int, next []string) {
	number = testenv.Must(strconv.Atoi(key))
	for _, to := range [...]int{2*number + 1, 2*number + 2, (number - 1) / 2} {
		if to < count {
			next = append(next, strconv.Itoa(to))
		}
	}
	return number, next
}
