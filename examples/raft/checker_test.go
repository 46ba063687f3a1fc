package main

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func logOf(terms ...int64) []entry {
	log := make([]entry, 1)
	for _, term := range terms {
		log = append(log, entry{Term: term})
	}
	return log
}

func gives(count int64) func() (int64, error) { return func() (int64, error) { return count, nil } }

func TestTheCheckerSeesEachBrokenPromise(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		history func(c *checker, n *netsim.Node) error
		want    error
	}{
		"a term led twice": {func(c *checker, n *netsim.Node) error {
			return errors.Join(c.elected(n, 1, logOf()), c.elected(n, 1, logOf()))
		}, errElectionSafety},
		"different terms before one entry": {func(c *checker, n *netsim.Node) error {
			return errors.Join(c.written(n, logOf(1, 3)), c.written(n, logOf(2, 3)))
		}, errLogMatching},
		"a leader with a short log": {func(c *checker, n *netsim.Node) error {
			return errors.Join(c.applied(n, 1, 1, entry{Term: 1}), c.elected(n, 2, logOf()))
		}, errLeaderCompleteness},
		"a leader with another entry": {func(c *checker, n *netsim.Node) error {
			return errors.Join(c.applied(n, 3, 1, entry{Term: 1}), c.elected(n, 4, logOf(2)))
		}, errLeaderCompleteness},
		"two entries applied at one index": {func(c *checker, n *netsim.Node) error {
			return errors.Join(c.applied(n, 1, 1, entry{Term: 1}), c.applied(n, 2, 1, entry{Term: 2}))
		}, errStateMachineSafety},
		"a count that goes back": {func(c *checker, n *netsim.Node) error {
			return errors.Join(c.increment(n, gives(2)), c.increment(n, gives(1)))
		}, errCounter},
		"one count for calls that overlap": {func(c *checker, n *netsim.Node) error {
			return c.increment(n, func() (int64, error) { return 1, c.increment(n, gives(1)) })
		}, errCounter},
		"calls that overlap may finish in any order": {func(c *checker, n *netsim.Node) error {
			return c.increment(n, func() (int64, error) { return 1, c.increment(n, gives(2)) })
		}, nil},
	} {
		_, err := netsim.Run(t.Context(), topology.Complete(1), func(_ context.Context, n *netsim.Node) error {
			return test.history(newChecker(), n)
		})
		if !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestOnlyAMajorityServes(t *testing.T) {
	t.Parallel()
	check := newChecker()
	if _, err := simulate(t.Context(), check, correct, netsim.Virtual(), netsim.Seed(1), netsim.Crash(0, 0)); err != nil || check.highest < 50 {
		t.Errorf("two servers answered %d calls, and gave the error %v", check.highest, err)
	}
	_, err := simulate(t.Context(), newChecker(), correct, netsim.Virtual(), netsim.Seed(1), netsim.Crash(0, 0), netsim.Crash(1, time.Second))
	if !errors.Is(err, netsim.ErrLimit) {
		t.Errorf("one server gave %v, want the end of MaxTime", err)
	}
}
