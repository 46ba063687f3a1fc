package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/transfer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	item   = transfer.Item[string]
	config = transfer.Config[string]
)

const sec = time.Second

var errLink = errors.New("link down")

// A rig is a scheduler on a fake clock that logs the start of each send. Unless
// the test gives its own Send, a byte takes a second.
type rig struct {
	*transfer.Scheduler[string]
	t     *testing.T
	start time.Time

	mu  sync.Mutex
	log []string
}

func bySize(it item) time.Duration { return time.Duration(it.Size) * sec }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// failing returns a Send that takes a second, and fails its first n calls.
func failing(n int) func(context.Context, item) error {
	return func(context.Context, item) error {
		time.Sleep(sec)
		n--
		if n >= 0 {
			return errLink
		}
		return nil
	}
}

func inRig(t *testing.T, c config, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, start: time.Now()}
		send := c.Send
		c.Send = func(ctx context.Context, it item) error {
			r.mu.Lock()
			r.log = append(r.log, fmt.Sprintf("%v %s %s>%s", time.Since(r.start), it.Key, it.From, it.To))
			r.mu.Unlock()
			if send != nil {
				return send(ctx, it)
			}
			return pause(ctx, bySize(it))
		}
		var err error
		r.Scheduler, err = transfer.New(c)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = r.Shutdown(context.Background()) }()
		test(r)
	})
}

// at moves the clock to the given second, and lets all that is due happen.
func (r *rig) at(second int) {
	time.Sleep(time.Until(r.time(second)))
	synctest.Wait()
}

func (r *rig) time(second int) time.Time { return r.start.Add(time.Duration(second) * sec) }

// route sends an item from a to b unless it says otherwise.
func route(it item) item {
	if it.From == "" {
		it.From = "a"
	}
	if it.To == "" {
		it.To = "b"
	}
	return it
}

func (r *rig) ready(items ...item) {
	r.t.Helper()
	for _, it := range items {
		r.is(r.Ready(route(it)), nil)
		synctest.Wait()
	}
}

// ask makes a request at b, and returns a check of its answer and its time.
func (r *rig) ask(key string) (answered func(want error, second int)) {
	return r.askAt(r.t.Context(), key, "b")
}

func (r *rig) askAt(ctx context.Context, key, to string) (answered func(want error, second int)) {
	var when time.Duration
	done := make(chan error, 1)
	go func() {
		err := r.Request(ctx, key, to)
		when = time.Since(r.start)
		done <- err
	}()
	synctest.Wait()
	return func(want error, second int) {
		r.t.Helper()
		if err := <-done; !errors.Is(err, want) || when != time.Duration(second)*sec {
			r.t.Errorf("request for %s: %v at %v, want %v at %ds", key, err, when, want, second)
		}
		synctest.Wait()
	}
}

func (r *rig) is(err, want error) {
	r.t.Helper()
	if !errors.Is(err, want) {
		r.t.Errorf("got error %v, want %v", err, want)
	}
}

func (r *rig) sent(want ...string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if diff := cmp.Diff(want, r.log); diff != "" {
		r.t.Errorf("sends (-want +got):\n%s", diff)
	}
}

func (r *rig) holds(want int64) {
	r.t.Helper()
	if got := r.Stats().Held["b"]; got != want {
		r.t.Errorf("b holds %d bytes, want %d", got, want)
	}
}

func TestRequestBypassesAFullBudget(t *testing.T) {
	inRig(t, config{Budget: 4}, func(r *rig) {
		r.ready(item{Key: "p", Size: 2}, item{Key: "q", Size: 2}, item{Key: "r", Size: 2}, item{Key: "x", Size: 3})
		r.at(10)
		r.holds(4)
		r.ask("x")(nil, 13)
		r.holds(4)
		r.ask("p")(nil, 13) // which makes room for r
		r.sent("0s p a>b", "2s q a>b", "10s x a>b", "13s r a>b")
	})
}

func TestAwkwardItemsAllArrive(t *testing.T) {
	failed := false
	send := func(ctx context.Context, it item) error {
		if it.Key == "flaky" && !failed {
			failed = true
			return errLink
		}
		return pause(ctx, bySize(it))
	}
	inRig(t, config{Budget: 4, Send: send}, func(r *rig) {
		r.ready(item{Key: "huge", Size: 5}, item{Key: "empty"}, item{Key: "flaky", Size: 4}, item{Key: "plain", Size: 4})
		r.at(10)
		r.holds(4)
		r.ask("huge")(nil, 15)
		r.ask("empty")(nil, 15)
		r.ask("flaky")(nil, 19)
		r.ask("plain")(nil, 19)
		r.holds(0)
		r.sent("0s empty a>b", "0s flaky a>b", "0s plain a>b", "10s huge a>b", "15s flaky a>b")
	})
}

