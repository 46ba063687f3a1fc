package golden

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

const recordedWithFaults = 300

// timedFaults returns a random set of the faults that the other programs never meet.
func timedFaults(r *rand.Rand, size int) (opts []netsim.Option) {
	at := func() time.Duration { return time.Duration(r.IntN(20)) * time.Millisecond }
	const later = 20 * time.Millisecond
	for _, group := range [][]netsim.Option{
		{netsim.Crash(0, at()), netsim.Restart(0, later+at())},
		{netsim.Restart(r.IntN(size), at())},
		{netsim.Pause(r.IntN(size), at(), later+at())},
		{netsim.Cut([]int{0}, []int{1}, at(), later+at())},
		{netsim.Partition([]int{r.IntN(size)}, at(), later+at())},
		{netsim.Drift(0.1)},
		{netsim.Chaos(5*time.Millisecond, 2*later)},
		{netsim.Jitter(0, 3*time.Millisecond)},
	} {
		if r.IntN(2) == 0 {
			opts = append(opts, group...)
		}
	}
	return opts
}

// gossip stores, sends and listens for a while, and logs all that it sees.
func gossip(log func(...any)) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[int](n, "gossip")
		log(n.Index(), "starts with", n.Load("turn"))
		for turn := range 12 {
			n.Store("turn", []byte{byte(turn)})
			if turn%3 == 0 {
				log(n.Index(), "syncs", n.Sync(ctx))
			}
			port := topology.Port(n.Rand().IntN(n.Graph().Len() - 1))
			log(n.Index(), "sends", port, c.Send(port, turn))
			wait, cancel := n.WithTimeout(ctx, 4*time.Millisecond)
			m, err := c.Recv(wait)
			cancel()
			log(n.Index(), "gets", m.From, m.Body, err, n.Sleep(ctx, time.Millisecond), int64(n.Now()))
		}
		return nil
	}
}

func hashWithFaults(run int) string {
	var b strings.Builder
	log := func(words ...any) { fmt.Fprintln(&b, words...) }
	size := 2 + run%3
	opts := append(timedFaults(rand.New(rand.NewPCG(uint64(run), 4)), size), netsim.Virtual(), netsim.Seed(uint64(run)))
	s, err := netsim.Run(context.Background(), topology.Complete(size), gossip(log), opts...)
	log(s.Sent, s.Received, s.Dropped, s.Discarded, s.Crashed, int64(s.Elapsed))
	if err != nil {
		return fmt.Sprintf("%q", err)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(b.String())))[:8]
}

func TestRunsWithFaultsAreUnchanged(t *testing.T) {
	t.Parallel()
	if *update {
		write(t, "faults.txt", recordedWithFaults, hashWithFaults)
	}
	hashes := strings.Fields(read(t, "faults.txt"))
	testenv.Same(t, "recorded runs", len(hashes), recordedWithFaults)
	for run := 0; run < len(hashes); run += testenv.Quick(7, 1) {
		testenv.Same(t, fmt.Sprint("run ", run), hashWithFaults(run), hashes[run])
	}
}
