package replay

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/internal/deferral"
)

// A replica is one file's copy for one other node. It is its own key in the core.
type replica struct {
	file     int
	to       *node
	first    int // the task that reads it first
	readers  int // that have not finished
	progress progress
	asked    bool

	readyAt, sentAt time.Duration
}

type progress int

const (
	unwritten progress = iota
	unsent
	sending
	arrived
)

func (r *replica) slot() deferral.Slot[*replica] {
	return deferral.Slot[*replica]{Key: r, To: r.to.name}
}

type node struct {
	name  string
	queue []int         // the tasks that have not finished
	since time.Duration // when its next task was left waiting for transfers alone
	bytes int64         // that copies take up

	forecasts, credit, passes int // see simulation.forecast
}

// A job is the state of a task.
type job struct {
	node     *node
	replicas []*replica // its inputs from other nodes
	parents  int        // that have not finished
	missing  int        // replicas that have not arrived, counted once it has asked
	outlook
}

type simulation struct {
	w        *Workload
	cluster  Cluster
	strategy Strategy
	plan     plan
	core     *deferral.Core[*replica]
	times    *runTimes

	nodes    []*node
	jobs     []job
	replicas [][]*replica // by file

	now      time.Duration
	events   queue.Heap[event] // at most two for each node
	serial   uint64            // of the last event
	finished int
	result   Result
	gaps     mean
}

func newSimulation(w *Workload, c Cluster, st Strategy) *simulation {
	policy := func(v deferral.View) time.Duration { return st.Policy(transfer.View(v)) }
	// Simulated time is plentiful: with batches on a timer, every event would be
	// followed by a review of a whole queue, which is quadratic.
	const pause = deferral.Never
	s := &simulation{
		w: w, cluster: c, strategy: st,
		plan:     newPlan(w, c.Nodes),
		core:     deferral.New[*replica](policy, st.Budget, 1, pause),
		times:    newRunTimes(w, st.TrueTimes),
		jobs:     make([]job, len(w.tasks)),
		replicas: make([][]*replica, len(w.files)),
	}
	for i, queue := range s.plan.queues {
		n := &node{name: strconv.Itoa(i), queue: queue, credit: len(queue)}
		s.nodes = append(s.nodes, n)
		for _, t := range queue {
			j := job{node: n, parents: len(w.tasks[t].parents)}
			for _, f := range w.tasks[t].inputs {
				if s.plan.home[f] != i {
					j.replicas = append(j.replicas, s.addReader(f, n, t))
				}
			}
			s.jobs[t] = j
		}
	}
	return s
}

// addReader relies on being called node by node, in the order of each queue.
func (s *simulation) addReader(f int, n *node, t int) *replica {
	all := s.replicas[f]
	if len(all) == 0 || all[len(all)-1].to != n {
		all = append(all, &replica{file: f, to: n, first: t})
		s.replicas[f] = all
	}
	r := all[len(all)-1]
	r.readers++
	return r
}

func (s *simulation) run(ctx context.Context) (Result, error) {
	for _, n := range s.nodes {
		s.request(n)
	}
	for f := range s.w.files {
		if s.w.files[f].producer == none {
			s.publish(f)
		}
	}
	for s.finished < len(s.jobs) {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		for _, f := range s.core.Advance(s.now, nil) {
			s.send(f)
		}
		s.now = s.core.Wake()
		if s.events.Len() > 0 {
			s.now = min(s.now, time.Duration(s.events.First().At))
		}
		if s.now == deferral.Never {
			return Result{}, errors.New("replay: the simulated time passes 292 years; is the Bandwidth in bytes per second?")
		}
		for s.events.Len() > 0 && time.Duration(s.events.First().At) == s.now {
			if e := s.events.Pop().Value; e.flight != nil {
				s.arrive(e.flight)
			} else {
				s.finish(e.node)
			}
		}
	}

	r := s.result
	r.Makespan, r.Compute, r.Efficiency = s.now, s.w.compute, 1
	if r.Makespan > 0 {
		r.Efficiency = float64(r.Compute) / float64(r.Makespan) / float64(len(s.nodes))
	}
	r.PeakHeld, r.MeanGap = s.core.Counts().PeakHeld, s.gaps.value()
	return r, nil
}

