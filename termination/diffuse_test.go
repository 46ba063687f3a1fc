package termination_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

type intTask = termination.Task[int]

// relay passes a message on round a ring, so many times.
func relay(_ context.Context, t *intTask, left int) error {
	if left == 0 {
		return nil
	}
	return t.Send(topology.Next, left-1)
}

func TestRunCounts(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		// A ring of three, a node that gets no work, and one that is cut off.
		g := graph(5, true, 0, 1, 1, 2, 2, 0, 3, 0)
		res, err := termination.Run(t.Context(), g, 1, 100, relay, engine, netsim.Duplicate(0.5), netsim.Reorder(), netsim.MaxMessages(1000))
		if err != nil || res.Messages != 100 || res.Acks != 100 || res.Notices != 3 || res.Stats.Sent != 203 || res.Stats.Duplicated == 0 {
			t.Errorf("got %+v and the error %v", res, err)
		}
	})
}

func TestCutOffNodesReturnAtOnceAndKeepInStep(t *testing.T) {
	var returned [4][]time.Duration
	_, err := netsim.Run(t.Context(), graph(4, false, 0, 1, 2, 3), func(ctx context.Context, n *netsim.Node) error {
		for _, root := range []int{0, 3} {
			if err := termination.Diffuse(ctx, n, root, 1, relay); err != nil {
				return err
			}
			returned[n.Index()] = append(returned[n.Index()], n.Now()/time.Second)
		}
		return nil
	}, netsim.Virtual(), netsim.Jitter(time.Second, time.Second))
	if diff := cmp.Diff([4][]time.Duration{{2, 2}, {3, 3}, {0, 3}, {0, 2}}, returned); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestTheRootIsStillHandingOutWork(t *testing.T) {
	var handled [2]int
	res, err := termination.Run(t.Context(), two, 0, 0, func(ctx context.Context, t *intTask, _ int) error {
		handled[t.Node().Index()]++
		if t.From() >= 0 {
			return nil
		}
		return errors.Join(t.SendTo(1, 0), t.Node().Sleep(ctx, time.Hour), t.SendTo(1, 0))
	}, netsim.Virtual())
	if err != nil || handled != [2]int{1, 2} || res.Stats.Elapsed != time.Hour {
		t.Errorf("handled %v in %v, with the error %v", handled, res.Stats.Elapsed, err)
	}
}

func TestOnePageTakesAnHour(t *testing.T) {
	const pages, workers, slow = 50, 4, 17
	var seen [pages]bool
	visit := func(_ context.Context, t *intTask, page int) error {
		if seen[page] {
			return nil
		}
		seen[page] = true
		return t.Go(func(ctx context.Context, t *intTask) (err error) {
			if page == slow {
				err = t.Node().Sleep(ctx, time.Hour)
			}
			for _, link := range []int{0, page / 2, (page + 1) % pages} { // the only way on is through the slow page
				err = errors.Join(err, t.SendTo(link%workers, link))
			}
			return err
		})
	}
	res, err := termination.Run(t.Context(), topology.Complete(workers), 0, 0, visit, netsim.Virtual(), netsim.Jitter(0, time.Millisecond))
	if late := res.Stats.Elapsed - time.Hour; err != nil || slices.Contains(seen[:], false) || late < 0 || late > (pages+2*workers)*time.Millisecond {
		t.Errorf("saw %v in %v, with the error %v", seen, res.Stats.Elapsed, err)
	}
}

func TestATaskIsDoneWhenItsFunctionReturns(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		refused := func(stale *intTask) {
			for _, err := range []error{stale.Send(0, -1), stale.SendTo(0, -1), stale.Go(func(context.Context, *intTask) error { return nil })} {
				if !errors.Is(err, termination.ErrTaskDone) {
					t.Errorf("a stale task gave %v", err)
				}
			}
		}
		var first, forked *intTask
		res, err := termination.Run(t.Context(), two, 0, 0, func(_ context.Context, task *intTask, m int) error {
			switch m {
			case 0:
				first = task
				return task.SendTo(0, 1)
			case 1:
				refused(first) // while the node is busy with another
				return task.Go(func(ctx context.Context, task *intTask) error {
					forked = task
					return errors.Join(task.Node().Sleep(ctx, time.Millisecond), task.SendTo(1, 2))
				})
			case 2:
				return nil
			}
			return errors.New("a stale task's message arrived")
		}, engine)
		if err != nil || res.Messages != 2 {
			t.Fatalf("got %+v and the error %v", res, err)
		}
		refused(first)
		refused(forked)
	})
}

