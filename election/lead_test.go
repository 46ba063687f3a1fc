package election_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// handOver is enough for a release, a claim, a sync and a grant.
const handOver = 10 * time.Millisecond

func TestALostLeaseEndsTheContextBeforeHeld(t *testing.T) {
	t.Parallel()
	var h history
	runFor(t, 3, 9*l, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() > 0 {
			return election.Lead(ctx, n, jobName, nil, election.Lease(l))
		}
		return h.lead(ctx, n, func(term context.Context, held election.Term) error {
			_, _ = n.Select(term)
			if len(h) == 1 {
				_ = n.Sleep(ctx, l/4-1)
				before := held.Held()
				_ = n.Sleep(ctx, 1)
				if cause := context.Cause(term); !errors.Is(cause, election.ErrLeaseLost) || !before || held.Held() {
					t.Errorf("the cause is %v; a quarter of a lease later, Held goes from %v to %v", cause, before, held.Held())
				}
				_ = n.Sleep(ctx, 3*l) // the cut heals, but the node must not stand yet
			}
			return errors.New("ignored")
		})
	}, netsim.Cut([]int{0}, []int{1, 2}, 2*l, 4*l))
	h.want(t, l/4, 0, 0)
}

func TestReturningNilHandsOverAndStandsAgain(t *testing.T) {
	t.Parallel()
	var h history
	var terms []election.Term
	runFor(t, 4, 4*l+l/2, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 1 {
			return election.Lead(ctx, n, jobName, nil, election.Lease(l))
		}
		return h.lead(ctx, n, func(ctx context.Context, term election.Term) error {
			if slices.ContainsFunc(terms, election.Term.Held) || !term.Held() {
				t.Errorf("term %d is not the only one held", len(terms))
			}
			terms = append(terms, term)
			return n.Sleep(ctx, l)
		})
	})
	h.want(t, handOver, 0, 2, 3, 0)
	if slices.ContainsFunc(terms, election.Term.Held) || (election.Term{}).Held() {
		t.Error("a term is held after the run")
	}
}

