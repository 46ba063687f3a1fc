package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/parley/parley/examples/plot"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

const (
	packetSize = 1000      // bytes
	bandwidth  = 1_000_000 // bytes a second, so a packet takes 1 ms on each link
	linkDelay  = 100 * time.Microsecond
	packets    = 250 // from each node, at each load
	warmUp     = 50  // of those, not measured
	loadSteps  = 20  // from no load to all that the links could carry
	flat       = 1.5 // below this many times the first latency, every other step is skipped
	saturated  = 10  // a line ends once latency is this many times its first value
)

// A packet says when it was due to be sent, so the time that its sender was held up
// counts. Nodes can compare times only because they are on one host.
type packet struct {
	Due      time.Duration
	Measured bool
}

// WireSize is what netsim.Bandwidth charges for the packet.
func (packet) WireSize() int64 { return packetSize }

// latency returns the mean, in milliseconds, when each node sends so many packets a
// second, at random times and to random other nodes.
func latency(ctx context.Context, cube topology.Cube, load float64) (float64, error) {
	var total time.Duration
	_, err := netsim.Run(ctx, cube, func(ctx context.Context, n *netsim.Node) error {
		_, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[packet]) error {
			n.Go(ctx, "offer", func(ctx context.Context, n *netsim.Node) error { return offer(ctx, n, c, load) })
			return readAll(ctx, c, func(m router.Message[packet]) {
				if m.Body.Measured {
					n.Shared(func() { total += n.Now() - m.Body.Due })
				}
			})
		})
		return err
	}, netsim.Virtual(), netsim.Seed(1), netsim.Bandwidth(bandwidth), netsim.Jitter(linkDelay, linkDelay))
	return total.Seconds() * 1000 / float64(cube.Len()*(packets-warmUp)), err
}

func offer(ctx context.Context, n *netsim.Node, c *router.Conn[packet], load float64) error {
	nodes := n.Graph().Len()
	var due time.Duration
	for i := range packets {
		due += time.Duration(n.Rand().ExpFloat64() / load * float64(time.Second))
		if err := n.Sleep(ctx, due-n.Now()); err != nil {
			return err
		}
		to := (n.Index() + 1 + n.Rand().IntN(nodes-1)) % nodes
		if err := c.Send(ctx, to, packet{due, i >= warmUp}); err != nil {
			return err
		}
	}
	c.CloseSend()
	return nil
}

// capacity is the load that would keep all the links busy, if all were used equally.
func capacity(cube topology.Cube) float64 {
	hops := 0
	for to := range cube.Len() {
		hops += cube.Distance(0, to)
	}
	return bandwidth / packetSize * float64(cube.OutDegree(0)*(cube.Len()-1)) / float64(hops)
}

// compareLatency raises the load on each cube until it saturates.
func compareLatency(ctx context.Context, out io.Writer, cubes []topology.Cube, longest int, file string) error {
	if most := maxHops / packets; cubes[0].Len() > most/longest {
		return fmt.Errorf("the %v is too large for -plot: the limit is %d for nodes·n·(k-1)", cubes[0], most)
	}
	chart := plot.Chart{Title: fmt.Sprintf("%d nodes, 1 ms for each packet on a link", cubes[0].Len()),
		XTitle: "offered load (packets a second from each node)", YTitle: "mean latency (ms)"}
	const row = "%-24v  %18v  %12v\n" // of fixed widths, so that each is shown as soon as it is measured
	fmt.Fprintf(out, row, "cube", "packets/s per node", "mean latency")
	for _, cube := range cubes {
		s := plot.Series{Name: cube.String()}
		for step := 1; step <= 2*loadSteps && (step == 1 || s.Y[len(s.Y)-1] < saturated*s.Y[0]); step++ {
			load := capacity(cube) * float64(step) / loadSteps
			mean, err := latency(ctx, cube, load)
			if err != nil {
				return err
			}
			s.X, s.Y = append(s.X, load), append(s.Y, mean)
			fmt.Fprintf(out, row, cube, math.Round(load), fmt.Sprintf("%.1f ms", mean))
			if mean < flat*s.Y[0] {
				step++
			}
		}
		chart.Series = append(chart.Series, s)
	}
	svg, err := chart.SVG()
	if err != nil {
		return err
	}
	return os.WriteFile(file, svg, 0o666)
}