// A plain goroutine races with its handler's return. Each send is refused or handled.
func TestAStrayGoroutineLosesNothing(t *testing.T) {
	for range 30 {
		accepted, handled := make(chan int), 0
		_, err := termination.Run(t.Context(), two, 0, 0, func(_ context.Context, task *intTask, _ int) error {
			if task.From() >= 0 {
				handled++
				return nil
			}
			begun := make(chan struct{})
			go func() {
				close(begun)
				sent := 0
				for ; sent < 200 && task.SendTo(1, 0) == nil; sent++ {
				}
				accepted <- sent
			}()
			<-begun
			return nil
		})
		if sent := <-accepted; err != nil || sent != handled {
			t.Fatalf("%d sent and %d handled, with the error %v", sent, handled, err)
		}
	}
}

func TestComputationsNeverMix(t *testing.T) {
	// Only node 0 is quick to hear that one is over, and repeats of it come late.
	slow := netsim.Delay(func(from, _ int, r *rand.Rand) time.Duration {
		return time.Duration(r.Int64N(int64(time.Millisecond))) * time.Duration(1-from)
	})
	type letter struct{ Job, Left int }
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		var handled [4]atomic.Int64
		job := func(id int) netsim.Process {
			return func(ctx context.Context, n *netsim.Node) error {
				err := termination.Diffuse(ctx, n, id%2, letter{id, 3 + id}, func(_ context.Context, t *termination.Task[letter], m letter) error {
					handled[id].Add(1)
					if m.Job != id {
						return fmt.Errorf("job %d got %v", id, m)
					} else if m.Left == 0 {
						return nil
					}
					return t.Send(0, letter{id, m.Left - 1})
				})
				if got := handled[id].Load(); err == nil && got != int64(4+id) {
					return fmt.Errorf("job %d ended after %d messages", id, got)
				}
				return err
			}
		}
		_, err := netsim.Run(t.Context(), two, func(ctx context.Context, n *netsim.Node) error {
			err := errors.Join(job(0)(ctx, n), job(1)(ctx, n))
			left, right := n.Go(ctx, "side", job(2)), n.Go(ctx, "side", job(3))
			return errors.Join(err, left(ctx), right(ctx), termination.Diffuse(ctx, n, 0, 3, relay))
		}, engine, slow, netsim.Duplicate(1), netsim.Reorder())
		if err != nil {
			t.Error(err)
		}
	})
}

func TestLimit(t *testing.T) {
	for limit, want := range map[int]time.Duration{1: 6, 2: 3, 4: 2, 100: 1} {
		var started []int
		stats, err := netsim.Run(t.Context(), topology.Complete(1), func(ctx context.Context, n *netsim.Node) error {
			return termination.DiffuseAll(ctx, n, []int{0, 1, 2, 3, 4, 5}, func(_ context.Context, t *intTask, id int) error {
				return t.Go(func(ctx context.Context, t *intTask) error {
					started = append(started, id)
					return t.Node().Sleep(ctx, time.Hour)
				})
			}, termination.Limit(3), termination.Limit(limit), termination.Option{})
		}, netsim.Virtual())
		if err != nil || stats.Elapsed != want*time.Hour || !slices.Equal(started, []int{0, 1, 2, 3, 4, 5}) {
			t.Errorf("Limit(%d): started %v and took %v, with the error %v", limit, started, stats.Elapsed, err)
		}
	}
}

func TestGoOverlapsItsHandlerAndOutlivesItsStarter(t *testing.T) {
	_, err := termination.Run(t.Context(), two, 0, 0, func(_ context.Context, task *intTask, m int) error {
		if m == 0 {
			return task.SendTo(1, 1)
		}
		outer, inner := make(chan context.Context, 1), make(chan error)
		err := task.Go(func(ctx context.Context, t *intTask) error {
			outer <- ctx
			return t.Go(func(ctx context.Context, t *intTask) error {
				<-(<-outer).Done()
				if t.From() != 0 || t.Node().Index() != 1 || t.Node() == task.Node() {
					inner <- errors.New("wrong From or Node")
				} else {
					inner <- ctx.Err()
				}
				return nil
			})
		})
		return errors.Join(err, <-inner)
	})
	if err != nil {
		t.Error(err)
	}
}

