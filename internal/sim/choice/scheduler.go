package choice

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/virtual"
)

// Engine is the engine of a run that a Chooser decides.
type Engine struct{ Chooser Chooser }

// Use makes ch decide the run of c.
func Use(c *sim.Config, ch Chooser) error { return sim.Use(c, Engine{ch}) }

// A scheduler is the [sim.Scheduler] of one run. The nodes' lock guards it.
type scheduler struct {
	virtual.Loop
	chooser  Chooser
	plan     Plan
	nodes    []node
	carriage sim.Carriage

	lists
	starts   []*virtual.Coroutine
	barriers []*sim.Barrier
	poller   *virtual.Coroutine // it has just yielded, and goes on offer through its node's outbox

	index   atomic.Int32 // of the current step
	timed   atomic.Bool  // a node has read its clock after a wait of unknown length
	step    Step
	burst   int
	running bool // inside a step
}

type node struct {
	clock     atomic.Int64 // moves with the node's own timers, and with its long waits
	epoch     int          // rises whenever an unknown time has passed
	waited    atomic.Bool  // such a time has passed in a wait
	mortal    bool         // in this life
	crashable bool         // in some life; it is set before the run begins
	boots     bool         // it is to come back, once its outbox is empty

	sends, attempts, effects, crashes, picks int
	timers                                   uint64
	outbox                                   queue.Ring[pendingStep] // a message to Self that is on offer, and all that was sent after it
}

// Drive implements [sim.Engine].
func (e Engine) Drive(_ context.Context, r *sim.Run) error {
	err := r.Honour("under explore, where faults are choices (see MaxCrashes, MaxRestarts, MaxDrops, MaxDuplicates and MaxSteps)",
		sim.OptVirtual|sim.OptSeed|sim.OptDelays|sim.OptReorder|sim.OptMaxMessages)
	if err != nil {
		return err
	}
	plan, err := e.Chooser.Begin(r.Graph)
	if err != nil {
		return fmt.Errorf("netsim: %w", err)
	}
	if plan.Pool == nil {
		plan.Pool = new(Pool)
		defer plan.Pool.Close()
	}
	s := &scheduler{chooser: e.Chooser, plan: plan, nodes: make([]node, r.Graph.Len()), lists: plan.Pool.take()}
	if err := s.attach(r); err != nil {
		return err
	}
	s.Drive(func() {
		s.starts = make([]*virtual.Coroutine, 0, s.Ready.Len())
		for s.Ready.Len() > 0 {
			s.starts = append(s.starts, s.Ready.Pop())
		}
		s.shuffleStarts()
	})
	if !r.Abandoned { // or a task may yet use them
		plan.Pool.lists = s.lists
	}
	var elapsed time.Duration
	for i := range s.nodes {
		elapsed = max(elapsed, s.Now(i))
	}
	err = r.Finish(elapsed)
	switch refusal := e.Chooser.End(); {
	case refusal == nil || errors.Is(err, refusal):
		return err
	case err == nil:
		return r.Failure(refusal)
	default:
		return r.Failure(fmt.Errorf("%w; the run ended with: %w", refusal, err))
	}
}

func (s *scheduler) attach(r *sim.Run) error {
	if !r.Seeded {
		r.Seed = s.plan.Seed
	}
	r.Audit = s.plan.Audit
	r.Jitter, r.Delay, r.Bandwidth = nil, nil, 0 // any delay is among the schedules
	r.Faults.Drop, r.Faults.Duplicate, r.Faults.Restart = s.plan.Lossy, s.plan.Duplicating, s.plan.Restarts
	s.carriage = r.Audit.Govern(sim.Carriage{Copies: s.decide})
	s.Init(r, s, &s.plan.Pool.Pool)
	if err := r.Attach(s, nil); err != nil {
		return err
	}
	for i := range s.nodes {
		s.nodes[i].mortal = s.chooser.Fault(Fault{Kind: Mortal, Node: i})
		if s.nodes[i].mortal {
			s.nodes[i].crashable = true
			r.Life(i).MakeCrashable()
		}
	}
	return nil
}

// choosing reports whether a step is under way. It needs the lock.
func (s *scheduler) choosing() bool { return s.running && !s.Ended() }

// Now implements [sim.Scheduler].
func (s *scheduler) Now(node int) time.Duration { return time.Duration(s.nodes[node].clock.Load()) }

// Wall implements [sim.Scheduler].
func (s *scheduler) Wall(node int) time.Time { return virtual.Date(s.Now(node)) }

// Timed implements [sim.Scheduler]. Each clock moves only with its own node's timers.
func (*scheduler) Timed() bool { return false }

// SendLock implements [sim.Scheduler]. The nodes' lock cannot serve, since decide takes it.
func (*scheduler) SendLock(own *sync.Mutex) *sync.Mutex { return own }

// Connect implements [sim.Scheduler].
func (s *scheduler) Connect(bool) *sim.Carriage { return &s.carriage }

// CrashesBeforeSend implements [sim.Scheduler].
func (s *scheduler) CrashesBeforeSend() bool { return s.plan.CrashBefore }

// Step implements [sim.Scheduler].
func (s *scheduler) Step() int32 { return s.index.Load() }

// Post implements [sim.Scheduler]. Every option that posts an action is refused.
func (s *scheduler) Post(time.Duration, *sim.Action) {
	s.Run.Fail(sim.NoNode, sim.Unsupported("a fault at a fixed time", "under explore"))
}

// Patient implements [virtual.Driver]. Real time is no part of a schedule.
func (*scheduler) Patient() bool { return false }
