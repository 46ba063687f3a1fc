// Each type of message compiles its own copy of the engine's endpoint, which is slow with
// the race detector, and these tests have many.

//go:build !race

package doctest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/jobtest"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
	"github.com/parley/parley/transfer/exchange"
)

const nodes = 4

// A subject is a small program on one algorithm. Its nodes return an error as soon
// as they see a wrong answer.
type subject struct {
	graph topology.Graph
	busy  time.Duration // faults begin before this time
	fresh func() netsim.Process
}

var subjects = map[string]subject{
	"Broadcast":          electing(topology.Complete(nodes), election.Broadcast),
	"Capture":            electing(topology.Complete(nodes), election.Capture),
	"ChangRoberts":       electing(topology.Ring(nodes), election.ChangRoberts),
	"HirschbergSinclair": electing(topology.Ring(nodes), election.HirschbergSinclair),
	"Peterson":           electing(topology.Ring(nodes), election.Peterson),
	"Echo":               electing(topology.Ring(nodes), election.Echo),
	"TimeSlice":          electing(topology.Ring(nodes), election.TimeSlice),
	"VariableSpeeds":     electing(topology.Ring(nodes), election.VariableSpeeds),
	"Lead":               {topology.Complete(nodes), time.Second, leading},
	"termination":        {topology.Ring(nodes), brief, diffusing},
	"router":             {topology.Ring(nodes), brief, func() netsim.Process { return routing }},
	"exchange":           {topology.Ring(nodes), brief, func() netsim.Process { return exchanging }},
	"job":                {topology.Complete(nodes), time.Second, func() netsim.Process { return retrying }},
}

const brief = 10 * time.Millisecond

// electing checks that all nodes name one leader.
func electing(g topology.Graph, elect election.Algorithm[uint64]) subject {
	return subject{g, brief, func() netsim.Process {
		var leader uint64
		return func(ctx context.Context, n *netsim.Node) error {
			won, err := elect(ctx, n, uint64(n.Index()+1))
			if err == nil {
				n.Shared(func() {
					leader = cmp.Or(leader, won.Leader)
					if leader != won.Leader {
						err = fmt.Errorf("both %d and %d lead", leader, won.Leader)
					}
				})
			}
			return err
		}
	}}
}

// leading ends once some node leads after the last fault.
func leading() netsim.Process {
	var last election.Term
	var end time.Time
	return func(ctx context.Context, n *netsim.Node) error {
		n.Shared(func() { end = cmp.Or(end, n.Wall().Add(2*time.Second)) })
		return election.Lead(ctx, n, "test", func(ctx context.Context, term election.Term) (err error) {
			n.Shared(func() {
				if !term.Held() { // it was paused as it won
					return
				}
				if last.Held() || term.Token <= last.Token {
					err = fmt.Errorf("term %d began beside or after term %d", term.Token, last.Token)
				}
				last = term
			})
			for err == nil && (n.Wall().Before(end) || !term.Held()) {
				err = n.Sleep(ctx, 100*time.Millisecond)
			}
			if err == nil {
				n.Stop()
			}
			return err
		}, election.Lease(200*time.Millisecond))
	}
}

// retrying has the leader run one workload after another, until one succeeds after the last fault.
func retrying(ctx context.Context, n *netsim.Node) error {
	j := job.Join(ctx, n, "test", jobtest.Graph, jobtest.Process, job.Timeout(500*time.Millisecond))
	end := n.Wall().Add(2 * time.Second)
	return election.Lead(ctx, n, "test", func(ctx context.Context, _ election.Term) error {
		for {
			o := jobtest.Order{Workload: n.Choose(len(jobtest.Workloads)), Serial: n.Choose(1000)}
			results, err := j.Run(ctx, o)
			if errors.Is(err, job.ErrUnavailable) {
				continue
			}
			if err == nil {
				err = o.Check(results)
			}
			if err == nil && n.Wall().After(end) {
				n.Stop()
			}
			if err == nil {
				err = n.Sleep(ctx, time.Second)
			}
			if err != nil {
				return err
			}
		}
	}, election.Lease(500*time.Millisecond))
}

func diffusing() netsim.Process {
	const hops = 6
	handled := 0
	return func(ctx context.Context, n *netsim.Node) error {
		err := termination.Diffuse(ctx, n, 0, hops, func(_ context.Context, t *termination.Task[int], left int) error {
			n.Shared(func() { handled++ })
			if left == 1 {
				return nil
			}
			return t.SendTo((n.Index()+1)%nodes, left-1)
		})
		if err == nil && handled != hops {
			return fmt.Errorf("it ended after %d of %d hops", handled, hops)
		}
		return err
	}
}

