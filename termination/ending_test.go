package termination_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

var errBroken = errors.New("broken")

// await waits for ctx to end in a way that every engine allows. Nothing else ends it.
func await(ctx context.Context, t *intTask) error {
	_, err := netsim.Open[int](t.Node(), "silence").Recv(ctx)
	return err
}

func TestAbortReachesEveryone(t *testing.T) {
	const nodes, failing = 9, 3
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		var running, queuedRan atomic.Int64
		held := func(ctx context.Context, task *intTask) error {
			running.Add(1)
			defer running.Add(-1)
			_ = await(ctx, task)
			for _, err := range []error{context.Cause(ctx), task.Send(0, 0), task.Go(await)} {
				if !errors.Is(err, errBroken) {
					t.Errorf("an aborted task got %v", err)
				}
			}
			return nil
		}
		handle := func(ctx context.Context, t *intTask, _ int) error {
			if t.Node().Index() == failing {
				return errBroken
			}
			queued := func(context.Context, *intTask) error { queuedRan.Add(1); return nil }
			return errors.Join(t.Go(held), t.Go(queued), t.Send(topology.Next, 0), held(ctx, t))
		}
		_, err := netsim.Run(t.Context(), topology.Ring(nodes), func(ctx context.Context, n *netsim.Node) error {
			err := termination.Diffuse(ctx, n, 0, 0, handle, termination.Limit(1))
			if abort, ok := errors.AsType[*termination.AbortError](err); !ok || abort.Node != failing || !errors.Is(err, errBroken) {
				return fmt.Errorf("want an abort, got: %w", err)
			}
			// A task that outlived its call would still be running once all have passed this.
			if err := termination.DiffuseAll(ctx, n, []int{5}, relay); err != nil || running.Load() > 0 {
				return errors.Join(err, errors.New("tasks are still running"))
			}
			return nil
		}, engine, netsim.Duplicate(0.5), netsim.Reorder())
		if err != nil || queuedRan.Load() > 0 {
			t.Errorf("%d queued functions ran, and the error is %v", queuedRan.Load(), err)
		}
	})
}

func TestDiffuseWaitsForASlowTask(t *testing.T) {
	_, err := netsim.Run(t.Context(), two, func(ctx context.Context, n *netsim.Node) error {
		err := termination.Diffuse(ctx, n, 0, 0, func(ctx context.Context, t *intTask, _ int) error {
			err := t.Go(func(ctx context.Context, t *intTask) error {
				return t.Node().Sleep(context.WithoutCancel(ctx), time.Hour)
			})
			return errors.Join(err, n.Sleep(ctx, time.Second), errBroken)
		})
		if want := []time.Duration{time.Hour, time.Second}[n.Index()]; !errors.Is(err, errBroken) || n.Now() != want {
			return fmt.Errorf("returned at %v, want %v, with: %w", n.Now(), want, err)
		}
		return nil
	}, netsim.Virtual())
	if err != nil {
		t.Error(err)
	}
}

func TestAbortStaysInItsPart(t *testing.T) {
	var got [4]error
	_, err := netsim.Run(t.Context(), graph(4, false, 0, 1, 2, 3), func(ctx context.Context, n *netsim.Node) error {
		got[n.Index()] = termination.DiffuseAll(ctx, n, []int{n.Index()}, func(_ context.Context, _ *intTask, m int) error {
			return map[int]error{3: errBroken}[m]
		})
		return nil
	})
	if errors.Join(err, got[0], got[1]) != nil || !errors.Is(got[2], errBroken) || !errors.Is(got[3], errBroken) {
		t.Error(err, got)
	}
}

func TestAPanicEndsTheRun(t *testing.T) {
	explode := func(context.Context, *intTask) error { panic(errBroken) }
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		for _, h := range []termination.Handler[int]{
			func(ctx context.Context, t *intTask, _ int) error { return errors.Join(t.Go(await), explode(ctx, t)) },
			func(ctx context.Context, t *intTask, _ int) error { return errors.Join(t.Go(explode), await(ctx, t)) },
		} {
			_, err := termination.Run(t.Context(), three, 1, 0, h, engine)
			if p, ok := errors.AsType[*netsim.PanicError](err); !ok || p.Node != 1 || !strings.Contains(string(p.Stack), "ending_test.go") {
				t.Error(err)
			}
		}
	})
}