func TestRequestsGoFirstThenRanks(t *testing.T) {
	inRig(t, config{}, func(r *rig) {
		r.ready(item{Key: "first", Size: 1, Rank: 9}, item{Key: "r3", Size: 1, Rank: 3}, item{Key: "r8", Size: 1, Rank: 8},
			item{Key: "r1", From: "c", Size: 1, Rank: 1}, item{Key: "r7", From: "c", Size: 1, Rank: 7})
		r.ask("r8")
		r.ask("r7")
		r.at(10)
		r.sent("0s first a>b", "1s r8 a>b", "2s r7 c>b", "3s r1 c>b", "4s r3 a>b")
	})
}

func TestAnItemWaitingForBudgetKeepsItsPlace(t *testing.T) {
	inRig(t, config{Budget: 5}, func(r *rig) {
		r.ready(item{Key: "p", Size: 3}, item{Key: "big", Size: 4, Rank: 1}, item{Key: "small", From: "c", Size: 1, Rank: 2})
		r.at(10)
		r.Forget("p", "b")
		r.at(20)
		r.sent("0s p a>b", "10s big a>b", "14s small c>b")
	})
}

func TestStreamsLimitBothEnds(t *testing.T) {
	inRig(t, config{Streams: 2}, func(r *rig) {
		r.ready(item{Key: "1", Size: 2}, item{Key: "2", Size: 5},
			item{Key: "3", To: "y", Size: 9},            // a is busy
			item{Key: "4", From: "x", Size: 9, Rank: 1}, // b is busy
			item{Key: "5", From: "x", To: "y", Size: 9, Rank: 2})
		r.at(1)
		r.Forget("4", "b")
		r.at(20)
		r.sent("0s 1 a>b", "0s 2 a>b", "0s 5 x>y", "2s 3 a>y")
	})
}

func TestRequestBeforeReady(t *testing.T) {
	inRig(t, config{Policy: transfer.OnDemand()}, func(r *rig) {
		one, two := r.ask("x"), r.ask("x")
		r.at(5)
		r.ready(item{Key: "x", Size: 2})
		one(nil, 7)
		two(nil, 7)
		r.sent("5s x a>b")
	})
}

func TestCancellingEndsOnlyThatWait(t *testing.T) {
	inRig(t, config{Policy: transfer.OnDemand()}, func(r *rig) {
		ctx, cancel := context.WithTimeout(r.t.Context(), sec)
		defer cancel()
		impatient, alone, patient := r.askAt(ctx, "x", "b"), r.askAt(ctx, "y", "b"), r.ask("x")
		r.ready(item{Key: "x", Size: 5}, item{Key: "y", Size: 1})
		impatient(context.DeadlineExceeded, 1)
		alone(context.DeadlineExceeded, 1)
		patient(nil, 5)
		r.sent("0s x a>b", "5s y a>b")
	})
}

func TestUpdateDefersAgain(t *testing.T) {
	inRig(t, config{Policy: transfer.Static(10 * sec)}, func(r *rig) {
		r.ready(item{Key: "x", Size: 2})
		r.at(6)
		r.is(r.Update("b", item{Key: "x", From: "c", To: "b", Size: 2}), nil)
		r.at(17)
		r.is(r.Update("b", item{Key: "x", From: "d", To: "b", Size: 3}), nil) // on its way already
		r.at(60)
		r.holds(2)
		r.ask("x")(nil, 60)
		r.holds(0)
		r.sent("16s x c>b")
	})
}

func TestUpdateToAnotherReceiver(t *testing.T) {
	inRig(t, config{}, func(r *rig) {
		r.ready(item{Key: "x", Size: 10}, item{Key: "x", To: "taken", Size: 1})
		old, fresh := r.ask("x"), r.askAt(r.t.Context(), "x", "c")
		r.at(3)
		r.is(r.Update("b", route(item{Key: "x", To: "taken"})), transfer.ErrDuplicate)
		r.is(r.Update("c", route(item{Key: "x", To: "d"})), transfer.ErrUnknown)
		r.at(4)
		r.is(r.Update("b", route(item{Key: "x", To: "c", Size: 10})), nil)
		old(transfer.ErrMoved, 4)
		fresh(nil, 14)
		r.sent("0s x a>b", "4s x a>c", "14s x a>taken")
	})
}

func TestForget(t *testing.T) {
	inRig(t, config{}, func(r *rig) {
		r.ready(item{Key: "x", Size: 10})
		r.is(r.Ready(route(item{Key: "x"})), transfer.ErrDuplicate)
		running, early := r.ask("x"), r.ask("never")
		r.at(2)
		r.Forget("x", "b")
		r.Forget("never", "b")
		r.Forget("unknown", "b")
		running(transfer.ErrForgotten, 2)
		early(transfer.ErrForgotten, 2)
		r.ready(item{Key: "x", Size: 1})
		r.sent("0s x a>b", "2s x a>b")
	})
}

