package states_test

import (
	"errors"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

func wantVerdict(t *testing.T, r explore.Report, v explore.Verdict, words ...string) {
	t.Helper()
	if r.Verdict != v {
		t.Errorf("got %v, want %v with %q", r, v, words)
		return
	}
	testenv.WantError(t, r.Err, words...)
}

// A hider does its trick at its time-out.
type hider struct {
	inert[any]
	trick      string
	extra      any
	kept, more []int
	votes      map[int]bool
	first      int
}

var (
	calls int
	taken bool
)

func (h *hider) Start(t *machine.Turn[any]) error {
	t.SetTimer(time.Second)
	h.kept, h.votes = []int{1}, map[int]bool{1: true, 2: true}
	return nil
}

func (h *hider) Timeout(t *machine.Turn[any]) error {
	switch h.trick {
	case "pointer":
		h.extra = []any{new(int)}
	case "turn":
		h.extra = t
	case "append":
		h.more = append(h.kept, 2)
	case "message":
		t.Send(0, struct{ reply chan int }{make(chan int)})
	case "fact":
		t.Tell(errForbidden)
	case "endless choice":
		for t.Choose(2) == 0 {
			h.first++
		}
	case "capacity":
		longer := append(h.kept, 2)
		longer[0] = 3
	case "long append":
		first := append(h.kept, make([]int, 40)...)
		_ = append(h.kept, 7)
		h.first = first[1]
	case "map":
		for h.first = range h.votes {
			break
		}
	case "own map":
		for h.first = range map[int]bool{1: true, 2: true} {
			break
		}
	case "counter":
		calls++
		h.first = calls
	}
	return nil
}

func hiders(a, b *hider) explore.System[any] {
	return explore.System[any]{Graph: topology.Complete(2), Monitor: new(content), Nodes: []machine.Machine[any]{a, b}}
}

func TestHiddenStateIsRefusedByName(t *testing.T) {
	t.Parallel()
	shared := []int{1}
	for want, s := range map[string]explore.System[any]{
		"Nodes[1].extra is a func()":                   hiders(new(hider), &hider{extra: func() {}}),
		"Nodes[0].kept and Nodes[1].more share memory": hiders(&hider{kept: shared}, &hider{more: shared}),
		"node 1, hider.extra[0] is a *int":             hiders(new(hider), &hider{trick: "pointer"}),
		"hider.extra is a *machine.Turn":               hiders(new(hider), &hider{trick: "turn"}),
		"hider.kept and hider.more share memory":       hiders(new(hider), &hider{trick: "append"}),
		".reply is a chan int":                         hiders(new(hider), &hider{trick: "message"}),
		"fact is a *errors.errorString":                hiders(new(hider), &hider{trick: "fact"}),
		"calls Choose more than":                       hiders(new(hider), &hider{trick: "endless choice"}),
	} {
		wantVerdict(t, explore.States(t.Context(), s), explore.Incomplete, want)
	}
	twice := new(hider)
	wantVerdict(t, explore.States(t.Context(), hiders(twice, twice)), explore.Incomplete, "Nodes[0] and Nodes[1] share memory")
}

func TestATurnWithTwoResultsDiverges(t *testing.T) {
	t.Parallel()
	for _, trick := range []string{"capacity", "long append", "map", "own map", "counter"} {
		// Four hiders have turns enough that no order of a map gets through by chance.
		s := explore.System[any]{Graph: topology.Complete(4), Monitor: new(content)}
		for range 4 {
			s.Nodes = append(s.Nodes, &hider{trick: trick})
		}
		wantVerdict(t, explore.States(t.Context(), s), explore.Diverged, "did two different things on a time-out", trick)
	}
}

// A locker holds a package variable from its start to its time-out.
type locker struct{ inert[int] }

var errTaken = errors.New("the lock is taken")

func (*locker) Start(t *turn) error {
	t.SetTimer(time.Second)
	if taken {
		return errTaken
	}
	taken = t.Index() == 1 // the search starts node 0 first, and so never sees it
	return nil
}

func (*locker) Timeout(*turn) error {
	taken = false
	return nil
}

func TestARaceOnAPackageVariableDoesNotHold(t *testing.T) {
	t.Parallel()
	taken = false
	r := explore.States(t.Context(), system(explore.InOrder, new(content), new(locker), new(locker)))
	wantVerdict(t, r, explore.Diverged, "package variable")
}

// A fluke fails once in the life of the program, and otherwise ticks for ever.
type fluke struct{ inert[int] }

var struck bool

func (f *fluke) Start(t *turn) error {
	t.SetTimer(time.Second)
	return nil
}

func (f *fluke) Timeout(t *turn) error {
	if !struck {
		struck = true
		return errForbidden
	}
	return f.Start(t)
}

func TestAFailureThatNoRunRepeatsDiverges(t *testing.T) {
	t.Parallel()
	struck = false
	r := explore.States(t.Context(), system(explore.InOrder, new(content), new(fluke)))
	wantVerdict(t, r, explore.Diverged, `found "forbidden"`, "did not fail")
}

// A fickle monitor hides state, or panics.
type fickle struct {
	trick string
	extra any
}

var observations int

func (f *fickle) Observe(int, any) error {
	observations++
	f.extra = map[string]any{"pointer": f, "counter": observations}[f.trick]
	return nil
}

func (f *fickle) Owed(down []int) error {
	if f.trick == "panic" {
		return errors.New(string(rune(down[0])))
	}
	return nil
}

func TestTheMonitorIsHeldToTheSameRules(t *testing.T) {
	t.Parallel()
	search := func(trick string) explore.Report {
		s := rallies(rally{})
		s.Monitor = &fickle{trick: trick}
		return explore.States(t.Context(), s)
	}
	wantVerdict(t, search("pointer"), explore.Incomplete, "fickle.extra is a *")
	wantVerdict(t, search("counter"), explore.Diverged, "the monitor's Observe")
	wantVerdict(t, search("panic"), explore.Incomplete, "Owed([])", "index out of range")
}
