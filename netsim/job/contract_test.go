package job_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/jobtest"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

// A checker holds a service to the contract. It sees only what a user could: the calls
// of Run, and of the job's function. It keeps its findings itself, since the error of a
// node that has crashed, or of an attempt that has failed already, goes nowhere.
type checker struct {
	calm time.Duration // from then on no member is lost, so each attempt must get its due

	mu       sync.Mutex
	serial   int
	started  map[place]bool
	returned map[place]bool // with nil
	running  map[int]occupancy
	lost     int
	findings []error
}

type place struct{ serial, node int }

// An occupancy is the attempt whose nodes run on a member.
type occupancy struct{ serial, nodes int }

func newChecker(calm time.Duration) *checker {
	return &checker{calm: calm, started: map[place]bool{}, returned: map[place]bool{}, running: map[int]occupancy{}}
}

func (c *checker) find(format string, args ...any) {
	c.findings = append(c.findings, fmt.Errorf(format, args...))
}

// spoiled says which attempts have a node that fails on purpose, after its work.
func spoiled(serial int) bool { return serial%5 == 0 }

var errSpoiled = errors.New("spoiled on purpose")

func (c *checker) process(ctx context.Context, n *netsim.Node, o jobtest.Order) (result int, err error) {
	member := job.Member(n, n.Index())
	c.enter(member, place{o.Serial, n.Index()})
	defer func() { c.exit(member, place{o.Serial, n.Index()}, err, ctx.Err() != nil) }()
	result, err = jobtest.Process(ctx, n, o)
	if err == nil && spoiled(o.Serial) && n.Index() == n.Graph().Len()-1 {
		return 0, errSpoiled
	}
	return result, err
}

func (c *checker) enter(member int, p place) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started[p] {
		c.find("node %d ran twice in attempt %d", p.node, p.serial)
	}
	c.started[p] = true
	was := c.running[member]
	if was.nodes > 0 && was.serial != p.serial {
		c.find("member %d ran the attempts %d and %d at once", member, was.serial, p.serial)
	}
	c.running[member] = occupancy{p.serial, was.nodes + 1}
}

func (c *checker) exit(member int, p place, err error, cancelled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[member] = occupancy{p.serial, c.running[member].nodes - 1}
	c.returned[p] = err == nil
	if err != nil && !cancelled && !errors.Is(err, errSpoiled) {
		c.find("node %d failed in attempt %d: %w", p.node, p.serial, err)
	}
}

// attempt calls Run once, and reports whether that got its due.
func (c *checker) attempt(ctx context.Context, n *netsim.Node, j *job.Job[jobtest.Order, int], workload int) bool {
	c.mu.Lock()
	c.serial++
	o, began := jobtest.Order{Workload: workload, Serial: c.serial}, elapsed(n)
	c.mu.Unlock()
	results, err := j.Run(ctx, o)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return false
	case errors.Is(err, job.ErrUnavailable) && began < c.calm:
		c.lost++
		return false
	case spoiled(o.Serial) && (err == nil || !strings.Contains(err.Error(), errSpoiled.Error())):
		c.find("a node failed in attempt %d, and Run gave %v", o.Serial, fmt.Sprint(err))
	case !spoiled(o.Serial) && err != nil:
		c.find("attempt %d was sound, and Run gave: %w", o.Serial, err)
	case err == nil:
		c.checkResults(o, results)
	}
	if here := c.running[n.Index()]; here.serial == o.Serial && here.nodes > 0 {
		c.find("Run returned from attempt %d before the nodes of its own member", o.Serial)
	}
	return true
}

func (c *checker) checkResults(o jobtest.Order, results []int) {
	if err := o.Check(results); err != nil {
		c.findings = append(c.findings, err)
	}
	for node := range results {
		if !c.returned[place{o.Serial, node}] {
			c.find("attempt %d succeeded, though node %d had not returned nil", o.Serial, node)
		}
	}
}

// service has the first few members call Run, now and then, until the end. Member 0 then
// stops the run, once it has got through one more attempt.
func (c *checker) service(callers int, pause, end time.Duration) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "mix", jobtest.Graph, c.process, job.Timeout(timeout))
		for n.Index() == 0 || n.Index() < callers && elapsed(n) < end/2 {
			late := elapsed(n) >= end
			if c.attempt(ctx, n, j, n.Choose(len(jobtest.Workloads))) && late {
				n.Stop()
			}
			if err := n.Sleep(ctx, time.Duration(n.Choose(2))*pause); err != nil {
				return err
			}
		}
		return idle(ctx, n)
	}
}

func faultyLinks(drop float64) []netsim.Option {
	return []netsim.Option{
		netsim.Jitter(0, timeout/50), netsim.Drop(drop), netsim.Duplicate(0.1), netsim.Reorder(), netsim.Drift(0.1), netsim.MaxTime(time.Minute),
	}
}

// stormy runs a service in which two members call Run while Chaos strikes.
func stormy(ctx context.Context, members int, opts ...netsim.Option) (attempts, lost int, err error) {
	const storm = 4 * time.Second
	c := newChecker(storm + 3*timeout)
	opts = append(append(faultyLinks(0.05), netsim.Chaos(timeout, storm)), opts...)
	_, err = netsim.Run(ctx, topology.Complete(members), c.service(2, 2*timeout, c.calm), opts...)
	return c.serial, c.lost, errors.Join(append(c.findings, err)...)
}

func TestTheContractUnderChaos(t *testing.T) {
	for _, members := range []int{3, 6} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var attempts, lost int
			explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
				a, l, err := stormy(ctx, members, opt)
				mu.Lock()
				defer mu.Unlock()
				attempts, lost = attempts+a, lost+l
				return err
			}, explore.MaxRuns(testenv.Size(testenv.Quick(9, 480), 40_000)/members))
			t.Logf("%d attempts, of which %d lost a member", attempts, lost)
			if lost == 0 && !testenv.Race || lost > attempts/2 {
				t.Error("either the losses or the successes have hardly been tested")
			}
		})
	}
}

// With no member lost, no attempt fails but by its own error, and that never passes for a loss.
func TestBadLinksAloneFailNoAttempt(t *testing.T) {
	t.Parallel()
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		c := newChecker(0)
		_, err := netsim.Run(ctx, topology.Complete(3), c.service(1, 0, 2*time.Second), append(faultyLinks(0.15), opt)...)
		return errors.Join(append(c.findings, err)...)
	}, explore.MaxRuns(testenv.Size(testenv.Quick(1, 30), 2000)))
}
