package states

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/parley/parley/internal/brief"
	"github.com/parley/parley/netsim/internal/plain"
	"github.com/parley/parley/netsim/internal/turn"
)

const (
	// mapRounds is how often a call is repeated if it is given or leaves a map. Ranging
	// over a small map begins with the same entry seven times in eight.
	mapRounds  = 64
	shownBytes = 400
)

// A repetition makes one call of the user's code again, and says if the result differs.
type repetition struct {
	hasMap bool
	run    func() error
}

// audit looks for state that the tables do not show. It repeats every call that they
// remember, with no room in slices where the first call had some, and in a new order
// each time, so that a call which reads a package variable follows another that writes it.
func (t *tables) audit() error {
	calls := t.repetitions()
	random := rand.New(rand.NewPCG(0, 0))
	rounds := max(t.Repeats/len(calls), 1)
	for round := range mapRounds {
		if round == rounds {
			calls = slices.DeleteFunc(calls, func(r repetition) bool { return !r.hasMap })
		}
		random.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
		for _, call := range calls {
			if err := t.meter.check(); err != nil {
				return err
			}
			if err := call.run(); err != nil {
				return fmt.Errorf("%w; %w", err, ErrDiverged)
			}
		}
	}
	return t.meter.check()
}

func (t *tables) repetitions() []repetition {
	var calls []repetition
	for _, m := range t.moveList {
		if m.err == nil { // no run takes the others, or the search would have ended there
			calls = append(calls, repetition{m.hasMap(), func() error { return t.repeatMove(m) }})
		}
	}
	ms := &t.monitors
	for h, v := range ms.verdicts {
		hasMap := ms.states[h.monitor].hasMap || ms.states[v.next].hasMap || h.batch.hasMap
		calls = append(calls, repetition{hasMap, func() error {
			again := ms.callObserve(h, plain.Tight)
			return ms.compare(h.monitor, "Observe", again.next == v.next && (again.err == nil) == (v.err == nil))
		}})
	}
	for d, debt := range ms.debts {
		calls = append(calls, repetition{ms.states[d.monitor].hasMap, func() error {
			return ms.compare(int(d.monitor), "Owed", (ms.callOwed(d) == nil) == (debt == nil))
		}})
	}
	return calls
}

func (ms *monitors) compare(monitor int, method string, same bool) error {
	if same {
		return nil
	}
	return fmt.Errorf("the monitor's %s did two different things in the state %s", method, brief.Value(ms.states[monitor].value, shownBytes))
}

func (m *move) hasMap() bool {
	return m.from.hasMap || m.to.hasMap ||
		m.in.message != nil && m.in.message.hasMap ||
		m.facts != nil && m.facts.hasMap ||
		slices.ContainsFunc(m.sends, func(sent *message) bool { return sent.hasMap })
}

func (t *tables) repeatMove(m *move) error {
	again, _ := t.take(m.from, m.in, m.picks, plain.Tight)
	switch {
	case m.sameAs(again):
		return nil
	case m.from.status != up:
		return fmt.Errorf("node %d did two different things at its start", m.from.node)
	case m.in.timeout:
		return fmt.Errorf("node %d did two different things on a time-out in the state %s", m.from.node, brief.Value(m.from.value, shownBytes))
	}
	return fmt.Errorf("node %d did two different things on the message %s in the state %s",
		m.from.node, brief.Value(m.in.message.body, shownBytes), brief.Value(m.from.value, shownBytes))
}

func (m *move) sameAs(other *move) bool {
	sameWrite := func(a, b turn.Write) bool {
		return a.Key == b.Key && bytes.Equal(a.Value, b.Value) && (a.Value == nil) == (b.Value == nil)
	}
	return other.err == nil &&
		m.to == other.to &&
		m.facts == other.facts &&
		m.retimes == other.retimes &&
		slices.Equal(m.picks, other.picks) &&
		slices.Equal(m.sends, other.sends) &&
		slices.EqualFunc(m.writes, other.writes, sameWrite)
}
