package election_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

// phases returns times spread evenly over one period of renewal, in the first term.
func phases() (times []time.Duration) {
	count := time.Duration(testenv.Size(testenv.Quick(3, 10), 500))
	for i := range count {
		times = append(times, 2*l+l/4*i/count)
	}
	return times
}

func inLeases(d time.Duration) float64 { return float64(d) / float64(l) }

func TestFailOverTakesAboutALease(t *testing.T) {
	t.Parallel()
	for _, size := range []int{3, 5, 9} {
		var took []time.Duration
		for i, at := range phases() {
			var h history
			runFor(t, size, 4*l, h.process, netsim.Crash(0, at), netsim.Jitter(0, l/200), netsim.Seed(uint64(i)))
			h.want(t, l+l/20, 0, 1)
			took = append(took, h[1].began-at)
		}
		slices.Sort(took)
		median := took[len(took)/2]
		t.Logf("%d nodes: median %.2f leases, worst %.2f", size, inLeases(median), inLeases(slices.Max(took)))
		if median > l {
			t.Error("the median is over a lease")
		}
	}
}

func TestIdleMessages(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]int{1: 0, 3: 16, 5: 32, 9: 64} {
		sent := 0
		runFor(t, size, 8*l, new(history).process, netsim.Observe(func(e netsim.Event) {
			if e.Kind == netsim.EventSend && 2*l <= e.Time && e.Time < 7*l {
				sent++
			}
		}))
		if sent != 5*want {
			t.Errorf("%d nodes sent %d messages in five leases, want %d in each", size, sent, want)
		}
	}
}

func TestALeaderSurvivesShortPausesOnly(t *testing.T) {
	t.Parallel()
	for _, at := range phases() {
		var short, long history
		runFor(t, 3, 4*l, short.process, netsim.Pause(0, at, at+l*31/100))
		short.want(t, 0, 0)
		runFor(t, 3, 4*l, long.process, netsim.Pause(0, at, at+l*58/100))
		long.want(t, l/20, 0, 1)
	}
}

func TestOneFollowerCannotDeposeALeader(t *testing.T) {
	t.Parallel()
	for _, at := range phases() {
		var h history
		runFor(t, 3, 16*l, h.process, netsim.Restart(1, at), netsim.Pause(1, at+2*l, at+4*l),
			netsim.Cut([]int{0}, []int{1}, at+5*l, at+8*l), netsim.Cut([]int{1}, []int{0, 2}, at+9*l, at+12*l))
		h.want(t, 0, 0)
	}
}

// Its renewals still arrive, and bind the voters. Only its release frees them early.
func TestADeafLeaderIsReplacedWithinALease(t *testing.T) {
	t.Parallel()
	for _, at := range phases() {
		var h history
		runFor(t, 3, 5*l, h.process, netsim.Cut([]int{1, 2}, []int{0}, at, time.Hour))
		h.want(t, l/20, 0, 1)
		if h[1].began > at+7*l/10 {
			t.Errorf("it took %v", h[1].began-at)
		}
	}
}

// The voters would otherwise stay bound for a lease, to a term that is over.
func TestALostReleaseIsRepeated(t *testing.T) {
	t.Parallel()
	var h history
	runFor(t, 3, 4*l, func(ctx context.Context, n *netsim.Node) error {
		return h.lead(ctx, n, func(ctx context.Context, _ election.Term) error {
			if len(h) == 1 {
				return n.Sleep(ctx, 2*l-n.Now())
			}
			_, err := n.Select(ctx)
			return err
		})
	}, netsim.Cut([]int{0}, []int{1, 2}, 2*l, 2*l+l/100))
	h.want(t, l/5, 0, 0)
}

func TestRetriesCarryATermThroughLoss(t *testing.T) {
	t.Parallel()
	var h history
	runFor(t, 3, time.Duration(testenv.Size(testenv.Quick(50, 300), 100_000))*l, h.process, netsim.Drop(0.1))
	if len(h) != 1 {
		t.Errorf("there were %d terms", len(h))
	}
}

// A sync takes up to 5 ms, which is a fifth of this lease, and so does a round trip.
func TestSlowDisksDoNotStallAnElection(t *testing.T) {
	t.Parallel()
	const short = 25 * time.Millisecond
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		var h history
		err := tryFor(ctx, 3, 4*short, func(ctx context.Context, n *netsim.Node) error {
			return h.lead(ctx, n, nil, election.Lease(short))
		}, opt, netsim.Jitter(short/10, short/10))
		if err == nil && len(h) == 0 {
			err = errors.New("nobody led")
		}
		return err
	}, seeds(500))
}

// Each node in turn shuts down cleanly, and starts again at once.
func TestARollingRestartMustWaitForEachNode(t *testing.T) {
	t.Parallel()
	vacant := func(apart time.Duration) (longest time.Duration) {
		var h history
		runFor(t, 3, 9*l, func(ctx context.Context, n *netsim.Node) error {
			first, cancel := n.WithTimeout(ctx, 2*l+time.Duration(n.Index())*apart)
			defer cancel()
			_ = h.process(first, n)
			return h.process(ctx, n)
		})
		for i := range h[1:] {
			longest = max(longest, h[i+1].began-h[i].ended)
		}
		return longest
	}
	hasty, patient := vacant(l/5), vacant(l+l/20)
	t.Logf("no leader for %.2f and %.2f leases", inLeases(hasty), inLeases(patient))
	if hasty < l/2 || patient > l/10 {
		t.Error("want over half a lease, and under a tenth")
	}
}

// This is why the manual forbids it. Nothing is lost, and node 2 is only late.
func TestRetryingAOneShotElectionNeverRecovers(t *testing.T) {
	t.Parallel()
	var elected strings.Builder
	runFor(t, 3, 30*time.Second, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 2 {
			_ = n.Sleep(ctx, 1500*time.Millisecond)
		}
		for ctx.Err() == nil {
			patience, cancel := n.WithTimeout(ctx, time.Second)
			_, err := election.Broadcast(patience, n, n.Index())
			cancel()
			if err == nil {
				elected.WriteByte('0' + byte(n.Index()))
				break
			}
		}
		return nil
	})
	if elected.Len() > 0 {
		t.Errorf("nodes %s learned of a leader", &elected)
	}
}