func TestBadArguments(t *testing.T) {
	for want, call := range map[string]netsim.Process{
		"the root is -1, but the nodes are 0 to 3": func(ctx context.Context, n *netsim.Node) error { return termination.Diffuse(ctx, n, -1, 0, relay) },
		"the root is 4":      func(ctx context.Context, n *netsim.Node) error { return termination.Diffuse(ctx, n, 4, 0, relay) },
		"the handler is nil": func(ctx context.Context, n *netsim.Node) error { return termination.DiffuseAll[int](ctx, n, nil, nil) },
		"Limit(0)": func(ctx context.Context, n *netsim.Node) error {
			return termination.Diffuse(ctx, n, 0, 0, relay, termination.Limit(0))
		},
		"with one root": func(ctx context.Context, n *netsim.Node) error {
			return termination.Diffuse(ctx, n, n.Index()%2, 9*n.Index(), relay)
		},
		"or all DiffuseAll": func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == 0 {
				return termination.Diffuse(ctx, n, 0, 9, relay)
			}
			return termination.DiffuseAll(ctx, n, nil, relay)
		},
	} {
		_, err := netsim.Run(t.Context(), topology.Ring(4), call, netsim.Virtual())
		testenv.WantError(t, err, want)
	}
}

func TestARefusedSendHoldsNothingOpen(t *testing.T) {
	res, err := termination.Run(t.Context(), topology.Ring(4), 0, 0, func(_ context.Context, task *intTask, _ int) error {
		testenv.WantError(t, task.Send(2, 0), "node 0 has no port 2")
		testenv.WantError(t, task.Send(-2, 0), "no port -2")
		testenv.WantError(t, task.SendTo(2, 0), "node 2 is not a neighbour of node 0")
		testenv.WantError(t, task.SendTo(-1, 0), "node -1 is not")
		testenv.WantError(t, task.Go(nil), "is nil")
		return nil
	})
	if err != nil || res.Messages != 0 {
		t.Errorf("got %+v and the error %v", res, err)
	}
}

type countingGraph struct {
	topology.Graph
	looks *atomic.Int64
}

func (g countingGraph) Peer(node int, p topology.Port) (int, topology.Port) {
	g.looks.Add(1)
	return g.Graph.Peer(node, p)
}

func TestTheTreeOfNoticesIsMadeOnce(t *testing.T) {
	const nodes = 300
	g := countingGraph{topology.Complete(nodes), new(atomic.Int64)}
	if _, err := termination.Run(t.Context(), g, 0, 0, relay); err != nil || g.looks.Load() > 5*nodes {
		t.Errorf("%d looks at the graph, and the error %v", g.looks.Load(), err)
	}
}

func TestMemoryFollowsTheWorkOutstanding(t *testing.T) {
	const warm, flat = 500, 64 << 10
	hops := testenv.Size(testenv.Quick(2000, 5000), 1_000_000)
	var grown int64
	_, err := termination.Run(t.Context(), topology.Ring(3), 0, warm+hops, func(_ context.Context, t *intTask, left int) error {
		if left == hops || left == 0 {
			grown = testenv.LiveHeap() - grown
		}
		return t.Go(func(ctx context.Context, t *intTask) error { return relay(ctx, t, left) })
	}, netsim.Duplicate(0.5), netsim.Reorder())
	if err != nil || grown > flat {
		t.Errorf("the heap grew by %d bytes over %d messages, with the error %v", grown, hops, err)
	}
}

func TestComputationsInARowRetainNothing(t *testing.T) {
	const warm, flat = 50, 32 << 10
	rounds := testenv.Size(500, 50_000)
	var grown int64
	_, err := netsim.Run(t.Context(), topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
		for round := range warm + rounds + 1 {
			if n.Index() == 0 && (round == warm || round == warm+rounds) {
				grown = testenv.LiveHeap() - grown
			}
			err := termination.Diffuse(ctx, n, round%2, 1, func(_ context.Context, t *intTask, left int) error {
				return t.Go(func(ctx context.Context, t *intTask) error { return relay(ctx, t, left) })
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || grown > flat {
		t.Errorf("the heap grew by %d bytes over %d computations, with the error %v", grown, rounds, err)
	}
}
