package main

import (
	"context"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
)

const (
	limit = 100_000 // the job counts the primes below this
	piece = 1000    // a longer range is split in two
)

// A message is a range to search, or else a count for the leader. Its fields are
// exported, so that it can cross hosts.
type message struct{ From, To, Primes int64 }

type result struct {
	leader int
	primes int64 // on the leader alone
}

// process is what every node runs. Nothing in it knows about hosts.
func process(ctx context.Context, n *netsim.Node, r *result) error {
	won, err := election.Capture(ctx, n, n.Index())
	if err != nil {
		return err
	}
	r.leader = won.Node
	return termination.Diffuse(ctx, n, won.Node, message{To: limit}, func(_ context.Context, t *termination.Task[message], m message) error {
		if m.From == m.To {
			r.primes += m.Primes
			return nil
		}
		for m.To-m.From > piece {
			half := message{From: (m.From + m.To) / 2, To: m.To}
			if err := t.SendTo(n.Rand().IntN(n.Graph().Len()), half); err != nil {
				return err
			}
			m.To = half.From
		}
		return t.SendTo(won.Node, message{Primes: countPrimes(m.From, m.To)})
	})
}

func countPrimes(from, to int64) (count int64) {
	for i := from; i < to; i++ {
		if isPrime(i) {
			count++
		}
	}
	return count
}

func isPrime(n int64) bool {
	for divisor := int64(2); divisor*divisor <= n; divisor++ {
		if n%divisor == 0 {
			return false
		}
	}
	return n >= 2
}