func TestAFailureHandsOverAndIsReturned(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func() error{"error": func() error { return errWork }, "panic": func() error { panic(errWork) }} {
		var h history
		var got any
		runFor(t, 3, 3*l, func(ctx context.Context, n *netsim.Node) error {
			if n.Index() > 0 {
				return h.process(ctx, n)
			}
			defer func() {
				if v := recover(); v != nil {
					got = v
				}
			}()
			got = h.lead(ctx, n, func(ctx context.Context, _ election.Term) error {
				_ = n.Sleep(ctx, l/2)
				return fail()
			})
			return nil
		})
		h.want(t, handOver, 0, 1)
		if got != any(errWork) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestALeaderRenewsUntilItsWorkHasStopped(t *testing.T) {
	t.Parallel()
	var h history
	runFor(t, 3, 9*l, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() > 0 {
			return h.process(ctx, n)
		}
		short, cancel := n.WithTimeout(ctx, 2*l)
		defer cancel()
		err := h.lead(short, n, func(term context.Context, held election.Term) error {
			_, _ = n.Select(term)
			if _ = n.Sleep(ctx, 3*l); !held.Held() {
				t.Error("the lease ran out while the work was stopping")
			}
			return nil
		})
		wantErrorIs(t, err, context.DeadlineExceeded)
		return nil
	})
	h.want(t, handOver, 0, 1)
	if h[0].ended != 5*l {
		t.Errorf("the first term ended at %v", h[0].ended)
	}
}

// The work wakes before the elector, and fails because its lease is gone.
func TestAnErrorAfterAPauseIsIgnoredToo(t *testing.T) {
	t.Parallel()
	var h history
	runFor(t, 1, 9*l, func(ctx context.Context, n *netsim.Node) error {
		return h.lead(ctx, n, func(ctx context.Context, term election.Term) error {
			for term.Held() && n.Sleep(ctx, time.Millisecond) == nil {
			}
			return errWork
		})
	}, netsim.Pause(0, 2*l, 4*l))
	h.want(t, l/20, 0, 0)
}

func TestWatch(t *testing.T) {
	t.Parallel()
	var h history
	got, calls := make([][]string, 3), 0
	runFor(t, 3, 7*l, func(ctx context.Context, n *netsim.Node) error {
		return h.lead(ctx, n, nil, election.Watch(func(term election.Term) {
			got[n.Index()] = append(got[n.Index()], fmt.Sprint(trueTime(n).Truncate(l/2), " ", term.Node, " ", term.Held()))
		}), election.Watch(func(election.Term) { calls++ }))
	}, netsim.Crash(0, 3*l), netsim.Restart(0, 5*l))
	want := [][]string{
		{"1s -1 false", "1s 0 true", "3s -1 false", "6s 1 false", "7s -1 false"},
		{"1s -1 false", "1s 0 false", "3.5s -1 false", "3.5s 1 true", "7s -1 false"},
		{"1s -1 false", "1s 0 false", "3.5s -1 false", "3.5s 1 false", "7s -1 false"},
	}
	if diff := cmp.Diff(want, got); diff != "" || calls != 15 {
		t.Errorf("the second watcher had %d calls; the first (-want +got):\n%s", calls, diff)
	}
}

func TestASlowWatcherMissesNothingAndDelaysNobody(t *testing.T) {
	t.Parallel()
	var h history
	var got []int
	runFor(t, 2, 3*l+l/2, func(ctx context.Context, n *netsim.Node) error {
		var watch election.Option
		if n.Index() == 0 {
			watch = election.Watch(func(term election.Term) {
				_ = n.Sleep(context.WithoutCancel(ctx), 10*l)
				got = append(got, term.Node)
			})
		}
		return h.lead(ctx, n, func(ctx context.Context, _ election.Term) error { return n.Sleep(ctx, l) }, watch)
	})
	h.want(t, handOver, 0, 1, 0)
	if diff := cmp.Diff([]int{-1, 0, -1, 1, -1, 0, -1}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNamesAreSeparateElections(t *testing.T) {
	t.Parallel()
	leaders := map[string]int{}
	runFor(t, 3, 3*l, func(ctx context.Context, n *netsim.Node) error {
		for i, name := range []string{"a", "b", "c"} {
			n.Go(ctx, name, func(ctx context.Context, n *netsim.Node) error {
				var f job
				if n.Index() == i {
					f = func(ctx context.Context, term election.Term) error {
						leaders[name] = term.Node
						_, err := n.Select(ctx)
						return err
					}
				}
				return election.Lead(ctx, n, name, f, election.Lease(l))
			})
		}
		_, err := n.Select(ctx)
		return err
	})
	if diff := cmp.Diff(map[string]int{"a": 0, "b": 1, "c": 2}, leaders); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Two calls would be two voters behind one index, and could elect two leaders.
func TestANodeCannotVoteTwiceUnderOneName(t *testing.T) {
	t.Parallel()
	var h history
	err := tryFor(t.Context(), 3, 3*l, func(ctx context.Context, n *netsim.Node) error {
		n.Go(ctx, "twin", h.process)
		return h.process(ctx, n)
	}, netsim.Virtual())
	testenv.WantError(t, err, "election.Lead/v1/"+jobName)
	h.want(t, 0)
}

const diskKey = "election.Lead/" + jobName

func TestARestartedNodeKeepsItsOldLeaseAndToken(t *testing.T) {
	t.Parallel()
	var ready []time.Duration
	var tokens []int64
	runFor(t, 1, 20*l, func(ctx context.Context, n *netsim.Node) error {
		// In its second life the node has a shorter lease, and a clock that was set back.
		length, wall := 3*l, n.Wall
		if trueTime(n) > 0 {
			length, wall = l, func() time.Time { return time.Time{} }
		}
		isReady := sync.OnceFunc(func() { ready = append(ready, n.Now().Truncate(l)) })
		return election.LeadWithWall(ctx, n, wall, jobName, func(ctx context.Context, term election.Term) error {
			tokens = append(tokens, term.Token)
			_, err := n.Select(ctx)
			return err
		}, []election.Option{election.Lease(length), election.Watch(func(election.Term) { isReady() })})
	}, netsim.Restart(0, 5*l))
	if !slices.Equal(ready, []time.Duration{3 * l, 3 * l}) || len(tokens) != 2 || tokens[1] != tokens[0]+1 {
		t.Errorf("it was ready after %v, and led with %v", ready, tokens)
	}
}

func TestOnlyADurableNodeUsesItsDisk(t *testing.T) {
	t.Parallel()
	for wantBytes, opt := range map[int]election.Option{17: {}, 0: election.Diskless()} {
		var h history
		runFor(t, 3, 2*l, func(ctx context.Context, n *netsim.Node) error {
			err := h.lead(ctx, n, nil, opt)
			if got := n.Load(diskKey); len(got) != wantBytes {
				t.Errorf("node %d stored %x", n.Index(), got)
			}
			return err
		})
		h.want(t, 0, 0)
	}
}

func TestLeadRefuses(t *testing.T) {
	t.Parallel()
	k4 := topology.Complete(4)
	for _, c := range []struct {
		g      topology.Graph
		name   string
		opt    election.Option
		stored string
		is     error
		text   string
	}{
		{g: k4, name: jobName, opt: election.Starters(0), is: errors.ErrUnsupported, text: "Starters"},
		{g: k4, name: jobName, opt: election.Among(0, 1, 2, 3), is: errors.ErrUnsupported, text: "Among"},
		{g: k4, name: jobName, opt: election.WakeRounds([]int64{1, 1, 1, 1}), is: errors.ErrUnsupported, text: "WakeRounds"},
		{g: k4, name: jobName, opt: election.Lease(0), text: "Lease(0s)"},
		{g: k4, name: jobName, opt: election.Lease(5), text: "Lease(5ns)"},
		{g: k4, name: jobName, opt: election.Lease(-l), text: "Lease(-1s)"},
		{g: k4, name: jobName, opt: election.Lease(25 * time.Hour), text: "to 24h"},
		{g: k4, name: jobName, opt: election.Watch(nil), text: "Watch is nil"},
		{g: k4, text: "name is empty"},
		{g: k4, name: jobName, stored: "\x02", text: "version 2"},
		{g: topology.Ring(4), name: jobName, is: election.ErrTopology, text: "complete graph"},
	} {
		_, err := netsim.Run(t.Context(), c.g, func(ctx context.Context, n *netsim.Node) error {
			n.Store(diskKey, []byte(c.stored))
			return election.Lead(ctx, n, c.name, nil, c.opt, election.Lease(l))
		}, netsim.Virtual(), netsim.MaxTime(l))
		wantErrorIs(t, err, c.is, "election.Lead", c.text)
	}
}

func TestLeadRefusesASearchOfSchedules(t *testing.T) {
	t.Parallel()
	scenario := func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, topology.Complete(3), new(history).process, opt)
		return err
	}
	for _, report := range []explore.Report{explore.Exhaust(t.Context(), scenario), explore.Sample(t.Context(), scenario)} {
		wantErrorIs(t, report.Err, errors.ErrUnsupported, "explore.Seeds")
	}
}

func TestOneShotElectionsRefuseTheOptionsOfLead(t *testing.T) {
	t.Parallel()
	for name, opt := range map[string]election.Option{
		"Lease": election.Lease(l), "Diskless": election.Diskless(), "Watch": election.Watch(func(election.Term) {}),
	} {
		eachAsynchronous(t, func(t *testing.T, e entry) {
			_, err := election.Run(t.Context(), e.graph(3, 0), ascending(3), election.With(e.elect, opt))
			wantErrorIs(t, err, errors.ErrUnsupported, name)
		})
		for _, a := range []election.Algorithm[uint64]{election.TimeSlice, election.VariableSpeeds} {
			_, err := election.Run(t.Context(), topology.Ring(2), []uint64{1, 2}, election.With(a, opt))
			wantErrorIs(t, err, errors.ErrUnsupported, name)
		}
	}
}

// Real goroutines, so that the race detector sees Held beside the elector.
func TestLeadLive(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var leaders strings.Builder
		ctx, cancel := context.WithTimeout(t.Context(), 29*time.Second)
		defer cancel()
		_, err := netsim.Run(ctx, topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
			return election.Lead(ctx, n, jobName, func(ctx context.Context, term election.Term) error {
				mu.Lock()
				fmt.Fprint(&leaders, term.Node)
				mu.Unlock()
				var poller sync.WaitGroup
				poller.Go(func() {
					for term.Held() && ctx.Err() == nil {
						time.Sleep(10 * time.Millisecond)
					}
				})
				poller.Wait()
				return nil
			}, election.Watch(func(term election.Term) { term.Held() }))
		}, netsim.Restart(0, 10*time.Second), netsim.Cut([]int{1}, []int{0, 2}, 20*time.Second, time.Hour))
		if !errors.Is(err, context.DeadlineExceeded) || leaders.String() != "012" {
			t.Errorf("the leaders were %s, and the run ended with %v", &leaders, err)
		}
	})
}
