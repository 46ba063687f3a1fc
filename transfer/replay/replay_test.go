package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/transfer"
)

const sec = time.Second

// A step is a task of a test's workflow. Its lists are separated by spaces.
type step struct {
	id, in, out, parents string
	seconds              int
}

// document writes a workflow as WfFormat. A task's kind is its first letter.
func document(sizes map[string]int, steps ...step) string {
	type object = map[string]any
	var tasks, runs, files []object
	for _, s := range steps {
		tasks = append(tasks, object{"id": s.id, "name": s.id, "parents": strings.Fields(s.parents),
			"inputFiles": strings.Fields(s.in), "outputFiles": strings.Fields(s.out)})
		runs = append(runs, object{"id": s.id, "runtimeInSeconds": s.seconds, "command": object{"program": s.id[:1]}})
	}
	for id, size := range sizes {
		files = append(files, object{"id": id, "sizeInBytes": size})
	}
	slices.SortFunc(files, func(a, b object) int { return strings.Compare(a["id"].(string), b["id"].(string)) })
	text, _ := json.Marshal(object{"name": "test", "schemaVersion": "1.5", "workflow": object{
		"specification": object{"tasks": tasks, "files": files}, "execution": object{"tasks": runs}}})
	return string(text)
}

func read(t rapid.TB, text string) *Workload {
	t.Helper()
	w, err := ReadWfFormat(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func run(t rapid.TB, w *Workload, c Cluster, s Strategy) Result {
	t.Helper()
	r, err := Run(context.Background(), w, c, s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Node 0 runs p, from 0 to 1, then x to 33. Node 1 runs w1 to 20, w2 to 30, and
// then r, which reads p's output: 4 bytes that take 5 s to send.
func TestResultsWorkedByHand(t *testing.T) {
	w := read(t, document(map[string]int{"f": 4},
		step{id: "r", in: "f", parents: "w2", seconds: 2}, step{id: "p", out: "f", seconds: 1}, step{id: "x", parents: "p", seconds: 32},
		step{id: "w1", seconds: 20}, step{id: "w2", parents: "w1", seconds: 10}))
	for _, c := range []struct {
		name   string
		s      Strategy
		leaves int
	}{
		{"eager", Strategy{}, 1},
		{"on demand", Strategy{Policy: transfer.OnDemand()}, 30},
		{"over budget", Strategy{Budget: 3}, 30},
		{"static", Strategy{Policy: transfer.Static(27 * sec)}, 28},
		{"just in time", Strategy{Policy: transfer.JustInTime(), TrueTimes: true}, 25},
		{"backlog", Strategy{Policy: transfer.Backlog(), TrueTimes: true}, 20},
		{"nothing learned yet", Strategy{Policy: transfer.JustInTime()}, 1},
	} {
		starts := max(c.leaves+5, 30)
		ends := max(starts+2, 33)
		want := Result{
			Makespan: time.Duration(ends) * sec, Efficiency: 65 / float64(ends) / 2, Stall: time.Duration(starts-30) * sec,
			PeakBytes: 4, ByteSeconds: float64(4 * (starts + 2 - c.leaves)), MeanGap: 29 * sec, Compute: 65 * sec, Moved: 4,
		}
		if c.leaves < 30 {
			want.PeakHeld = 4
		}
		if diff := cmp.Diff(want, run(t, w, Cluster{Nodes: 2, Bandwidth: 1, Latency: sec}, c.s)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestTimesLearnedBySplitPathSaveMemory(t *testing.T) {
	w, err := Split(4, 3, 1)
	if err != nil {
		t.Fatal(err)
	}
	c := Cluster{Nodes: 4, Bandwidth: 125e6}
	eager, learned := run(t, w, c, Strategy{}), run(t, w, c, Strategy{Policy: transfer.Backlog()})
	atMost(t, "byte-seconds with the Estimator", learned.ByteSeconds/eager.ByteSeconds, 0.9)
}

// The first split stalls all the other nodes for minutes. Forecasts made before
// that would leave most of their long queues overdue, and Backlog nearly Eager.
func TestALongStallRenewsTheWholeForecast(t *testing.T) {
	w, err := Split(3, 10, 1)
	if err != nil {
		t.Fatal(err)
	}
	c := Cluster{Nodes: 4, Bandwidth: 125e6, Latency: time.Millisecond}
	eager, learned := run(t, w, c, Strategy{}), run(t, w, c, Strategy{Policy: transfer.Backlog(), Ranks: true})
	atMost(t, "byte-seconds", learned.ByteSeconds/eager.ByteSeconds, 0.36) // 0.34 with no horizon
}

// On these links the second node's queue of items grows with the workload.
func TestWorkPerTaskIsBounded(t *testing.T) {
	w, err := Pipeline(2, testenv.Quick(500, 1500), 1)
	if err != nil {
		t.Fatal(err)
	}
	asked := 0
	run(t, w, Cluster{Nodes: 2, Bandwidth: 1e5}, Strategy{Policy: func(transfer.View) time.Duration { asked++; return transfer.Never }})
	atMost(t, "questions to the policy per task", float64(asked)/float64(len(w.tasks)), 300)
}

// Under Eager, the policy is asked once for each forecast that is renewed.
func TestATaskWithManyInputsIsRenewedSeldom(t *testing.T) {
	w, asked := read(t, fan(testenv.Quick(1000, 3000))), 0
	run(t, w, Cluster{Nodes: 4, Bandwidth: 25e6}, Strategy{Ranks: true, Budget: 100e6, Policy: func(transfer.View) time.Duration { asked++; return 0 }})
	atMost(t, "questions to the policy per task", float64(asked)/float64(len(w.tasks)), 40)
}

// The plan's rule, checked by looking at every node for every task.
func TestEachTaskGoesToTheBestNode(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		w, nodes := randomWorkflow(t), rapid.IntRange(1, 9).Draw(t, "nodes")
		p, free, end := newPlan(w, nodes), make([]time.Duration, nodes), map[int]time.Duration{}
		for _, i := range byUpwardRank(w) {
			start, local, best := slices.Clone(free), make([]int64, nodes), 0
			for _, f := range w.tasks[i].inputs {
				local[p.home[f]] += w.files[f].size
			}
			for n := range nodes {
				for _, parent := range w.tasks[i].parents {
					start[n] = max(start[n], end[parent])
				}
				if start[n] < start[best] || start[n] == start[best] && local[n] > local[best] {
					best = n
				}
			}
			if p.node[i] != best {
				t.Fatalf("task %s is on node %d, want %d", w.tasks[i].id, p.node[i], best)
			}
			end[i] = start[best] + w.tasks[i].took
			free[best] = end[i]
		}
	})
}

func randomWorkflow(t *rapid.T) *Workload {
	sizes := map[string]int{"in0": 7, "in1": 0}
	files := []string{"in0", "in1"}
	var steps []step
	for i := range rapid.IntRange(1, 15).Draw(t, "tasks") {
		s := step{
			id:      fmt.Sprint(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "kind"), i),
			in:      strings.Join(rapid.SliceOfN(rapid.SampledFrom(files), 0, 4).Draw(t, "inputs"), " "),
			out:     fmt.Sprint("f", i),
			seconds: rapid.IntRange(0, 9).Draw(t, "seconds"),
		}
		steps, files, sizes[s.out] = append(steps, s), append(files, s.out), rapid.IntRange(0, 9).Draw(t, "size")
	}
	return read(t, document(sizes, rapid.Permutation(steps).Draw(t, "order")...))
}

func TestEveryRunEndsWithinItsBounds(t *testing.T) {
	policies := []transfer.Policy{transfer.Eager(), transfer.OnDemand(), transfer.Static(3 * sec),
		transfer.Adaptive(nil), transfer.JustInTime(), transfer.Backlog()}
	testenv.CostlyProperty(t, func(t *rapid.T) {
		w, c := randomWorkflow(t), Cluster{Nodes: rapid.IntRange(1, 4).Draw(t, "nodes"), Bandwidth: 1}
		s := Strategy{
			Policy: rapid.SampledFrom(policies).Draw(t, "policy"), Budget: rapid.Int64Range(0, 12).Draw(t, "budget"),
			Ranks: rapid.Bool().Draw(t, "ranks"), TrueTimes: rapid.Bool().Draw(t, "true times"),
		}
		r := run(t, w, c, s)
		free := run(t, w, Cluster{Nodes: c.Nodes, Bandwidth: math.Inf(1)}, s)
		switch {
		case r != run(t, w, c, s):
			t.Fatal("a second run differs")
		case free.Stall != 0 || free.Efficiency > 1 || r.Makespan < free.Makespan:
			t.Fatalf("%+v, and with instant links %+v", r, free)
		case r.Makespan > free.Makespan+r.Stall:
			t.Fatalf("%v of stalls do not explain a makespan of %v against %v", r.Stall, r.Makespan, free.Makespan)
		case s.Budget > 0 && r.PeakHeld > s.Budget, r.PeakHeld > r.PeakBytes, r.PeakBytes > r.Moved, r.Moved != free.Moved:
			t.Fatalf("bytes out of bounds: %+v", r)
		}
	})
}

func TestGenerators(t *testing.T) {
	for name, generate := range map[string]func(int, int, uint64) (*Workload, error){"split": Split, "pipeline": Pipeline} {
		var results []Result
		for _, seed := range []uint64{1, 1, 2} {
			w, err := generate(3, 3, seed)
			if err != nil {
				t.Fatal(err)
			}
			results = append(results, run(t, w, Cluster{Nodes: 2, Bandwidth: 1e6}, Strategy{}))
		}
		if results[0] != results[1] || results[0] == results[2] {
			t.Errorf("%s: seeds 1, 1 and 2 gave %+v", name, results)
		}
		for _, bad := range [][2]int{{0, 2}, {2, 0}, {-1, -1}, {300, 300}, {math.MaxInt, math.MaxInt}} {
			if _, err := generate(bad[0], bad[1], 1); err == nil {
				t.Errorf("%s accepted %v", name, bad)
			}
		}
	}
}

func TestRunRefuses(t *testing.T) {
	w, err := Pipeline(2, 2, 1)
	if err != nil {
		t.Fatal(err)
	}
	good := Cluster{Nodes: 2, Bandwidth: 1}
	for _, c := range []struct {
		want string
		w    *Workload
		c    Cluster
		s    Strategy
	}{
		{"empty", nil, good, Strategy{}},
		{"empty", &Workload{}, good, Strategy{}},
		{"Nodes is 0", w, Cluster{Bandwidth: 1}, Strategy{}},
		{"Nodes is 5000", w, Cluster{Nodes: 5000, Bandwidth: 1}, Strategy{}},
		{"Bandwidth is 0", w, Cluster{Nodes: 2}, Strategy{}},
		{"Bandwidth is NaN", w, Cluster{Nodes: 2, Bandwidth: math.NaN()}, Strategy{}},
		{"Latency is negative", w, Cluster{Nodes: 2, Bandwidth: 1, Latency: -1}, Strategy{}},
		{"Budget is negative", w, good, Strategy{Budget: -1}},
		{"292 years", w, Cluster{Nodes: 2, Bandwidth: 1e-9}, Strategy{}},
	} {
		if _, err := Run(t.Context(), c.w, c.c, c.s); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	nagging := func(transfer.View) time.Duration { cancel(); return 1 }
	if _, err := Run(ctx, w, Cluster{Nodes: 2, Bandwidth: 1}, Strategy{Policy: nagging}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
