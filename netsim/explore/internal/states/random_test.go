package states_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/explore/internal/states"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Rules are a random protocol. They are a pure function, so that the oracle can follow
// them with no help from package machine.
type rules struct {
	seed   uint64
	phases int8
	// The chances, in tenths, that a turn does these things.
	ignores, chooses, stores, tells, sets, stops, finishes int

	freeSends bool // otherwise a send takes a credit, and a receipt gives one, which bounds the links
	bounded   bool // each turn takes fuel, so that every run ends
}

// A memory is what a node holds in one life.
type memory struct{ phase, credit, fuel int8 }

// An event is what a turn handles. Messages have the bodies 0 and 1.
type event struct {
	kind       int8
	port, body int8 // at a start, body is what the disk holds
}

const (
	starts = iota
	receives
	timesOut
)

// A reaction is what a turn does.
type reaction struct {
	after               memory
	stores              []int8 // values from 1 to 3, of one key
	facts               []int8
	sends               []send
	sets, stops, finish bool
}

type send struct{ port, body int8 }

func (r rules) dice(parts ...int8) *rand.Rand {
	h := r.seed
	for _, p := range parts {
		h = sim.Mix(h, uint64(p))
	}
	return rand.New(rand.NewPCG(h, 1))
}

// choices returns how many reactions a node has to an event.
func (r rules) choices(node int, m memory, e event) int {
	if r.dice(int8(node), m.phase, e.kind, e.port, e.body).IntN(10) < r.chooses {
		return 2
	}
	return 1
}

func (r rules) react(node, degree int, m memory, e event, pick int) reaction {
	d := r.dice(int8(node), m.phase, e.kind, e.port, e.body, int8(pick))
	chance := func(tenths int) bool { return d.IntN(10) < tenths }
	if e.kind == receives && chance(r.ignores) || r.bounded && m.fuel == 0 {
		return reaction{after: m}
	}
	if r.bounded {
		m.fuel--
	}
	if e.kind == receives && !r.freeSends {
		m.credit = min(m.credit+1, 2)
	}
	m.phase = int8(d.IntN(int(r.phases)))
	var a reaction
	for range 2 {
		if chance(r.stores) {
			a.stores = append(a.stores, int8(1+d.IntN(3)))
		}
		if chance(r.tells) {
			a.facts = append(a.facts, int8(d.IntN(2)))
		}
		s := send{int8(d.IntN(degree)), int8(d.IntN(2))}
		if chance(5) && m.credit > 0 {
			a.sends = append(a.sends, s)
			if !r.freeSends {
				m.credit--
			}
		}
	}
	a.after = m
	a.sets = chance(r.sets) && (e.kind != receives || chance(3))
	a.stops = !a.sets && chance(r.stops)
	a.finish = e.kind != starts && chance(r.finishes)
	return a
}

// A player is the machine that follows rules.
type player struct {
	rules
	memory
}

func (p *player) Start(t *machine.Turn[int8]) error {
	e := event{kind: starts}
	if stored := t.Load("key"); stored != nil {
		e.body = int8(stored[0])
	}
	return p.play(t, e)
}

func (p *player) Receive(t *machine.Turn[int8], m netsim.Message[int8]) error {
	return p.play(t, event{receives, int8(m.Port), m.Body})
}

func (p *player) Timeout(t *machine.Turn[int8]) error { return p.play(t, event{kind: timesOut}) }

func (p *player) play(t *machine.Turn[int8], e event) error {
	node := t.Index()
	a := p.react(node, t.Graph().Degree(node), p.memory, e, t.Choose(p.choices(node, p.memory, e)))
	p.memory = a.after
	for _, s := range a.sends { // first, though they leave last
		t.Send(topology.Port(s.port), s.body)
	}
	for _, fact := range a.facts {
		t.Tell(fact)
	}
	for _, value := range a.stores {
		t.Store("key", []byte{byte(value)})
	}
	if a.sets {
		t.SetTimer(time.Duration(1+p.phase) * time.Second)
	}
	if a.stops {
		t.StopTimer()
	}
	if a.finish {
		t.Finish()
	}
	return nil
}

// A puzzle is a random system, with random limits.
type puzzle struct {
	rules
	first  memory
	graph  topology.Graph
	links  explore.Links
	budget states.Budget
	mortal []int
}

