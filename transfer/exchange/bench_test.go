package exchange_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

// BenchmarkItem times one item's Offer, Expect, pull and Request, while so many
// others wait at the consumer. Each tick, one is offered and the oldest is used.
func BenchmarkItem(b *testing.B) {
	const tick = 10 * delay
	for _, c := range []struct {
		name   string
		policy transfer.Policy
	}{{"Eager", transfer.Eager()}, {"Backlog", transfer.Backlog()}} {
		for _, waiting := range []int{1000, 100_000} {
			b.Run(fmt.Sprintf("policy=%s/size=%dx", c.name, waiting/1000), func(b *testing.B) {
				b.ReportAllocs()
				producer := func(ctx context.Context, n *netsim.Node, c *conn) (err error) {
					for key := 0; key < waiting+b.N && err == nil; key++ {
						if err = c.Offer(0, key, "", 1); key >= waiting && err == nil {
							err = n.Sleep(ctx, tick)
						}
					}
					return err
				}
				consumer := func(ctx context.Context, n *netsim.Node, c *conn) (err error) {
					for key := range waiting {
						c.Expect(key, time.Duration(key+1)*tick)
					}
					err = n.Sleep(ctx, tick)
					b.ResetTimer()
					defer b.StopTimer()
					for key := 0; key < b.N && err == nil; key++ {
						c.Expect(waiting+key, time.Duration(waiting)*tick)
						if _, err = c.Request(ctx, key); err == nil {
							err = n.Sleep(ctx, tick)
						}
					}
					return err
				}
				_, err := netsim.Run(b.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
					_, err := []role{consumer, producer}[n.Index()].join(ctx, n, exchange.Policy(c.policy), exchange.Budget(4))
					return err
				}, netsim.Virtual(), delayed)
				if err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}
