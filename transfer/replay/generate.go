package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/parley/parley/transfer"
)

// A generated unit of work takes about unitTime, on unitBytes of data.
const (
	unitTime  = 4 * time.Second
	unitBytes = 16_000_000
	maxUnits  = 1 << 16
)

type generator struct {
	*Workload
	rand *rand.Rand
}

func newGenerator(name string, seed uint64) generator {
	return generator{&Workload{name: name}, rand.New(rand.NewPCG(seed, 0))}
}

// add appends a task that takes about the given number of units.
func (g generator) add(t task, units float64) int {
	t.took = time.Duration(units * float64(unitTime) * max(1+g.rand.NormFloat64()/10, 0))
	g.tasks = append(g.tasks, t)
	return len(g.tasks) - 1
}

func (g generator) write(producer int, units float64) int {
	f := len(g.files)
	g.files = append(g.files, file{size: int64(units * unitBytes), producer: producer})
	if producer != none {
		g.tasks[producer].outputs = append(g.tasks[producer].outputs, f)
	}
	return f
}

// Split generates a divide-and-conquer workload. A task cuts its data into
// branching parts, depth times over; the last parts are computed; and their
// results, each a quarter the size of its input, are merged back up. One part in
// four is left whole at the last split, so subtasks differ in order.
//
// The smallest part is 16 MB and takes about 4 s. Each split makes a part up to
// 25% harder or easier, so close relatives take similar times, which a
// [transfer.Estimator] learns. There may be at most 65,536 smallest parts.
func Split(depth, branching int, seed uint64) (*Workload, error) {
	units := math.Pow(float64(branching), float64(depth))
	if depth < 1 || branching < 2 || units > maxUnits {
		return nil, fmt.Errorf("replay: cannot split %d ways to depth %d: it takes a depth from 1, a branching from 2, and at most %d parts",
			branching, depth, maxUnits)
	}
	g := newGenerator("recursive split", seed)
	g.branching = float64(branching)

	const overhead = 0.01 // of splitting or merging data, against computing it
	var solve func(p transfer.Path, input int, units, difficulty float64) (result int)
	solve = func(p transfer.Path, input int, units, difficulty float64) int {
		if len(p) == depth || len(p) == depth-1 && len(p) > 0 && g.rand.IntN(4) == 0 {
			return g.write(g.add(task{path: p, inputs: []int{input}}, units*difficulty), units/4)
		}
		split := g.add(task{kind: fmt.Sprint("split", len(p)), inputs: []int{input}}, units*overhead)
		var results []int
		for _, part := range p.Split(branching) {
			share := units / g.branching
			results = append(results, solve(part, g.write(split, share), share, difficulty*(0.75+g.rand.Float64()/2)))
		}
		return g.write(g.add(task{kind: fmt.Sprint("merge", len(p)), inputs: results}, units/4*overhead), units/4)
	}
	solve(nil, g.write(none, units), units, 1)
	return g.seal()
}

// Pipeline generates a steady stream of items through a chain of stages. A stage
// stays on one node, the stages being dealt to the nodes in turn, and takes the
// items in order, each in 4 s with a deviation of 10%. It reads 16 MB from the
// stage before it and 16 MB from the first, as filters read both the last result
// and the original frame; so some data is needed at once, and some much later.
// Stages × items may be at most 65,536.
func Pipeline(stages, items int, seed uint64) (*Workload, error) {
	if stages < 1 || items < 1 || items > maxUnits/stages {
		return nil, fmt.Errorf("replay: cannot pass %d items through %d stages: it takes at least one of each, and at most %d tasks",
			items, stages, maxUnits)
	}
	g := newGenerator("steady pipeline", seed)
	for item := range items {
		var inputs []int
		for stage := 1; stage <= stages; stage++ {
			t := task{kind: fmt.Sprint("stage", stage), stage: stage, inputs: inputs}
			if item > 0 {
				t.parents = []int{len(g.tasks) - stages}
			}
			output := g.write(g.add(t, 1), 1)
			inputs = []int{output - stage + 1, output}
		}
	}
	return g.seal()
}
