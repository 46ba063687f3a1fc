package states_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/explore/internal/states"
	"github.com/parley/parley/topology"
)

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*explore.System[int]){
		"no Graph":                  func(s *explore.System[int]) { s.Graph = nil },
		"2 Nodes for a graph of 3":  func(s *explore.System[int]) { s.Graph = topology.Ring(3) },
		"Links(3)":                  func(s *explore.System[int]) { s.Links = 3 },
		"Monitor must be a pointer": func(s *explore.System[int]) { s.Monitor = content{} },
		"and is a <nil>":            func(s *explore.System[int]) { s.Monitor = nil },
		"Nodes[1] must be":          func(s *explore.System[int]) { s.Nodes[1] = (*rally)(nil) },
		"Nodes[0] must be":          func(s *explore.System[int]) { s.Nodes[0] = inert[int]{} },
	} {
		s := rallies(rally{})
		change(&s)
		wantVerdict(t, explore.States(t.Context(), s), explore.Incomplete, want)
		testenv.WantError(t, s.Scenario()(t.Context(), netsim.Option{}), want)
	}
	crowd := explore.System[int]{Graph: topology.Ring(65), Monitor: new(content)}
	for range 65 {
		crowd.Nodes = append(crowd.Nodes, new(counter))
	}
	wantVerdict(t, explore.States(t.Context(), crowd), explore.Incomplete, "at most 64 nodes")
}

func TestOptionsThatCannotBeHonouredAreRefused(t *testing.T) {
	t.Parallel()
	s := rallies(rally{})
	wantVerdict(t, explore.States(t.Context(), s, explore.MaxCrashes(1), explore.CrashOnly(2)), explore.Incomplete, "CrashOnly names node 2")
	wantVerdict(t, explore.States(t.Context(), s, explore.MaxMemory(0)), explore.Incomplete, "MaxMemory(0)")
	s.Links = explore.Unreliable
	reports := []explore.Report{explore.Exhaust(t.Context(), s.Scenario(), explore.MaxStates(9)), explore.Seeds(t.Context(), s.Scenario(), explore.MaxMemory(9))}
	for _, opt := range []explore.Option{
		explore.MaxRuns(9), explore.MaxSteps(9), explore.Parallel(2), explore.Seed(1),
		explore.MaxTimeouts(1), explore.MaxDrops(1), explore.MaxDuplicates(1),
	} {
		reports = append(reports, explore.States(t.Context(), s, opt))
	}
	for _, r := range reports {
		if r.Verdict != explore.Incomplete || !errors.Is(r.Err, errors.ErrUnsupported) {
			t.Errorf("got %v, want a refusal", r)
		}
	}
}

// A grower has states without end, of one kind.
type grower struct {
	kind  string
	count int
	log   map[int]string
}

func (g *grower) Start(t *turn) error {
	g.log = map[int]string{}
	return g.Timeout(t)
}

func (g *grower) Timeout(t *turn) error {
	t.SetTimer(time.Second)
	switch g.kind {
	case "retries":
		t.Send(0, t.Choose(2))
		g.count = (g.count + 1) % 3
	case "counter":
		g.count++
	case "log":
		g.log[len(g.log)] = strings.Repeat("x", 100)
	case "choice":
		g.count = t.Choose(1 << 30)
	case "disk":
		t.Store("key", append(t.Load("key"), make([]byte, 100)...))
	}
	return nil
}

func (g *grower) Receive(t *turn, _ message) error { return g.Timeout(t) }

func growers(kind string) explore.System[int] {
	return system(explore.InOrder, new(awaiting), &grower{kind: kind}, &grower{kind: kind})
}

func TestAnEndlessSystemStopsAtALimit(t *testing.T) {
	t.Parallel()
	wantVerdict(t, explore.States(t.Context(), growers("counter"), explore.MaxStates(100)), explore.Incomplete, "MaxStates(100)", "bound any counter")
	alone := system(explore.InOrder, new(content), &grower{kind: "counter"})
	wantVerdict(t, explore.States(t.Context(), alone, explore.MaxStates(100)), explore.Incomplete, "bound any counter")
	wantVerdict(t, explore.States(t.Context(), growers("choice"), explore.MaxMemory(1<<20)), explore.Incomplete, "MaxMemory, which is 1 MiB")
	flood := system(explore.InOrder, new(content), &grower{kind: "retries"}, &counter{last: -1})
	wantVerdict(t, explore.States(t.Context(), flood, explore.MaxMemory(4<<20)), explore.Incomplete, "use Unreliable links or MaxTimeouts")

	stopped, stop := context.WithCancelCause(t.Context())
	stop(errForbidden)
	if r := explore.States(stopped, growers("counter")); r.Verdict != explore.Incomplete || !errors.Is(r.Err, errForbidden) {
		t.Errorf("after its context ended, the search gave %v", r)
	}
}

func TestALivelockIsFoundInAnEndlessSystem(t *testing.T) {
	t.Parallel()
	testenv.WantError(t, wantFailure(t, growers("retries"), errOwed, explore.MaxStates(100_000)).Err, "livelock")
}

func TestTheDefaultLimitFollowsGOMEMLIMIT(t *testing.T) {
	limit := testenv.LiveHeap() + 16<<20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
	want := float64(limit/2/int64(testenv.Quick(3, 1))) / (1 << 20) // the race detector triples memory
	wantVerdict(t, explore.States(t.Context(), growers("log")), explore.Incomplete, fmt.Sprintf("fill MaxMemory, which is %.5g MiB", want))
}

func TestALongSearchTellsItsProgress(t *testing.T) {
	t.Parallel()
	var told []int
	s := growers("counter")
	states.Search(t.Context(), states.Model{
		Program: states.NewProgram(s.Graph, s.Nodes), Monitor: s.Monitor,
		Budget: states.Budget{Timeouts: states.Unlimited}, MaxStates: 3000, MaxMemory: 1 << 30,
		Progress: func(count int) { told = append(told, count) },
	})
	if len(told) != 3 || told[1] < 1000 || told[2] < 2000 {
		t.Errorf("on the way to 3000 states it told of %v", told)
	}
}

// A scale is a context that weighs the heap whenever the search looks at it.
type scale struct {
	context.Context
	looks    int
	heaviest int64
}

func (s *scale) Err() error {
	s.looks++
	if s.looks < 4 || s.looks%32 == 0 {
		s.heaviest = max(s.heaviest, testenv.LiveHeap())
	}
	return s.Context.Err()
}

// It is not parallel, since it weighs the whole heap.
func TestTheSearchHoldsNoMoreMemoryThanItCounts(t *testing.T) {
	limit := int64(testenv.Quick(2, 8) << 20)
	for _, kind := range []string{"retries", "counter", "log", "choice", "disk"} {
		s, weigher := growers(kind), &scale{Context: t.Context()}
		if kind == "retries" {
			s.Monitor = new(content) // or it would find a livelock
		}
		before := testenv.LiveHeap()
		r := states.Search(weigher, states.Model{
			Program: states.NewProgram(s.Graph, s.Nodes), Monitor: s.Monitor,
			Budget: states.Budget{Timeouts: states.Unlimited}, MaxStates: 1 << 30, MaxMemory: limit,
		})
		testenv.WantError(t, r.Err, "MaxMemory")
		held := weigher.heaviest - before
		t.Logf("%s: it counted %d KiB, and held %d KiB", kind, r.Memory>>10, held>>10)
		if held > limit*5/4 {
			t.Errorf("%s: the search held %d bytes under a limit of %d", kind, held, limit)
		}
	}
}
