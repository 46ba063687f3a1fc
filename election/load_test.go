package election_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

// inBubble runs a test in parallel, in virtual time.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, test)
	})
}

// recovery returns how long three replicas take to lead all names again, after their links
// have stalled for two leases. The links carry so many times what the idle leases need.
func recovery(tb testing.TB, names int, headroom float64) time.Duration {
	s := newService(tb, 3)
	// In each lease a name has 16 packets, and there are six links.
	s.perPacket = time.Duration(float64(l) / (float64(names) * 16 / 6 * headroom))
	s.startAll(s.leadShards(names))
	s.timeUntilLed(names, l/100)
	time.Sleep(l)
	s.stall(2 * l)
	if _, led := s.shares(); led > 0 {
		tb.Errorf("%d names are led through the stall", led)
	}
	return s.timeUntilLed(names, l/100)
}

// The headroom is over the average link. One between two leaders of many names needs more.
func TestLeasesComeBackOnASlowLink(t *testing.T) {
	t.Parallel()
	for _, names := range []int{10, testenv.Size(100, 1000)}[:testenv.Quick(1, 2)] {
		for _, headroom := range []float64{1.25, 6} {
			inBubble(t, fmt.Sprint(names, " names, headroom ", headroom), func(t *testing.T) {
				wantWithin(t, t.Name(), recovery(t, names, headroom), 3)
			})
		}
	}
}

// largestShares returns the most that one of five replicas leads, as a multiple of its
// share, before and after the one that leads most is killed.
func largestShares(tb testing.TB, names int) (before, after float64) {
	s := newService(tb, 5)
	defer s.stopAll()
	s.startAll(s.leadShards(names))
	s.timeUntilLed(names, l/10)
	first, _ := s.shares()
	s.kill(slices.Index(first, slices.Max(first)))
	s.timeUntilLed(names, l/10)
	second, _ := s.shares()
	return float64(5*slices.Max(first)) / float64(names), float64(4*slices.Max(second)) / float64(names)
}

func TestNamesAreSpreadOverTheReplicas(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		if before, after := largestShares(t, testenv.Quick(20, 60)); before > 2 || after > 2 {
			t.Errorf("one replica leads %.2f times its share, and then one %.2f times", before, after)
		}
	})
}

// startSlowly starts or restarts the replicas one by one, and returns how many names each leads.
func (s *service) startSlowly(names int, opts ...netsim.Option) []int {
	for index := range s.size {
		if stop := s.stops[index]; stop != nil {
			stop()
		}
		s.start(index, s.leadShards(names), opts...)
		time.Sleep(l + l/3)
	}
	s.timeUntilLed(names, l/10)
	each, _ := s.shares()
	return each
}

func TestNamesStaySpreadThroughRestarts(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector has TestNamesAreSpreadOverTheReplicas")
	}
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const names = 60
		s, dir := newService(t, 5), netsim.StateDir(t.TempDir())
		check := func(what string, most int) []int {
			each := s.startSlowly(names, dir)
			if slices.Max(each) > most {
				t.Errorf("after %s the replicas lead %v names, want at most %d each", what, each, most)
			}
			return each
		}
		check("a first start", 2*names/5)
		rolled := check("a rolling restart", names/3)
		if slices.Min(rolled[:4]) < names/6 { // the last to restart has none
			t.Errorf("after a rolling restart the replicas lead %v names, want a share for all but the last", rolled)
		}
		s.stopAll()
		check("a full stop", 2*names/3) // the first three are a majority
	})
}

// zoneFailOver crashes the leader and those next in line, as many as may be, just after a
// renewal. It returns the time until the next term.
func zoneFailOver(tb testing.TB, size int) time.Duration {
	// Work that hands over shows the order in which the nodes stand.
	run := func(length time.Duration, work time.Duration, opts ...netsim.Option) (h history) {
		testenv.Check(tb, tryFor(tb.Context(), size, length, func(ctx context.Context, n *netsim.Node) error {
			return h.lead(ctx, n, func(ctx context.Context, _ election.Term) error { return n.Sleep(ctx, work) })
		}, append(opts, netsim.Virtual(), netsim.Seed(1))...))
		return h
	}
	minority := (size - 1) / 2
	line := run(l+time.Duration(minority+2)*l/16, l/18)
	at := line[0].began + l + l/100
	var crashes []netsim.Option
	for _, term := range line[:minority] {
		crashes = append(crashes, netsim.Crash(term.node, at))
	}
	h := run(at+3*l, time.Hour, crashes...)
	if len(h) != 2 {
		tb.Fatalf("there were %d terms", len(h))
	}
	return h[1].began - at
}

func TestLosingTheLargestMinority(t *testing.T) {
	t.Parallel()
	for _, size := range []int{3, testenv.Quick(7, 15), testenv.Size(testenv.Quick(9, 51), 201)} {
		wantWithin(t, fmt.Sprint("a fail-over among ", size), zoneFailOver(t, size), 1.5)
	}
}

func TestWorkThatReturnsAtOnceIsSlowedDown(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3, 9} {
		var h history
		runFor(t, size, 14*l, func(ctx context.Context, n *netsim.Node) error {
			return h.lead(ctx, n, func(ctx context.Context, _ election.Term) error {
				if trueTime(n) < 10*l {
					return nil
				}
				return n.Sleep(ctx, l/2)
			})
		})
		spins := slices.IndexFunc(h, func(t *tenure) bool { return t.began >= 10*l })
		t.Logf("%d nodes had %d terms in ten leases", size, spins)
		if last := len(h) - 1; spins < 9 || spins > 18 || size > 1 && h[last].began > h[last-1].ended+handOver {
			t.Errorf("%d nodes had %d terms in ten leases, and then a hand-over took %v", size, spins, h[last].began-h[last-1].ended)
		}
	}
}

// The node's clock shows nothing of the suspension, as on a real machine.
func TestHeldIsFalseAfterASuspension(t *testing.T) {
	t.Parallel()
	var suspended time.Duration
	terms := 0
	runFor(t, 1, 4*l, func(ctx context.Context, n *netsim.Node) error {
		return election.LeadSuspended(ctx, n, func() time.Duration { return suspended }, jobName, func(ctx context.Context, term election.Term) error {
			terms++
			if terms == 1 {
				suspended = time.Hour
			}
			testenv.Same(t, "Held", term.Held(), terms > 1)
			_, err := n.Select(ctx)
			testenv.Same(t, "the lease was lost", errors.Is(context.Cause(ctx), election.ErrLeaseLost), terms == 1)
			return err
		}, election.Lease(l))
	})
	testenv.Same(t, "terms", terms, 2)
}

func TestAnIdleServiceSendsOnlyRenewals(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]int64{1: 0, 3: 16, 5: 32} {
		inBubble(t, fmt.Sprint(size), func(t *testing.T) {
			s, dir := newService(t, size), t.TempDir()
			s.startAll(s.lead(jobName), netsim.StateDir(dir))
			wantWithin(t, "the first start", s.timeUntilLed(1, l/100), 1.6)
			time.Sleep(l + l/8)
			before, files := s.sent.Load(), stamps(t, []string{dir})
			time.Sleep(10 * l)
			testenv.Same(t, "packets in ten leases", s.sent.Load()-before, 10*want)
			testenv.Same(t, "the files", stamps(t, []string{dir}), files)
		})
	}
}