// The working node comes last, behind far more waiting ones than a run's error shows.
func TestCancellingNamesTheWorkingNode(t *testing.T) {
	const nodes = 100
	for name, stuck := range map[string]func(context.Context, *intTask) error{
		"returns the error": await,
		"returns nil":       func(ctx context.Context, t *intTask) error { _ = await(ctx, t); return nil },
		"returns another":   func(ctx context.Context, t *intTask) error { _ = await(ctx, t); return errBroken },
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, engine netsim.Option) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				res, err := termination.Run(ctx, topology.Ring(2*nodes), 0, nodes, func(ctx context.Context, t *intTask, left int) error {
					if left > 0 {
						return t.Go(func(ctx context.Context, t *intTask) error { return relay(ctx, t, left) })
					}
					cancel()
					return stuck(ctx, t)
				}, engine)
				testenv.WantError(t, err, "node 100 was still working (a handler, on a message from node 99)", "node 0 was idle, but was owed 1 ack (1 by node 1)")
				if !errors.Is(err, context.Canceled) || errors.Is(err, errBroken) != (name == "returns another") || res.Acks+res.Notices > 0 {
					t.Errorf("got %+v and the error %v", res, err)
				}
			})
		})
	}
}

func TestManyWaitingRootsLeaveRoomToo(t *testing.T) {
	var ends []int
	for node := range 60 {
		ends = append(ends, node)
	}
	_, err := netsim.Run(t.Context(), graph(60, false, ends...), func(ctx context.Context, n *netsim.Node) error {
		return termination.DiffuseAll(ctx, n, []int{0}, func(ctx context.Context, t *intTask, _ int) error {
			if n.Index() == 59 {
				return await(ctx, t)
			} else if n.Index()%2 == 0 {
				return t.Send(0, 0)
			}
			return nil
		})
	}, netsim.Virtual(), netsim.Drop(1))
	testenv.WantError(t, err, "node 59 was still working (a handler, on first work)", "also idle, but owed acks")
}

func TestAStuckComputationExplainsItself(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		_, err := netsim.Run(t.Context(), topology.Complete(4), func(ctx context.Context, n *netsim.Node) error {
			return termination.Diffuse(context.WithoutCancel(ctx), n, 0, 0, func(ctx context.Context, t *intTask, _ int) error {
				switch n.Index() {
				case 0:
					return errors.Join(t.SendTo(1, 0), t.SendTo(2, 0), t.SendTo(2, 0), t.SendTo(2, 0))
				case 1:
					return errors.Join(t.Go(await), t.Go(await), t.Go(await))
				}
				return errors.Join(t.SendTo(2, 0), await(ctx, t))
			}, termination.Limit(2))
		}, engine)
		testenv.WantError(t, err,
			"node 0 was idle, but was owed 4 acks (3 by node 2, 1 by node 1)",
			"node 1 was still working (2 Task.Go functions running and 1 queued), and was owed no acks",
			"node 2 was still working (a handler, on a message from node 0), and was owed 1 ack (1 by itself)")
		if _, ok := errors.AsType[*netsim.DeadlockError](err); !ok || strings.Contains(err.Error(), "node 3 was") {
			t.Errorf("want a deadlock that says nothing of the idle node's state: %v", err)
		}
	})
}

func TestALostMessageIsADeadlock(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		_, err := termination.Run(t.Context(), topology.Ring(3), 0, 1, relay, engine, netsim.Drop(1))
		testenv.WantError(t, err, "deadlock", "node 0 was idle, but was owed 1 ack (1 by node 1)")
	})
}

func TestOneNodeGivesUp(t *testing.T) {
	for quitter, want := range []string{"node 0 was idle, but was owed 1 ack", "node 1 was still working", "node 2 was idle, and waiting"} {
		var got [3]error
		stats, err := netsim.Run(t.Context(), topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == quitter {
				var cancel context.CancelFunc
				ctx, cancel = n.WithTimeout(ctx, time.Minute)
				defer cancel()
			}
			got[n.Index()] = termination.Diffuse(ctx, n, 0, 1, func(ctx context.Context, t *intTask, left int) error {
				if left == 0 {
					_ = await(ctx, t)
				}
				return relay(ctx, t, left)
			})
			return nil
		}, netsim.Virtual())
		testenv.WantError(t, got[quitter], want)
		if err != nil || stats.Elapsed != time.Minute {
			t.Fatal(err, stats)
		}
		for node, err := range got {
			abort, aborted := errors.AsType[*termination.AbortError](err)
			if !errors.Is(err, context.DeadlineExceeded) || aborted == (node == quitter) || aborted && abort.Node != quitter {
				t.Errorf("node %d gave up, and node %d got: %v", quitter, node, err)
			}
		}
	}
}