// An event is the end of a transfer, or else of the node's running task.
type event struct {
	flight *deferral.Flight[*replica]
	node   *node
}

// schedule puts e after the events of the same time.
func (s *simulation) schedule(after time.Duration, e event) {
	s.serial++
	s.events.Push(queue.Rank{At: int64(deferral.Add(s.now, after)), Order: s.serial}, e)
}

func (s *simulation) wire(size int64) time.Duration {
	return deferral.Add(s.cluster.Latency, deferral.Duration(float64(size)/s.cluster.Bandwidth*float64(time.Second)))
}

// publish makes every copy of a file ready.
func (s *simulation) publish(f int) {
	for _, r := range s.replicas[f] {
		r.progress, r.readyAt = unsent, s.now
		it := deferral.Item[*replica]{Key: r, From: s.nodes[s.plan.home[f]].name, To: r.to.name, Size: s.w.files[f].size}
		if s.strategy.Ranks {
			it.Rank = int64(s.plan.place[r.first])
		}
		s.core.Ready(s.now, it, deferral.Forecast{
			NeedBy: s.jobs[r.first].expected, HasNeedBy: true,
			Wire: s.wire(it.Size), HasWire: true,
		})
	}
}

// request lets the task that has come to the head of n's queue ask for its inputs.
func (s *simulation) request(n *node) {
	if len(n.queue) == 0 {
		return
	}
	j := &s.jobs[n.queue[0]]
	for _, r := range j.replicas {
		if !r.asked && r.progress != unwritten && s.now > r.readyAt {
			s.gaps.observe(s.now - r.readyAt)
		}
		r.asked = true
		if !s.core.Request(s.now, r.slot()) {
			j.missing++
		}
	}
	n.since = s.now
	if !s.tryStart(n) {
		s.forecast(n)
	}
}

func (s *simulation) tryStart(n *node) (started bool) {
	t := n.queue[0]
	if j := &s.jobs[t]; j.parents > 0 || j.missing > 0 {
		return false
	}
	s.result.Stall = deferral.Add(s.result.Stall, s.now-n.since)
	s.schedule(s.w.tasks[t].took, event{node: n})
	s.forecast(n)
	return true
}

func (s *simulation) send(f *deferral.Flight[*replica]) {
	r := f.Item.Key
	r.progress, r.sentAt = sending, s.now
	r.to.bytes += f.Item.Size
	s.result.Moved += f.Item.Size
	s.result.PeakBytes = max(s.result.PeakBytes, r.to.bytes)
	s.schedule(s.wire(f.Item.Size), event{flight: f})
}

func (s *simulation) arrive(f *deferral.Flight[*replica]) {
	s.core.Delivered(s.now, f)
	r := f.Item.Key
	r.progress = arrived
	if r.asked {
		s.jobs[r.first].missing--
		s.tryStart(r.to)
	}
}

func (s *simulation) finish(n *node) {
	i := n.queue[0]
	t := &s.w.tasks[i]
	s.finished++
	s.times.observe(t)
	for _, r := range s.jobs[i].replicas {
		r.readers--
		if r.readers == 0 {
			size := s.w.files[r.file].size
			n.bytes -= size
			s.result.ByteSeconds += float64(size) * (s.now - r.sentAt).Seconds()
			s.core.Forget(r.slot())
		}
	}
	for _, f := range t.outputs {
		s.publish(f)
	}
	for _, c := range t.children {
		j := &s.jobs[c]
		j.parents--
		if j.parents == 0 && j.node.queue[0] == c {
			j.node.since = s.now
			s.tryStart(j.node)
		}
	}
	n.queue = n.queue[1:]
	s.request(n)
}
