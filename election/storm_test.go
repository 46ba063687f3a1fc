package election_test

import (
	"context"
	"errors"
	"log"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/planted"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// The phases of a storm.
const (
	stormEnds = 20 * l
	settled   = stormEnds + 5*l
	runEnds   = settled + 2*l
)

// A storm is Chaos, on links that also lose, repeat and reorder. Meanwhile leaders
// resign, fail, and go on working after they have lost the lease.
type storm struct {
	name     string
	size     int
	drift    float64
	wallOff  time.Duration // each life's wall clock is wrong by up to this, either way
	diskless bool
	mixed    bool // each call of Lead has a lease of its own
	deaf     int  // after the storm, the last so many nodes hear nothing
	waived   []error
}

var storms = []storm{
	{name: "three", size: 3, drift: 0.1, wallOff: time.Hour},
	{name: "five", size: 5, drift: 0.1, wallOff: time.Hour, deaf: 2},
	{name: "mixed", size: 4, drift: 0.1, wallOff: time.Hour, mixed: true, deaf: 1},
	{name: "diskless", size: 3, drift: 0.1, wallOff: l / 8, diskless: true},
	{name: "wild", size: 3, drift: 0.7, wallOff: time.Hour, waived: []error{errTwoHolders, errTokenOrder, errUnsettled}},
}

func TestLeadKeepsItsPromises(t *testing.T) {
	t.Parallel()
	for _, s := range storms {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			terms, runs := 0, 0
			explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
				c, err := s.run(ctx, opt)
				if err != nil && planted.Active() {
					log.Fatalf("run %d: %v", runs+1, err) // to shrink it would only take time
				}
				terms, runs = terms+len(c.terms), runs+1
				return err
			}, seeds(testenv.Size(400, 20_000)))
			t.Logf("%d terms", terms)
			if terms < 3*runs {
				t.Errorf("%d runs had only %d terms, so they checked little", runs, terms)
			}
		})
	}
}

// What the manual says that a promise needs, it does need.
func TestLeadNeedsItsConditions(t *testing.T) {
	if testenv.Race {
		t.Skip("it takes many storms, so run it without the race detector")
	}
	t.Parallel()
	for promise, s := range map[error]storm{
		errTwoHolders: {size: 3, drift: 0.7, waived: []error{errTokenOrder, errUnsettled}},
		errTokenOrder: {size: 3, drift: 0.1, wallOff: time.Hour, diskless: true, waived: []error{errTokenUsed}},
	} {
		search, stop := context.WithCancel(t.Context())
		failed := false
		report := explore.Seeds(search, func(ctx context.Context, opt netsim.Option) error {
			if failed {
				stop() // there is no need to shrink it
			}
			_, err := s.run(ctx, opt)
			failed = err != nil
			return err
		})
		stop()
		if !errors.Is(report.Err, promise) {
			t.Errorf("got %v, want %q", report, promise)
		}
	}
}

// Only node 1 hears node 0's claim, and it restarts while it is saving the token. From then
// on nobody hears node 0. A storm is too unlikely to make every other node forget a token.
func TestACrashDuringASyncRepeatsNoToken(t *testing.T) {
	t.Parallel()
	stopped := func() time.Time { return epoch }
	step := time.Duration(testenv.Quick(800, 100)) * time.Microsecond
	for at := l + 12*time.Millisecond; at < l+20*time.Millisecond; at += step {
		c := newChecker()
		runFor(t, 3, 4*l, func(ctx context.Context, n *netsim.Node) error {
			return election.LeadWithWall(ctx, n, stopped, jobName, func(ctx context.Context, term election.Term) error {
				c.begin(term, trueTime(n))
				_, err := n.Select(ctx)
				return err
			}, []election.Option{election.Lease(l)})
		}, netsim.Seed(uint64(at)), netsim.Observe(c.observe), netsim.Restart(1, at),
			netsim.Cut([]int{0}, []int{2}, 0, time.Hour), netsim.Cut([]int{0}, []int{1}, at, time.Hour))
		if c.err != nil || len(c.terms) == 0 {
			t.Fatalf("with a restart at %v there were %d terms: %v", at, len(c.terms), c.err)
		}
	}
}

// seeds is the count of runs, of which the race detector has time for only a few.
func seeds(count int) explore.Option {
	if testenv.Race && !testenv.Long() {
		count = max(count/150, 3)
	}
	return explore.MaxRuns(count)
}

func upTo(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d) + 1)) }

func (s storm) run(ctx context.Context, opt netsim.Option) (*checker, error) {
	c, watched, all := newChecker(s.waived...), make([]election.Term, s.size), make([]int, s.size)
	for i := range all {
		all[i] = i
	}
	hearing := s.size - s.deaf
	opts := []netsim.Option{
		opt, netsim.Chaos(l, stormEnds), netsim.Drift(s.drift), netsim.Observe(c.observe),
		netsim.Jitter(0, l/40), netsim.Reorder(), netsim.Drop(0.02), netsim.Duplicate(0.02),
	}
	if s.deaf > 0 {
		opts = append(opts, netsim.Cut(all[:hearing], all[hearing:], stormEnds, math.MaxInt64))
	}
	_, err := netsim.Run(ctx, topology.Complete(s.size), func(ctx context.Context, n *netsim.Node) error {
		n.Go(ctx, "referee", func(ctx context.Context, n *netsim.Node) error {
			for trueTime(n) < runEnds {
				if err := n.Sleep(ctx, (runEnds-trueTime(n))/4+l/10); err != nil {
					return err
				}
			}
			c.end(settled, watched[:hearing])
			n.Stop()
			return nil
		})
		off := upTo(n.Rand(), 2*s.wallOff) - s.wallOff
		wall := func() time.Time { return n.Wall().Add(off) }
		for {
			opts := append(s.options(n.Rand()), election.Watch(func(t election.Term) { watched[n.Index()] = t }))
			err := election.LeadWithWall(ctx, n, wall, jobName, func(term context.Context, t election.Term) error {
				c.begin(t, trueTime(n))
				if c.err != nil {
					return c.err
				}
				return work(ctx, term, n, func() bool { return c.holds(t) })
			}, opts)
			if !errors.Is(err, errWork) {
				return err
			}
		}
	}, opts...)
	if c.err != nil {
		err = c.err
	}
	return c, err
}

func (s storm) options(r *rand.Rand) []election.Option {
	opts := []election.Option{election.Lease(l)}
	if s.mixed {
		opts[0] = election.Lease([]time.Duration{l / 2, 3 * l / 2}[r.IntN(2)])
	}
	if s.diskless {
		opts = append(opts, election.Diskless())
	}
	return opts
}

// work is a leader's job. In the storm it may end its term early. If it loses the lease
// it works on until Held is false, as it may, so that the deadline itself is tested.
func work(life, term context.Context, n *netsim.Node, held func() bool) error {
	r, patience := n.Rand(), term
	if span := upTo(r, 4*l); r.IntN(3) > 0 && trueTime(n)+2*span < stormEnds {
		var cancel context.CancelFunc
		patience, cancel = n.WithTimeout(term, span)
		defer cancel()
	}
	_, err := n.Select(patience)
	if term.Err() == nil {
		return []error{nil, nil, errWork}[r.IntN(3)]
	}
	for more := true; more && life.Err() == nil; {
		more = held()
		_ = n.Sleep(life, l/10)
	}
	held()
	return err
}
