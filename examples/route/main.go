// Route forwards packets hop by hop across a k-ary n-cube with a goroutine at
// each node, steers them round failed arcs, and compares the orientations.
//
//	go run ./examples/route -k 4 -n 3 -fail 0:0,0:1
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		log.Fatal("route: ", err)
	}
}

// An arc is the way out of a node by one of its ports.
type arc struct {
	node int
	port topology.Port
}

type packet struct {
	From, To, Hops int
	Detour         []int // the nodes still to visit, once it has met a failed arc
}

// A tally sums up the packets. Hops and their formula count only those delivered.
type tally struct{ sent, delivered, lost, hops, formula, longest int }

// deliver has each node send a packet to so many others, spread evenly over the
// cube, and returns when all have arrived or been found to have no route.
func deliver(ctx context.Context, cube topology.Cube, failed map[arc]bool, each int) (tally, error) {
	size := cube.Len()
	t := tally{sent: size * each}
	isFailed := func(node int, p topology.Port) bool { return failed[arc{node, p}] }

	_, err := netsim.Run(ctx, cube, func(ctx context.Context, n *netsim.Node) error {
		conn, here := netsim.Open[packet](n, "packets"), n.Index()

		finish := func(p packet) {
			last := false
			n.Shared(func() {
				if p.To == here {
					t.delivered++
					t.hops += p.Hops
					t.formula += cube.Distance(p.From, p.To)
					t.longest = max(t.longest, p.Hops)
				} else {
					t.lost++
				}
				last = t.delivered+t.lost == t.sent
			})
			if last {
				n.Stop()
			}
		}

		forward := func(p packet) error {
			port, onward := cube.NextPort(here, p.To)
			if !onward {
				finish(p)
				return nil
			}
			p.Hops++
			if p.Detour == nil {
				if !isFailed(here, port) {
					return conn.Send(port, p)
				}
				// The packet carries its detour, or a later node might send it back here.
				route, err := topology.RouteAround(cube, here, p.To, isFailed)
				if errors.Is(err, topology.ErrDisconnected) {
					finish(p)
					return nil
				} else if err != nil {
					return fmt.Errorf("packet from %d: %w", p.From, err)
				}
				p.Detour = route[1:]
			}
			next := p.Detour[0]
			p.Detour = p.Detour[1:]
			return conn.SendTo(next, p)
		}

		for i := range each {
			offset := 1 + (here+i*(size-1)/each)%(size-1)
			if err := forward(packet{From: here, To: (here + offset) % size}); err != nil {
				return err
			}
		}
		for {
			m, err := conn.Recv(ctx)
			if err != nil {
				return err
			}
			if err := forward(m.Body); err != nil {
				return err
			}
		}
	})
	return t, err
}
