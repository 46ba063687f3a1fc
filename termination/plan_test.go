package termination_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A plan is a computation whose work is known beforehand, so that a test can tell
// whether all of it is done.
type plan struct {
	g       topology.Graph
	first   []*job // one, at the root, unless all is set
	all     bool   // use DiffuseAll
	limit   int
	repeats int // of each message and ack, made by the implementation

	// The top of a part knows first, so it is the one that could be early. Watching
	// the others too multiplies the schedules.
	watchAll bool
}

// A job runs at a node, takes some time, and then starts others.
type job struct {
	node   int
	forked bool // started with Task.Go, not by a message
	took   time.Duration
	then   []*job
}

func at(node int, then ...*job) *job { return &job{node: node, then: then} }
func fork(then ...*job) *job         { return &job{forked: true, then: then} }
func (j *job) taking(d time.Duration) *job {
	j.took = d
	return j
}

func from(g topology.Graph, first *job) plan { return plan{g: g, first: []*job{first}} }
func fromAll(g topology.Graph, first ...*job) plan {
	return plan{g: g, first: first, all: true}
}

// A task is what a plan needs of an implementation. Messages are numbers of jobs.
type task interface {
	Node() *netsim.Node
	SendTo(node, id int) error
	fork(func(context.Context, task) error) error
}

// An implementation is one node's call of Diffuse, or of a stand-in for it.
type implementation func(ctx context.Context, n *netsim.Node, p plan, first []int, h func(context.Context, task, int) error) error

type realTask struct{ *termination.Task[int] }

func (t realTask) fork(f func(context.Context, task) error) error {
	return t.Go(func(ctx context.Context, t *termination.Task[int]) error { return f(ctx, realTask{t}) })
}

func diffuse(ctx context.Context, n *netsim.Node, p plan, first []int, h func(context.Context, task, int) error) error {
	handler := func(ctx context.Context, t *termination.Task[int], id int) error { return h(ctx, realTask{t}, id) }
	var limit termination.Option
	if p.limit > 0 {
		limit = termination.Limit(p.limit)
	}
	if p.all {
		return termination.DiffuseAll(ctx, n, first, handler, limit)
	}
	return termination.Diffuse(ctx, n, p.first[0].node, 0, handler, limit)
}

var errEarly = errors.New("returned early")

// A record is what one run of a plan did.
type record struct {
	netsim.Stats
	lastWork time.Duration
}

// check runs the plan. It fails if a node returns while work is left in its part
// of the graph, if a job does not run exactly once, or if the messages are not
// one ack for each and one notice for each node.
func (p plan) check(ctx context.Context, impl implementation, opts ...netsim.Option) (record, error) {
	part := parts(p.g)
	var jobs []*job
	ids, left, messages := map[*job]int{}, make([]int, p.g.Len()), 0
	var number func(j *job, node int)
	number = func(j *job, node int) {
		ids[j], jobs = len(jobs), append(jobs, j)
		left[part[node]]++
		for _, next := range j.then {
			if next.forked {
				number(next, node)
			} else {
				messages++
				number(next, next.node)
			}
		}
	}
	first := make([][]int, p.g.Len())
	for _, j := range p.first {
		first[j.node] = append(first[j.node], len(jobs))
		number(j, j.node)
	}

	var rec record
	runs := make([]int, len(jobs))
	var do func(context.Context, task, int) error
	do = func(ctx context.Context, t task, id int) (err error) {
		n := t.Node()
		if took := jobs[id].took; took > 0 {
			err = n.Sleep(ctx, took)
		}
		for _, next := range jobs[id].then {
			if next.forked {
				err = errors.Join(err, t.fork(func(ctx context.Context, t task) error { return do(ctx, t, ids[next]) }))
			} else {
				err = errors.Join(err, t.SendTo(next.node, ids[next]))
			}
		}
		if err == nil {
			n.Shared(func() {
				runs[id]++
				if runs[id] == 1 {
					left[part[n.Index()]]--
				}
				rec.lastWork = max(rec.lastWork, n.Now())
			})
		}
		return err
	}
	var err error
	rec.Stats, err = netsim.Run(ctx, p.g, func(ctx context.Context, n *netsim.Node) error {
		err := impl(ctx, n, p, first[n.Index()], do)
		if i := n.Index(); err == nil && (p.watchAll || p.all && i == part[i] || !p.all && i == p.first[0].node) {
			n.Shared(func() {
				if left[part[i]] > 0 {
					err = fmt.Errorf("%w, with %d jobs left", errEarly, left[part[i]])
				}
			})
		}
		return err
	}, opts...)
	if err != nil || len(rec.Crashed) > 0 {
		return rec, err
	}
	if id := slices.IndexFunc(runs, func(n int) bool { return n != 1 }); id >= 0 {
		return rec, fmt.Errorf("job %d ran %d times", id, runs[id])
	}
	want := 2 * messages * (1 + p.repeats)
	for node, top := range part {
		if p.all && node != top {
			want += 2
		} else if root := p.first; !p.all && top == part[root[0].node] && node != root[0].node {
			want++
		}
	}
	if got, ok := rec.ByConn["termination"]; ok && got != int64(want) {
		return rec, fmt.Errorf("%d messages were sent in all, want %d", got, want)
	}
	return rec, nil
}

// parts returns, for each node, the lowest that links join it to.
func parts(g topology.Graph) []int {
	part := slices.Repeat([]int{-1}, g.Len())
	var mark func(node, top int)
	mark = func(node, top int) {
		if part[node] < 0 {
			part[node] = top
			for p := range topology.Port(g.Degree(node)) {
				peer, _ := g.Peer(node, p)
				mark(peer, top)
			}
		}
	}
	for node := range part {
		mark(node, node)
	}
	return part
}

// graph returns the graph whose edges are given as pairs of nodes.
func graph(nodes int, directed bool, ends ...int) topology.Graph {
	var edges []topology.Edge
	for pair := range slices.Chunk(ends, 2) {
		edges = append(edges, topology.Edge{From: pair[0], To: pair[1]})
	}
	g, err := topology.FromEdges(nodes, edges, directed)
	if err != nil {
		panic(err)
	}
	return g
}

func onBothEngines(t *testing.T, f func(t *testing.T, engine netsim.Option)) {
	t.Run("live", func(t *testing.T) { f(t, netsim.Option{}) })
	t.Run("virtual", func(t *testing.T) { f(t, netsim.Virtual()) })
}
