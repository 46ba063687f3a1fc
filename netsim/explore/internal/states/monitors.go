package states

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/parley/parley/netsim/internal/plain"
)

// monitors numbers the states of the monitor, from 0 for its first, and remembers what
// each has answered.
type monitors struct {
	meter   *meter
	encoder plain.Encoder
	numbers map[string]uint32
	states  []monitorState
	batches map[string]*batch

	verdicts map[hearing]verdict
	debts    map[debtor]error
}

type monitorState struct {
	value  Monitor
	hasMap bool
	debt   error // with no node down; errUnasked until that is known
}

var errUnasked = errors.New("not asked yet")

// A batch is the facts that a node told in one turn.
type batch struct {
	node   int
	facts  []any
	hasMap bool
}

// A hearing is a state of the monitor that is told a batch, and a verdict is what follows.
type (
	hearing struct {
		monitor int
		batch   *batch
	}
	verdict struct {
		next uint32
		err  error
	}
)

// A debtor is a state of the monitor, and a bit for each node that is down.
type debtor struct {
	monitor uint32
	down    uint64
}

func (ms *monitors) init(first Monitor, m *meter) error {
	*ms = monitors{
		meter:    m,
		numbers:  map[string]uint32{},
		batches:  map[string]*batch{},
		verdicts: map[hearing]verdict{},
		debts:    map[debtor]error{},
	}
	_, err := ms.number(first)
	return err
}

func (ms *monitors) number(value Monitor) (uint32, error) {
	e := &ms.encoder
	e.Reset()
	if err := e.Values(plain.Root{Pointer: value}); err != nil {
		return 0, refusal{fmt.Errorf("in a state of the monitor, %w", err)}
	}
	n, known := ms.numbers[string(e.Bytes)]
	if !known {
		n = uint32(len(ms.states))
		ms.numbers[string(e.Bytes)] = n
		ms.states = append(ms.states, monitorState{plain.Clone(value, plain.Tight), e.HasMap, errUnasked})
		ms.meter.keep(entryBytes + sizeOf[monitorState]() + len(e.Bytes) + e.Size)
	}
	return n, nil
}

// batch returns the one batch of these facts from this node.
func (ms *monitors) batch(node int, facts []any) (*batch, error) {
	e := &ms.encoder
	e.Reset()
	e.Int(node)
	for i := range facts {
		if err := e.Values(plain.Root{Name: "fact", Pointer: &facts[i]}); err != nil {
			return nil, refusal{fmt.Errorf("in a turn of node %d, %w", node, err)}
		}
	}
	b := ms.batches[string(e.Bytes)]
	if b == nil {
		b = &batch{node, facts, e.HasMap}
		ms.batches[string(e.Bytes)] = b
		ms.meter.keep(entryBytes + sizeOf[batch]() + len(e.Bytes) + e.Size)
	}
	return b, nil
}

// observe returns what follows when a state of the monitor is told a batch.
func (ms *monitors) observe(h hearing) verdict {
	v, known := ms.verdicts[h]
	if !known {
		v = ms.callObserve(h, plain.Roomy)
		ms.verdicts[h] = v
		ms.meter.keep(entryBytes)
	}
	return v
}

func (ms *monitors) callObserve(h hearing, fit plain.Fit) verdict {
	value := plain.Clone(ms.states[h.monitor].value, fit)
	for _, fact := range *plain.Clone(&h.batch.facts, fit) {
		if err := guard(func() error { return value.Observe(h.batch.node, fact) }); err != nil {
			return verdict{err: err}
		}
	}
	next, err := ms.number(value)
	return verdict{next, err}
}

// owed returns what the monitor says must still happen, or nil.
func (ms *monitors) owed(d debtor) error {
	if debt := ms.states[d.monitor].debt; d.down == 0 && debt != errUnasked { //nolint:errorlint // identity is meant
		return debt
	}
	debt, known := ms.debts[d]
	if !known {
		debt = ms.callOwed(d)
		ms.debts[d] = debt
		ms.meter.keep(entryBytes)
	}
	if d.down == 0 {
		ms.states[d.monitor].debt = debt
	}
	return debt
}

// callOwed stops the search if Owed panics. A run calls that only at its end, so no
// schedule would show the panic.
func (ms *monitors) callOwed(d debtor) error {
	var down []int
	for rest := d.down; rest != 0; rest &= rest - 1 {
		down = append(down, bits.TrailingZeros64(rest))
	}
	value := plain.Clone(ms.states[d.monitor].value, plain.Tight)
	err := guard(func() error { return value.Owed(down) })
	if errors.As(err, new(panicked)) {
		ms.meter.stop(fmt.Errorf("the monitor's Owed(%v): %w", down, err))
	}
	return err
}