const items = 3

func routing(ctx context.Context, n *netsim.Node) error {
	_, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[int]) error {
		for i := range items {
			if err := c.Send(ctx, (n.Index()+2)%nodes, i); err != nil {
				return err
			}
		}
		c.CloseSend()
		for want := 0; ; want++ {
			switch msg, err := c.Recv(ctx); {
			case errors.Is(err, io.EOF) && want == items:
				return nil
			case err != nil:
				return err
			case msg.Body != want:
				return fmt.Errorf("got message %d, want %d", msg.Body, want)
			}
		}
	})
	return err
}

func exchanging(ctx context.Context, n *netsim.Node) error {
	_, err := exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[int, int]) error {
		for key := range items {
			if err := c.Offer((n.Index()+1)%nodes, key, -key, 1); err != nil {
				return err
			}
			if got, err := c.Request(ctx, key); err != nil || got != -key {
				return cmp.Or(err, fmt.Errorf("key %d gave %d", key, got))
			}
		}
		return nil
	})
	return err
}

// faults returns each fault by its name. Those that can strike one node for a time do so.
func faults(node int, from, until time.Duration) map[string]netsim.Option {
	return map[string]netsim.Option{
		"Pause":     netsim.Pause(node, from, until),
		"Drift":     netsim.Drift(0.05),
		"Partition": netsim.Partition([]int{node}, from, until),
		"Reorder":   netsim.Reorder(),
		"Duplicate": netsim.Duplicate(0.2),
		"Drop":      netsim.Drop(0.1),
		"Cut":       netsim.Cut([]int{node}, []int{(node + 1) % nodes}, from, until),
		"Crash":     netsim.Crash(node, from),
		"Restart":   netsim.Restart(node, from),
		"Chaos":     netsim.Chaos(until/10, until),
	}
}

// survival returns the word for what a fault does to s, or an error for a wrong answer.
// Stalls can be rare, so where one is expected it tries more seeds until it sees one.
func (s subject) survival(ctx context.Context, fault string, expectStall bool) (string, error) {
	const few, many = 8, 1000
	var runs, refused, stalled int
	for ; runs < testenv.Size(few, many) || expectStall && stalled == 0 && runs < many; runs++ {
		seed := uint64(runs)
		r := rand.New(rand.NewPCG(seed, 0))
		from := time.Duration(r.Int64N(int64(s.busy)))
		if seed%4 == 0 { // rounds take no time, so a later fault would miss them
			from = 0
		}
		option, known := faults(r.IntN(nodes), from, from+1+time.Duration(r.Int64N(int64(s.busy))))[fault]
		if !known {
			return "", errors.New("there is no such fault")
		}
		_, err := netsim.Run(ctx, s.graph, s.fresh(), option,
			netsim.Virtual(), netsim.Seed(seed), netsim.Jitter(0, 5*time.Millisecond), netsim.MaxTime(10*time.Second))
		switch _, deadlock := errors.AsType[*netsim.DeadlockError](err); {
		case errors.Is(err, errors.ErrUnsupported):
			refused++
		case deadlock || errors.Is(err, netsim.ErrLimit):
			stalled++
		case err != nil:
			return "", err
		}
	}
	switch {
	case refused == runs:
		return "refused", nil
	case refused > 0:
		return "", fmt.Errorf("only %d of %d runs were refused", refused, runs)
	case stalled > 0:
		return "may stall", nil
	}
	return "works", nil
}

var codeSpan = regexp.MustCompile("`(\\w+)`")

func TestWhatSurvivesWhichFault(t *testing.T) {
	t.Parallel()
	_, table, _ := strings.Cut(files(t, ".md")[filepath.Join(root, "docs", "crashes.md")], "\n| Algorithm ")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := strings.Split("|"+table, "\n")
	titles, checked := strings.Split(rows[0], "|"), 0
	for _, row := range rows[1:] {
		cells := strings.Split(row, "|")
		for _, name := range codeSpan.FindAllStringSubmatch(cells[1], -1) {
			for column, title := range titles {
				for _, fault := range codeSpan.FindAllStringSubmatch(title, -1) {
					checked++
					want := strings.TrimSpace(cells[column])
					if got, err := subjects[name[1]].survival(t.Context(), fault[1], want == "may stall"); got != want {
						t.Errorf("%s under %s: the manual says %q, and the runs %q (error %v)", name[1], fault[1], want, got, err)
					}
				}
			}
		}
	}
	if want := len(subjects) * len(faults(0, 0, time.Second)); checked != want {
		t.Errorf("the table covers %d pairs, of %d", checked, want)
	}
}
