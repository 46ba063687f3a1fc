//go:build unix

package natsnet_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

// BenchmarkLeadStall freezes the broker of three replicas for two leases. It reports the
// longest time until each of 1,000 names had a leader again, in leases.
func BenchmarkLeadStall(b *testing.B) {
	const replicas, names, lease = 3, 1000, 5 * time.Second
	broker := spawnBroker(b, b.TempDir())
	var led atomic.Int64
	lead := func(ctx context.Context, _ election.Term) error {
		led.Add(1)
		defer led.Add(-1)
		<-ctx.Done()
		return nil
	}
	process := func(ctx context.Context, n *netsim.Node) error {
		for i := range names {
			name := fmt.Sprint("shard-", i)
			n.Go(ctx, name, func(ctx context.Context, n *netsim.Node) error {
				return election.Lead(ctx, n, name, lead, election.Lease(lease), election.Diskless())
			})
		}
		<-ctx.Done()
		return nil
	}
	ctx, stop := context.WithCancel(b.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	for self := range replicas {
		t := testenv.Must(natsnet.Transport(connect(b, broker.url()), "shards", self, replicas))
		serving.Go(func() {
			if err := netsim.Serve(ctx, t, process); err != nil {
				b.Error(err)
			}
		})
	}
	untilAllAreLed := func() time.Duration {
		began := time.Now()
		for led.Load() < names {
			if time.Since(began) > 20*lease {
				b.Fatalf("only %d names have a leader", led.Load())
			}
			time.Sleep(lease / 500)
		}
		return time.Since(began)
	}
	untilAllAreLed()
	var worst time.Duration
	for b.Loop() {
		testenv.Check(b, broker.process.Signal(syscall.SIGSTOP))
		time.Sleep(2 * lease)
		testenv.Check(b, broker.process.Signal(syscall.SIGCONT))
		worst = max(worst, untilAllAreLed())
	}
	b.ReportMetric(float64(worst)/float64(lease), "worst-leases")
	b.ReportMetric(0, "ns/op")
}
