package states_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

type (
	celsius  int
	embedded struct{ inner int }
	wrapper  struct{ embedded }
)

// A twin is two values that are easily taken for one, and a test that only the second passes.
type twin struct {
	first, second any
	isSecond      func(any) bool
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

var twins = map[string]twin{
	"minus zero":       {0.0, math.Copysign(0, -1), func(v any) bool { return math.Signbit(v.(float64)) }},
	"NaN as a key":     {map[float64]int{math.NaN(): 1}, map[float64]int{math.NaN(): 1, -math.NaN(): 1}, func(v any) bool { return len(v.(map[float64]int)) == 2 }},
	"named type":       {1, celsius(1), is[celsius]},
	"nil pointer":      {nil, (*int)(nil), is[*int]},
	"empty slice":      {[]int(nil), []int{}, func(v any) bool { return v.([]int) != nil }},
	"empty map":        {map[int]int(nil), map[int]int{}, func(v any) bool { return v.(map[int]int) != nil }},
	"split of strings": {[]string{"a", ""}, []string{"", "a"}, func(v any) bool { return v.([]string)[0] == "" }},
	"time":             {time.Time{}, time.Time{}.Add(1), func(v any) bool { return !v.(time.Time).IsZero() }},
	"embedded field":   {wrapper{}, wrapper{embedded{1}}, func(v any) bool { return v.(wrapper).inner == 1 }},
}

// A chooser takes either value of a twin, and carries it by a route to a test in a later turn.
type chooser struct {
	twin, route string
	kept        any
}

func (c *chooser) Start(t *machine.Turn[any]) error {
	if t.Index() > 0 {
		return nil
	}
	value := []any{twins[c.twin].first, twins[c.twin].second}[t.Choose(2)]
	switch c.route {
	case "state":
		c.kept = value
		t.SetTimer(time.Second)
	case "message":
		t.Send(0, value)
	case "fact":
		t.Tell(value)
	}
	return nil
}

func (c *chooser) Timeout(*machine.Turn[any]) error { return c.test(c.kept) }

func (c *chooser) Receive(_ *machine.Turn[any], m netsim.Message[any]) error { return c.test(m.Body) }

func (c *chooser) Observe(_ int, fact any) error { return c.test(fact) }

func (*chooser) Owed([]int) error { return nil }

func (c *chooser) test(v any) error {
	if twins[c.twin].isSecond(v) {
		return errForbidden
	}
	return nil
}

func TestValuesThatLookAlikeAreKeptApart(t *testing.T) {
	t.Parallel()
	for name := range twins {
		for _, route := range []string{"state", "message", "fact"} {
			c := chooser{twin: name, route: route}
			s := explore.System[any]{Graph: topology.Complete(2), Monitor: new(c), Nodes: []machine.Machine[any]{new(c), new(c)}}
			if r := explore.States(t.Context(), s); r.Verdict != explore.Fails || !errors.Is(r.Err, errForbidden) {
				t.Errorf("%s in a %s: %v", name, route, r)
			}
		}
	}
}
