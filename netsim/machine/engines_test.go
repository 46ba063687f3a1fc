package machine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/deploys"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// A census is a machine in which node 0 asks the others for their squares until it has
// them all. Each answers once, and finishes.
type census struct {
	stores  bool
	squares []int
}

func (c *census) Start(t *machine.Turn[int]) error {
	if t.Index() > 0 {
		return nil
	}
	c.squares = make([]int, t.Graph().Len())
	return c.Timeout(t)
}

func (c *census) Timeout(t *machine.Turn[int]) error {
	for node := 1; node < len(c.squares); node++ {
		if c.squares[node] == 0 {
			t.SendTo(node, node)
		}
	}
	t.SetTimer(10 * time.Millisecond)
	return nil
}

func (c *census) Receive(t *machine.Turn[int], m netsim.Message[int]) error {
	if t.Index() > 0 {
		t.Send(m.Port, m.Body*m.Body)
		t.Finish()
		return nil
	}
	c.squares[m.From] = m.Body
	if c.stores {
		t.Store(fmt.Sprint(m.From), []byte{byte(m.Body)})
	}
	if !slices.Contains(c.squares[1:], 0) {
		t.Finish()
	}
	return nil
}

func (c *census) take(ctx context.Context, n *netsim.Node, conn *netsim.Conn[int]) error {
	if err := machine.Drive(ctx, n, conn, c); err != nil || n.Index() > 0 {
		return err
	}
	if !slices.Equal(c.squares, []int{0, 1, 4}) || c.stores && !slices.Equal(n.Load("2"), []byte{4}) {
		return fmt.Errorf("the squares are %v, and the disk has %v", c.squares, n.Load("2"))
	}
	return nil
}

func TestAMachineRunsOnEveryEngine(t *testing.T) {
	scenario := func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
			return (&census{stores: true}).take(ctx, n, netsim.Open[int](n, "census"))
		}, opt)
		return err
	}
	for _, opt := range []netsim.Option{{}, netsim.Jitter(0, 20*time.Millisecond), netsim.Virtual()} {
		testenv.Check(t, scenario(t.Context(), opt))
	}
	explore.Check(t, scenario, explore.MaxTimeouts(1))
}

// serve runs p on three members of a service, until it has returned on the first.
func serve(t *testing.T, p netsim.Process) {
	ctx, stop := context.WithCancel(t.Context())
	var network deploys.Network
	var members sync.WaitGroup
	for self := range 3 {
		transport, release, err := network.Connect(deploys.Settings{Self: self, Addresses: []string{"a", "b", "c"}})
		testenv.Check(t, err)
		members.Go(func() {
			defer release()
			defer stop()
			err := netsim.Serve(ctx, transport, func(ctx context.Context, n *netsim.Node) error {
				err := p(ctx, n)
				if err == nil && self > 0 {
					_, err = n.Select(ctx)
				}
				return err
			}, netsim.StateDir(t.TempDir()))
			if err != nil && (self == 0 || !errors.Is(err, context.Canceled)) {
				t.Errorf("member %d: %v", self, err)
			}
		})
	}
	members.Wait()
	stop()
}

func TestAMachineRunsUnderServe(t *testing.T) {
	serve(t, func(ctx context.Context, n *netsim.Node) error {
		return (&census{stores: true}).take(ctx, n, netsim.Listen[int](n, "census"))
	})
}

func TestAMachineRunsInAJob(t *testing.T) {
	var got [][]int
	serve(t, func(ctx context.Context, n *netsim.Node) (err error) {
		three := func(int, string) topology.Graph { return topology.Complete(3) }
		j := job.Join(ctx, n, "census", three, func(ctx context.Context, n *netsim.Node, _ string) ([]int, error) {
			c := &census{stores: true}
			err := c.take(ctx, n, netsim.Open[int](n, "census"))
			return c.squares, err
		}, job.AtLeast(3))
		if n.Index() > 0 {
			_, err = n.Select(ctx)
			return err
		}
		for {
			got, err = j.Run(ctx, "")
			if !errors.Is(err, job.ErrUnavailable) {
				return err
			}
		}
	})
	testenv.Same(t, "the results", got, [][]int{{0, 1, 4}, nil, nil})
}
