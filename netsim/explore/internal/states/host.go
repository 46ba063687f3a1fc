package states

import (
	"fmt"
	"maps"
	"slices"

	"github.com/parley/parley/netsim/internal/plain"
	"github.com/parley/parley/netsim/internal/turn"
	"github.com/parley/parley/topology"
)

// A host is the [turn.Host] of one turn in a search.
type host struct {
	graph topology.Graph
	node  int
	disk  disk
	fit   plain.Fit

	picks  []int // what each Choose returns; 0 where none was given
	counts []int // what each was called with
}

// maxPicks is how often a turn may call Choose. A loop that ends by chance would
// otherwise have results without end.
const maxPicks = 1000

func (h *host) Index() int            { return h.node }
func (h *host) Graph() topology.Graph { return h.graph }

func (h *host) Load(key string) []byte {
	value, ok := h.disk[key]
	if !ok {
		return nil
	}
	return *plain.Clone(new([]byte(value)), h.fit)
}

func (h *host) Choose(count int) int {
	if count == 1 {
		return 0
	}
	call := len(h.counts)
	if call == maxPicks {
		panic(refusal{fmt.Errorf("node %d calls Choose more than %d times in one turn", h.node, maxPicks)})
	}
	h.counts = append(h.counts, count)
	if call == len(h.picks) {
		h.picks = append(h.picks, 0)
	}
	return min(h.picks[call], count-1)
}

// nextPicks returns the results of Choose to try after those of this turn, if any are left.
func (h *host) nextPicks() (picks []int, more bool) {
	for i, count := range slices.Backward(h.counts) {
		if h.picks[i]+1 < count {
			return append(slices.Clone(h.picks[:i]), h.picks[i]+1), true
		}
	}
	return nil, false
}

// A disk is what a node has stored. Locals share it, so it never changes.
type disk map[string]string

// after returns the disk that the writes leave.
func (d disk) after(writes []turn.Write) disk {
	if len(writes) == 0 {
		return d
	}
	changed := disk{}
	maps.Copy(changed, d)
	for _, w := range writes {
		if w.Value == nil {
			delete(changed, w.Key)
		} else {
			changed[w.Key] = string(w.Value)
		}
	}
	return changed
}

func (d disk) encode(e *plain.Encoder) {
	if len(d) == 0 {
		return
	}
	e.Size += 320 + 64*len(d)
	for _, key := range slices.Sorted(maps.Keys(d)) {
		e.Text(key)
		e.Text(d[key])
	}
}
