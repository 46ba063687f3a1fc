package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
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
	loadSteps  = 20  // from no load to the bound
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

// A sample is what one load gave.
type sample struct {
	latency float64 // the mean, in milliseconds
	carried float64 // the packets delivered each second, for each node that sends
}

// measure has each node send so many packets a second, at random times and to random
// ones of its destinations.
func measure(ctx context.Context, g topology.Graph, to traffic, load float64, opts ...router.Option) (sample, error) {
	// Between these times the network has filled, and every node is still sending.
	from, until := warmUp/load, (packets-warmUp)/load
	var total time.Duration
	var carried float64
	_, err := netsim.Run(ctx, g, func(ctx context.Context, n *netsim.Node) error {
		_, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[packet]) error {
			n.Go(ctx, "offer", func(ctx context.Context, n *netsim.Node) error { return offer(ctx, n, c, to[n.Index()], load) })
			return readAll(ctx, c, func(m router.Message[packet]) {
				n.Shared(func() {
					if m.Body.Measured {
						total += n.Now() - m.Body.Due
					}
					if now := n.Now().Seconds(); from <= now && now < until {
						carried++
					}
				})
			})
		}, opts...)
		return err
	}, netsim.Virtual(), netsim.Seed(1), netsim.Bandwidth(bandwidth), netsim.Jitter(linkDelay, linkDelay))
	senders := float64(len(slices.DeleteFunc(slices.Clone(to), func(list []int) bool { return len(list) == 0 })))
	return sample{total.Seconds() * 1000 / (packets - warmUp) / senders, carried / (until - from) / senders}, err
}

func offer(ctx context.Context, n *netsim.Node, c *router.Conn[packet], destinations []int, load float64) error {
	var due time.Duration
	for i := 0; i < packets && len(destinations) > 0; i++ {
		due += time.Duration(n.Rand().ExpFloat64() / load * float64(time.Second))
		if err := n.Sleep(ctx, due-n.Now()); err != nil {
			return err
		}
		to := destinations[n.Rand().IntN(len(destinations))]
		if err := c.Send(ctx, to, packet{due, i >= warmUp}); err != nil {
			return err
		}
	}
	c.CloseSend()
	return nil
}

// bound returns the load at which the busiest arc never rests. It sends one packet to
// each destination, and sees how many that arc carries. The hot spot has fewer
// destinations than other nodes, so its own packets count for a little too little.
func bound(ctx context.Context, g topology.Graph, to traffic) (float64, error) {
	t, err := deliver(ctx, g, to, router.Option{}, netsim.Virtual(), netsim.Seed(1))
	each := len(slices.MaxFunc(to, func(a, b []int) int { return len(a) - len(b) }))
	return bandwidth / packetSize * float64(each) / float64(t.busiest), err
}

// row has fixed widths, so that each is shown as soon as it is measured.
const row = "%-24v  %7v  %7v  %7v  %12v\n"

// curve raises the load on a network until it saturates.
func curve(ctx context.Context, out io.Writer, nw network, to traffic) (s plot.Series, err error) {
	s.Name = nw.name
	s.Limit, err = bound(ctx, nw.graph, to)
	if err != nil {
		return s, err
	}
	for step := 1; step <= 2*loadSteps; step++ {
		load := s.Limit * float64(step) / loadSteps
		got, err := measure(ctx, nw.graph, to, load)
		if err != nil {
			return s, err
		}
		s.X, s.Y = append(s.X, load), append(s.Y, got.latency)
		fmt.Fprintf(out, row, nw.name, round(s.Limit), round(load), round(got.carried), fmt.Sprintf("%.1f ms", got.latency))
		if got.latency >= saturated*s.Y[0] {
			break
		}
		if got.latency < flat*s.Y[0] {
			step++
		}
	}
	return s, nil
}

func round(load float64) string { return fmt.Sprintf("%.0f", load) }

func compareLatency(ctx context.Context, out io.Writer, networks []network, to traffic, pattern, file string) error {
	chart := plot.Chart{
		Title:  fmt.Sprintf("%d nodes, %s traffic, 1 ms for each packet on a link", len(to), pattern),
		XTitle: "offered load (packets a second from each node)", YTitle: "mean latency (ms)",
		LimitTitle: "the busiest arc's bound",
	}
	fmt.Fprintf(out, row, "packets/s per node", "bound", "offered", "carried", "mean latency")
	for _, nw := range networks {
		s, err := curve(ctx, out, nw, to)
		if err != nil {
			return err
		}
		chart.Series = append(chart.Series, s)
	}
	svg, err := chart.SVG()
	if err != nil {
		return err
	}
	return os.WriteFile(file, svg, 0o666)
}