func TestALateSendDoesNotAnswerForItsSuccessor(t *testing.T) {
	deaf := func(_ context.Context, it item) error { time.Sleep(bySize(it)); return nil }
	inRig(t, config{Send: deaf}, func(r *rig) {
		r.ready(item{Key: "x", Size: 5})
		r.Forget("x", "b")
		r.ready(item{Key: "x", Size: 1})
		r.ask("x")(nil, 6)
	})
}

func thrice(attempt int, err error) (time.Duration, bool) {
	return time.Duration(attempt) * 10 * sec, attempt < 3 && errors.Is(err, errLink)
}

func TestAFinalErrorReachesEveryWaiter(t *testing.T) {
	inRig(t, config{Send: failing(4), Retry: thrice}, func(r *rig) {
		one := r.ask("x")
		r.ready(item{Key: "x"})
		r.at(5) // neither a second request nor an update cuts the pause short
		two := r.ask("x")
		r.is(r.Update("b", route(item{Key: "x", Rank: 1})), nil)
		one(errLink, 33)
		two(errLink, 33)
		r.ask("x")(nil, 45)
		r.sent("0s x a>b", "11s x a>b", "32s x a>b", "33s x a>b", "44s x a>b")
	})
}

func TestAFailedPrefetchIsTriedOnRequest(t *testing.T) {
	t.Run("during the send", func(t *testing.T) {
		inRig(t, config{Send: failing(1)}, func(r *rig) {
			r.ready(item{Key: "x"})
			r.ask("x")(nil, 2)
		})
	})
	t.Run("during the pause", func(t *testing.T) {
		inRig(t, config{Send: failing(1), Retry: thrice}, func(r *rig) {
			r.ready(item{Key: "x", Size: 7})
			r.at(3)
			r.holds(0)
			r.ask("x")(nil, 4)
		})
	})
}

func TestSendMayCallTheSchedulerOrExit(t *testing.T) {
	var s *transfer.Scheduler[string]
	send := func(_ context.Context, it item) error {
		if it.Key == "exit" {
			runtime.Goexit()
		}
		return s.Ready(route(item{Key: "exit"}))
	}
	inRig(t, config{Send: send}, func(r *rig) {
		s = r.Scheduler
		r.ready(item{Key: "x"})
		if err := r.Request(r.t.Context(), "exit", "b"); err == nil || !strings.Contains(err.Error(), "Goexit") {
			r.t.Errorf("got %v, want an error that names Goexit", err)
		}
	})
}

func TestStats(t *testing.T) {
	inRig(t, config{Budget: 6}, func(r *rig) {
		r.ready(item{Key: "hit", Size: 1}, item{Key: "unused", Size: 2}, item{Key: "kept", Size: 3},
			item{Key: "stall", Size: 7}, item{Key: "left", Size: 8})
		r.at(10)
		r.ask("hit")(nil, 10)
		r.ask("stall")(nil, 17)
		r.Forget("unused", "b")
		r.ready(item{Key: "running", Size: 1})
		want := transfer.Stats{Hits: 1, Stalls: 1, StallTime: 7 * sec, Sent: 4, Items: 5, Unsent: 2, Sending: 1,
			Held: map[string]int64{"b": 4}, PeakHeld: 6, Unused: 2}
		if diff := cmp.Diff(want, r.Stats()); diff != "" {
			r.t.Error(diff)
		}
	})
}

func TestHeldBytesDoNotOverflow(t *testing.T) {
	inRig(t, config{Send: failing(0)}, func(r *rig) {
		r.ready(item{Key: "x", Size: math.MaxInt64}, item{Key: "y", Size: math.MaxInt64})
		r.at(2)
		r.holds(math.MaxInt64)
		r.Forget("x", "b")
		r.Forget("y", "b")
		r.holds(0)
	})
}

func TestBadInput(t *testing.T) {
	names := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for want, c := range map[string]config{
		"Send is nil":              {},
		"Budget is negative (-1)":  {Send: failing(0), Budget: -1},
		"Streams is negative (-2)": {Send: failing(0), Streams: -2},
	} {
		_, err := transfer.New(c)
		names(err, want)
	}
	inRig(t, config{}, func(r *rig) {
		names(r.Ready(route(item{Key: "x\n", Size: -3})), `item "x\n" for "b": its Size is negative (-3)`)
		names(r.Update("b", route(item{Key: "x", Size: -3})), "Size is negative")
		r.sent()
	})
}
