package job_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/jobtest"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

// A site is keys whose visits take a while, and are counted.
type site struct{ keys, visits int }

// visit behaves as a careless fetch does: when it is cancelled, it finds nothing and says nothing.
func (s *site) visit(ctx context.Context, n *netsim.Node, key string) (int, []string, error) {
	n.Shared(func() { s.visits++ })
	if n.Sleep(ctx, 50*time.Millisecond) != nil {
		return -1, nil, nil
	}
	number, next := jobtest.Links(key, s.keys)
	return number, next, nil
}

func (s *site) check(shares []map[string]int) error {
	var numbers []int
	for _, share := range shares {
		numbers = slices.AppendSeq(numbers, maps.Values(share))
	}
	slices.Sort(numbers)
	for want := range max(s.keys, len(numbers)) {
		if want >= len(numbers) || numbers[want] != want {
			return fmt.Errorf("pages are missing or repeated: got %d of %d, and not the key %d", len(numbers), s.keys, want)
		}
	}
	return nil
}

// service has whoever leads walk the site, and then end the run with its finding.
func (s *site) service(finding *error) netsim.Process {
	*finding = errors.New("no walk has finished")
	return func(ctx context.Context, n *netsim.Node) error {
		var memo termination.Memo[int]
		walk := job.Join(ctx, n, "walk", nil, func(ctx context.Context, n *netsim.Node, round string) (map[string]int, error) {
			return termination.Walk(ctx, n, &memo, round, []string{"0"}, s.visit, termination.Limit(2))
		}, job.Timeout(500*time.Millisecond))
		return election.Lead(ctx, n, "walker", func(ctx context.Context, _ election.Term) error {
			for {
				shares, err := walk.Run(ctx, "first")
				if err == nil {
					*finding = s.check(shares)
					n.Stop()
				}
				if !errors.Is(err, job.ErrUnavailable) {
					return err
				}
			}
		}, election.Lease(500*time.Millisecond))
	}
}

func TestAWalkFinishesWhoeverDies(t *testing.T) {
	t.Parallel()
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		var finding error
		s := site{keys: 100}
		_, err := netsim.Run(ctx, topology.Complete(3), s.service(&finding), opt, netsim.Chaos(500*time.Millisecond, 5*time.Second),
			netsim.Jitter(0, 5*time.Millisecond), netsim.Drop(0.05), netsim.Duplicate(0.05), netsim.Reorder(), netsim.MaxTime(time.Minute))
		return errors.Join(err, finding)
	}, explore.MaxRuns(testenv.Size(testenv.Quick(2, 100), 20_000)))
}

// One of the three is the leader.
func TestAWalkRedoesLittleMoreThanTheLostShare(t *testing.T) {
	t.Parallel()
	for victim := range testenv.Quick(1, 3) {
		run := func(opts ...netsim.Option) (visits int, took time.Duration) {
			var finding error
			s := site{keys: 300}
			stats, err := netsim.Run(t.Context(), topology.Complete(3), s.service(&finding),
				append(opts, netsim.Virtual(), netsim.Seed(1), netsim.MaxTime(time.Minute))...)
			testenv.Check(t, err, finding)
			return s.visits, stats.Elapsed
		}
		visits, took := run()
		testenv.Same(t, "the visits with no crash", visits, 300)
		if visits, _ := run(netsim.Crash(victim, took*4/5)); visits <= 330 || visits > 420 {
			t.Errorf("with member %d lost at four fifths, 300 keys took %d visits", victim, visits)
		}
	}
}

func TestAWalkThatWasCancelledGoesOnFromItsMemo(t *testing.T) {
	t.Parallel()
	s := site{keys: 40}
	var memo termination.Memo[int]
	shares := make([]map[string]int, 2)
	walk := func(ctx context.Context, n *netsim.Node) (err error) {
		shares[n.Index()], err = termination.Walk(ctx, n, &memo, "", []string{"0"}, s.visit)
		return err
	}
	testenv.WantError(t, virtually(t.Context(), 2, walk, netsim.MaxTime(180*time.Millisecond)), "out of time")
	testenv.Check(t, virtually(t.Context(), 2, walk), s.check(shares))
	testenv.Same(t, "the visits, of which eight were cut short", s.visits, 48)
}

func TestAMemoServesOneRound(t *testing.T) {
	t.Parallel()
	s := site{keys: 20}
	var memo termination.Memo[int] // nodes may share one
	for _, step := range []struct {
		round  string
		visits int
	}{{"monday", 20}, {"monday", 20}, {"tuesday", 40}, {"monday", 60}} {
		shares := make([]map[string]int, 3)
		_, err := netsim.Run(t.Context(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) (err error) {
			seeds := []string{"0", "7", "0"}[:3*(n.Index()/2)] // only node 2 has any
			shares[n.Index()], err = termination.Walk(ctx, n, &memo, step.round, seeds, s.visit)
			return err
		}, netsim.Virtual())
		testenv.Check(t, err, s.check(shares))
		testenv.Same(t, "the visits until "+step.round, s.visits, step.visits)
	}
}