func newPuzzle(seed uint64, bounded bool) puzzle {
	d := rand.New(rand.NewPCG(seed, 2))
	among := func(values ...int) int { return values[d.IntN(len(values))] }
	p := puzzle{
		rules: rules{
			seed: seed, phases: int8(among(1, 2, 2, 3)), bounded: bounded,
			ignores: among(0, 3, 6), chooses: among(0, 2), stores: among(0, 3), tells: among(2, 4),
			sets: among(0, 5, 10, 10), stops: among(0, 2), finishes: among(0, 0, 1),
		},
		graph:  []topology.Graph{topology.Complete(2), topology.Complete(2), topology.Complete(3), topology.Ring(2), topology.Ring(1)}[d.IntN(5)],
		links:  explore.Links(d.IntN(3)),
		first:  memory{credit: int8(among(1, 2))},
		budget: states.Budget{Timeouts: states.Unlimited, Crashes: among(0, 0, 1, 1, 2)},
	}
	if bounded {
		p.links, p.first.fuel = explore.Links(d.IntN(2)), int8(among(2, 2, 3))
	}
	p.freeSends = bounded || p.links == explore.Unreliable
	p.budget.Restarts = d.IntN(p.budget.Crashes + 1)
	if p.budget.Crashes > 0 && d.IntN(2) == 0 {
		p.mortal = []int{0}
	}
	if p.links != explore.Unreliable {
		p.budget.Timeouts = among(states.Unlimited, states.Unlimited, 0, 1)
		p.budget.Drops, p.budget.Duplicates = among(0, 0, 1), among(0, 0, 1)
	}
	return p
}

func (p puzzle) String() string {
	return fmt.Sprintf("seed %d (%T of %d, %v, %+v)", p.seed, p.graph, p.graph.Len(), p.links, p.budget)
}

func (p puzzle) system(m explore.Monitor) explore.System[int8] {
	s := explore.System[int8]{Graph: p.graph, Links: p.links, Monitor: m}
	for range p.graph.Len() {
		s.Nodes = append(s.Nodes, &player{p.rules, p.first})
	}
	return s
}

func (p puzzle) options() []explore.Option {
	b := p.budget
	opts := []explore.Option{explore.MaxCrashes(b.Crashes), explore.MaxRestarts(b.Restarts), explore.MaxDrops(b.Drops), explore.MaxDuplicates(b.Duplicates)}
	if b.Timeouts != states.Unlimited {
		opts = append(opts, explore.MaxTimeouts(b.Timeouts))
	}
	if p.mortal != nil {
		opts = append(opts, explore.CrashOnly(p.mortal...))
	}
	return opts
}

// search is the bare search, without the sample of runs that could cover for it.
func (p puzzle) search(t *testing.T, m explore.Monitor, unreduced bool) *states.Failure {
	r := p.searchUpTo(t.Context(), 1<<20, m, unreduced)
	if r.Err != nil {
		t.Fatalf("%v: %v", p, r.Err)
	}
	return r.Failure
}

func (p puzzle) searchUpTo(ctx context.Context, limit int, m explore.Monitor, unreduced bool) states.Result {
	s := p.system(m)
	return states.Search(ctx, states.Model{
		Program: states.NewProgram(s.Graph, s.Nodes), Monitor: m,
		Reorder: p.links != explore.InOrder, Unreliable: p.links == explore.Unreliable,
		Budget: p.budget, Mortal: p.mortal, Unreduced: unreduced, MaxStates: limit, MaxMemory: 1 << 30,
	})
}

// The errors of the random monitors.
var (
	errForbidden = errors.New("forbidden")
	errOwed      = errors.New("owed")
)

// replays checks that a system fails with a page, and a schedule that gives the same error.
func replays[M any](ctx context.Context, s explore.System[M], r explore.Report) error {
	if r.Verdict != explore.Fails || strings.Contains(r.String(), "sampled") {
		return fmt.Errorf("want a failure of the search, got %v", r)
	}
	firstLine := func(err error) string { return strings.SplitN(fmt.Sprint(err), "\n", 2)[0] }
	if err := s.Scenario()(ctx, explore.Replay(r.Schedule)); firstLine(err) != firstLine(r.Err) {
		return fmt.Errorf("the replay of %v\ngave %q", r, firstLine(err))
	}
	return r.WriteHTML(new(strings.Builder))
}
