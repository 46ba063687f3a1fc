package adversary_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/election"
	"github.com/parley/parley/election/adversary"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	ids := []int{1, 2, 3, 4, 5, 6, 7, 8}
	forced, err := adversary.Force(context.Background(), ids, election.Peterson[int])
	fmt.Println(float64(forced.Received) >= adversary.Bound(8), err)

	r, err := election.Run(context.Background(), topology.Ring(8), forced.Ring, election.Peterson[int], explore.Replay(forced.Schedule))
	fmt.Println(r.Leader, err)
	// Output:
	// true <nil>
	// 8 <nil>
}

func ids(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// leLann is a user's own algorithm: every id goes all the way round.
func leLann(ctx context.Context, n *netsim.Node, id int, _ ...election.Option) (election.Outcome[int], error) {
	c := netsim.Open[[2]int](n, "tour")
	best := [2]int{id, n.Index()}
	err := c.Send(topology.Prev, best)
	for err == nil {
		var msg netsim.Message[[2]int]
		msg, err = c.Recv(ctx)
		if err != nil || msg.Body[0] == id {
			break
		}
		if err = c.Send(topology.Prev, msg.Body); msg.Body[0] > best[0] {
			best = msg.Body
		}
	}
	return election.Outcome[int]{Leader: best[0], Node: best[1], Elected: best[0] == id}, err
}

func TestForceReachesTheBound(t *testing.T) {
	t.Parallel()
	for name, a := range map[string]election.Algorithm[int]{
		"ChangRoberts": election.ChangRoberts[int], "HirschbergSinclair": election.HirschbergSinclair[int],
		"Peterson": election.Peterson[int], "Echo": election.Echo[int], "a user's": leLann,
	} {
		for _, n := range []int{2, 4, 8, 11, 16, 32, 64, 128, 256}[:testenv.Size(testenv.Quick(4, 6), 9)] {
			forced, err := adversary.Force(t.Context(), ids(n), a)
			if err != nil || float64(forced.Received) < adversary.Bound(n) || !slices.Equal(slices.Sorted(slices.Values(forced.Ring)), ids(n)) {
				t.Fatalf("%s on %d: %d messages on the ring %v, error %v", name, n, forced.Received, forced.Ring, err)
			}
			// Count, apart from Force, what is received before the last link delivers.
			var before int64
			open := false
			r, err := election.Run(t.Context(), topology.Ring(n), forced.Ring, a, explore.Replay(forced.Schedule), netsim.Observe(func(e netsim.Event) {
				if e.Kind == netsim.EventRecv {
					open = open || n > 2 && max(e.Node-e.Peer, e.Peer-e.Node) == n-1
					if !open {
						before++
					}
				}
			}))
			if err != nil || r.Leader != n-1 || before < forced.Received {
				t.Errorf("%s on %d: the replay received %d, not %d, and gave %v, %v", name, n, before, forced.Received, r.Leader, err)
			}
			if n == 256 {
				t.Logf("%s: %d messages, and the bound is %v", name, forced.Received, adversary.Bound(n))
			}
		}
	}
}

func TestBoundSolvesItsRecurrence(t *testing.T) {
	t.Parallel()
	for n, want := 2, 1.0; n <= 1<<20; n, want = 2*n, 2*want+float64(n-1)/2 {
		if got := adversary.Bound(n); got != want {
			t.Errorf("Bound(%d) = %v, want %v", n, got, want)
		}
	}
}

// before is ChangRoberts after a prelude.
func before(prelude netsim.Process) election.Algorithm[int] {
	return func(ctx context.Context, n *netsim.Node, id int, _ ...election.Option) (election.Outcome[int], error) {
		if err := prelude(ctx, n); err != nil {
			return election.Outcome[int]{}, err
		}
		return election.ChangRoberts(ctx, n, id)
	}
}

func TestWhatTheProofDoesNotCover(t *testing.T) {
	t.Parallel()
	for name, a := range map[string]election.Algorithm[int]{
		"a timer": before(func(ctx context.Context, n *netsim.Node) error { return n.Sleep(ctx, time.Second) }),
		"endless": before(func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "ball")
			for err := c.Send(topology.Next, 0); ; {
				msg, err2 := c.Recv(ctx)
				if err = errors.Join(err, err2, c.Send(msg.Port, 0)); err != nil {
					return err
				}
			}
		}),
		"its index decides": func(ctx context.Context, n *netsim.Node, _ int, _ ...election.Option) (election.Outcome[int], error) {
			return election.ChangRoberts(ctx, n, n.Index()*5%8)
		},
		"endless once the ring is closed": func(ctx context.Context, n *netsim.Node, id int, _ ...election.Option) (election.Outcome[int], error) {
			o, err := election.ChangRoberts(ctx, n, id)
			for c := netsim.Open[int](n, "news"); err == nil; {
				if err = c.Send(topology.Next, o.Leader); err == nil {
					_, err = c.Recv(ctx)
				}
			}
			return o, err
		},
	} {
		if _, err := adversary.Force(t.Context(), ids(8), a); !errors.Is(err, adversary.ErrNotUniform) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := adversary.Force(t.Context(), []uint64{1, 2, 3, 4}, election.VariableSpeeds); !errors.Is(err, adversary.ErrNotUniform) {
		t.Errorf("rounds: got %v", err)
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, c := range map[string]struct {
		ctx context.Context
		ids []int
		a   election.Algorithm[int]
	}{
		"there are 1 ids":    {t.Context(), ids(1), leLann},
		"there are 5000 ids": {t.Context(), ids(5000), leLann},
		"both have 2":        {t.Context(), []int{2, 1, 2}, leLann},
		"nil":                {t.Context(), ids(2), nil},
		"complete graph":     {t.Context(), ids(4), election.Capture[int]},
		"two leaders": {t.Context(), ids(4), func(_ context.Context, n *netsim.Node, id int, _ ...election.Option) (election.Outcome[int], error) {
			return election.Outcome[int]{Leader: id, Node: n.Index(), Elected: true}, nil
		}},
		"canceled": {cancelled, ids(4), leLann},
	} {
		if _, err := adversary.Force(c.ctx, c.ids, c.a); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