func TestAnEndedContextStartsNothing(t *testing.T) {
	_, err := netsim.Run(t.Context(), topology.Complete(1), func(ctx context.Context, n *netsim.Node) error {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return termination.Diffuse(ctx, n, 0, 0, func(context.Context, *intTask, int) error { panic("handled") })
	})
	testenv.WantError(t, err, "first work, not begun", "context canceled")
}

func TestCancellingAtAnyMoment(t *testing.T) {
	const total = 31
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		for moment := range int64(total) {
			ctx, cancel := context.WithCancel(t.Context())
			var handled atomic.Int64
			_, err := termination.Run(ctx, topology.Ring(5), 0, 4, func(_ context.Context, t *intTask, depth int) error {
				return t.Go(func(_ context.Context, t *intTask) error {
					if handled.Add(1) == moment+1 {
						cancel()
					}
					if depth == 0 {
						return nil
					}
					return errors.Join(t.Send(topology.Next, depth-1), t.Send(topology.Prev, depth-1))
				})
			}, engine)
			cancel()
			if _, aborted := errors.AsType[*termination.AbortError](err); aborted || !errors.Is(err, context.Canceled) {
				t.Fatalf("cancelled in task %d: %v", moment, err)
			}
			testenv.WantError(t, err, "still working")
		}
	})
}

func TestOtherEndsOfARun(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		if _, err := termination.Run(t.Context(), topology.Ring(3), 0, -1, relay, engine, netsim.MaxMessages(100)); !errors.Is(err, netsim.ErrLimit) {
			t.Errorf("an endless computation gave %v", err)
		}
		if _, err := termination.Run(t.Context(), topology.Ring(1), 0, 1, relay, engine, netsim.Crash(0, 0)); !errors.Is(err, netsim.ErrCrashed) {
			t.Errorf("a lone root that crashed gave %v", err)
		}
	})
}

func TestAStoppedRunHasNotFinished(t *testing.T) {
	stop := func(_ context.Context, t *intTask) error { t.Node().Stop(); return nil }
	for name, last := range map[string]func(context.Context, *intTask) error{
		"in a handler":    stop,
		"in Task.Go":      func(_ context.Context, t *intTask) error { return t.Go(stop) },
		"after a send":    func(ctx context.Context, t *intTask) error { return errors.Join(t.Send(netsim.Self, -1), stop(ctx, t)) },
		"before an error": func(ctx context.Context, t *intTask) error { return errors.Join(stop(ctx, t), errBroken) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, engine netsim.Option) {
				for hops := range 3 {
					_, err := termination.Run(t.Context(), topology.Ring(hops+1), 0, hops, func(ctx context.Context, t *intTask, left int) error {
						if left == 0 {
							return last(ctx, t)
						}
						return relay(ctx, t, left)
					}, engine)
					testenv.WantError(t, err, "the run was stopped before node 0 knew")
				}
			})
		})
	}
}

func TestOneNodesBadArgumentAbortsTheOthers(t *testing.T) {
	for _, all := range []bool{false, true} {
		for bad := range 3 {
			var got [3]error
			_, err := netsim.Run(t.Context(), topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
				var limit termination.Option
				if n.Index() == bad {
					limit = termination.Limit(0)
				}
				if all {
					got[n.Index()] = termination.DiffuseAll(ctx, n, []int{3}, relay, limit)
				} else {
					got[n.Index()] = termination.Diffuse(ctx, n, 0, 3, relay, limit)
				}
				return termination.Diffuse(ctx, n, 0, 3, relay)
			})
			if err != nil {
				t.Fatal(err)
			}
			for node, err := range got {
				abort, aborted := errors.AsType[*termination.AbortError](err)
				testenv.WantError(t, err, "Limit(0)")
				if aborted == (node == bad) || aborted && abort.Node != bad {
					t.Errorf("node %d had the bad limit, and node %d got: %v", bad, node, err)
				}
			}
		}
	}
}
