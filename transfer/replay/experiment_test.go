package replay

// These tests are the experiments of docs/replay.md. With -v they print its
// tables, and with PARLEY_LONG set they print every row and column of them.

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/transfer"
)

// A setting is a workload on a cluster, with the result of plain Eager there.
type setting struct {
	w     *Workload
	c     Cluster
	eager Result
}

func newSetting(t *testing.T, w *Workload, bandwidth float64) setting {
	c := Cluster{Nodes: 4, Bandwidth: bandwidth, Latency: time.Millisecond}
	return setting{w, c, run(t, w, c, Strategy{})}
}

// settings returns each workload at 1 Gbit/s, and on links so slow that its
// bytes take a quarter as long as its tasks.
func settings(t *testing.T, ws []*Workload) (fast, slow []setting) {
	for _, w := range ws {
		s := newSetting(t, w, 125e6)
		fast = append(fast, s)
		slow = append(slow, newSetting(t, w, float64(s.eager.Moved)/(s.eager.Compute.Seconds()/4)))
	}
	return fast, slow
}

var workflows struct {
	sync.Once
	fast, slow []setting
}

func realWorkflows(t *testing.T) (fast, slow []setting) {
	dir := testenv.Data(t, "workflows")
	workflows.Do(func() {
		var ws []*Workload
		names, _ := filepath.Glob(filepath.Join(dir, "*.json"))
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			ws = append(ws, read(t, string(text)))
		}
		workflows.fast, workflows.slow = settings(t, ws)
	})
	if len(workflows.fast) != 13 {
		t.Fatalf("read %d workflows, want 13", len(workflows.fast))
	}
	return workflows.fast, workflows.slow
}

// A trial is a strategy that may depend on its setting.
type trial struct {
	name             string
	policy           func(gap time.Duration) transfer.Policy // of Eager's mean gap
	ranks, trueTimes bool
	warmUp           bool // hold nothing for the first 10% of Eager's makespan
}

func fixed(p transfer.Policy) func(time.Duration) transfer.Policy {
	return func(time.Duration) transfer.Policy { return p }
}

func static(gaps float64) func(time.Duration) transfer.Policy {
	return func(gap time.Duration) transfer.Policy { return transfer.Static(time.Duration(gaps * float64(gap))) }
}

// adaptive gives f the pair's mean gap t, and Eager's overall mean gap g.
func adaptive(f func(t, g float64) float64) func(time.Duration) transfer.Policy {
	return func(g time.Duration) transfer.Policy {
		return transfer.Adaptive(func(t time.Duration) time.Duration { return time.Duration(f(float64(t), float64(g))) })
	}
}

func (tr trial) warmed() trial {
	tr.name, tr.warmUp = tr.name+", warm-up", true
	return tr
}

var (
	eager       = trial{name: "Eager", policy: fixed(transfer.Eager())}
	onDemand    = trial{name: "OnDemand", policy: fixed(transfer.OnDemand())}
	tiny        = trial{name: "Static, g/100", policy: static(0.01)}
	halfGap     = trial{name: "Static, g/2", policy: static(0.5)}
	pastGap     = trial{name: "Static, 2g", policy: static(2)}
	linear      = trial{name: "Adaptive, t/2", policy: adaptive(func(t, _ float64) float64 { return t / 2 })}
	double      = trial{name: "Adaptive, 2t", policy: adaptive(func(t, _ float64) float64 { return 2 * t })}
	offset      = trial{name: "Adaptive, t/2 + g/2", policy: adaptive(func(t, g float64) float64 { return t/2 + g/2 })}
	capped      = trial{name: "Adaptive, capped", policy: adaptive(func(t, g float64) float64 { return min(t/2, g/4) })}
	logarithmic = trial{name: "Adaptive, logarithmic", policy: adaptive(func(t, g float64) float64 { return g / 4 * math.Log1p(2*t/g) })}
	justInTime  = trial{name: "JustInTime, learned times", policy: fixed(transfer.JustInTime())}
	ranked      = trial{name: "Eager with ranks", policy: fixed(transfer.Eager()), ranks: true}
	backlog     = trial{name: "Backlog with ranks, learned times", policy: fixed(transfer.Backlog()), ranks: true}
	trueBacklog = trial{name: "Backlog with ranks, true times", policy: fixed(transfer.Backlog()), ranks: true, trueTimes: true}
)

// ratios are geometric means, against Eager with no budget and no ranks. Worst
// is the highest ratio of makespans.
type ratios struct{ makespan, byteSeconds, worst float64 }

// over runs the trial with a budget of the given share of Eager's peak of
// unrequested bytes; 0 is no budget.
func (tr trial) over(t *testing.T, all []setting, share float64) ratios {
	mean, root := ratios{1, 1, 0}, 1/float64(len(all))
	for _, s := range all {
		var sim *simulation
		policy := tr.policy(s.eager.MeanGap)
		sim = newSimulation(s.w, s.c, Strategy{
			Budget: int64(share * float64(s.eager.PeakHeld)), Ranks: tr.ranks, TrueTimes: tr.trueTimes,
			Policy: func(v transfer.View) time.Duration {
				if tr.warmUp && sim.now < s.eager.Makespan/10 {
					return 0
				}
				return policy(v)
			},
		})
		r, err := sim.run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		makespan := float64(r.Makespan) / float64(s.eager.Makespan)
		mean.makespan *= math.Pow(makespan, root)
		mean.byteSeconds *= math.Pow(r.ByteSeconds/s.eager.ByteSeconds, root)
		mean.worst = max(mean.worst, makespan)
	}
	return mean
}

func atMost(t *testing.T, what string, got, limit float64) {
	t.Helper()
	t.Logf("%s: %.3f (at most %.3f)", what, got, limit)
	if !(got <= limit) {
		t.Errorf("%s is past its limit", what)
	}
}

func TestRealWorkflows(t *testing.T) {
	if testenv.Race && !testenv.Long() {
		t.Skip("a replay has one goroutine, so this runs only without the race detector")
	}
	fast, slow := realWorkflows(t)
	withRanks := ranked.over(t, slow, 0.25).makespan
	atMost(t, "makespan with ranks over without", withRanks/eager.over(t, slow, 0.25).makespan, 0.975)
	atMost(t, "makespan with ranks over OnDemand", withRanks/onDemand.over(t, slow, 0.25).makespan, 0.92)
	learned, known := backlog.over(t, fast, 0), trueBacklog.over(t, fast, 0)
	atMost(t, "Backlog's makespan, learned times", learned.makespan, 1.01)
	atMost(t, "Backlog's byte-seconds, learned times", learned.byteSeconds, 0.75)
	atMost(t, "Backlog's makespan, true times", known.makespan, 1.01)
	atMost(t, "Backlog's byte-seconds, true times", known.byteSeconds, 0.30)
	if !testenv.Long() {
		return
	}
	var table strings.Builder
	for _, tr := range []trial{eager, onDemand, halfGap, linear, capped, logarithmic, justInTime, ranked, backlog, trueBacklog} {
		f, s := tr.over(t, fast, 0), tr.over(t, slow, 0)
		fmt.Fprintf(&table, "\n| %s | %.3f | %.3f | %.3f | %.3f | %.2f |",
			tr.name, s.makespan, s.worst, tr.over(t, slow, 0.25).makespan, f.makespan, f.byteSeconds)
	}
	t.Log("policy | makespan: slow | its worst | slow with budget | 1 Gbit/s | byte-seconds at 1 Gbit/s", table.String())
}

func TestHypotheses(t *testing.T) {
	generated := func(generate func(seed uint64) (*Workload, error)) func(*testing.T) []setting {
		return func(t *testing.T) []setting {
			var ws []*Workload
			for seed := range uint64(testenv.Size(testenv.Quick(1, 2), 20)) {
				w, err := generate(seed)
				if err != nil {
					t.Fatal(err)
				}
				ws = append(ws, w)
			}
			_, slow := settings(t, ws)
			return slow
		}
	}
	trials := []trial{eager, tiny, halfGap, halfGap.warmed(), pastGap, linear, linear.warmed(), offset, offset.warmed(),
		capped, logarithmic, double, onDemand, ranked}
	rows := map[string]string{}
	for _, family := range []struct {
		name       string
		settings   func(*testing.T) []setting
		delayHelps bool // under the budget
	}{
		{"workflows", func(t *testing.T) []setting {
			if !testenv.Long() {
				t.Skip("set PARLEY_LONG to run this")
			}
			_, slow := realWorkflows(t)
			return slow
		}, false},
		{"split", generated(func(seed uint64) (*Workload, error) { return Split(4, 3, seed) }), false},
		{"pipeline", generated(func(seed uint64) (*Workload, error) { return Pipeline(4, 60, seed) }), true},
	} {
		t.Run(family.name, func(t *testing.T) {
			all := family.settings(t)
			// Efficiency against Eager's, with no budget and with one.
			free, tight := map[string]float64{}, map[string]float64{}
			for _, tr := range trials {
				free[tr.name], tight[tr.name] = 1/tr.over(t, all, 0).makespan, 1/tr.over(t, all, 0.5).makespan
				rows[tr.name] += fmt.Sprintf(" %.3f | %.3f |", free[tr.name], tight[tr.name])
			}
			for finding, holds := range map[string]bool{
				"a tiny delay is like none":        math.Abs(free[tiny.name]-1) < 0.01,
				"a delay past the gap hurts":       free[pastGap.name] < min(0.95, free[halfGap.name]),
				"f(t) > t hurts":                   free[double.name] < min(0.98, free[linear.name]),
				"f(t) < t helps only the pipeline": tight[linear.name] > tight[eager.name] == family.delayHelps,
				"ranks help more than any f":       tight[ranked.name] > max(tight[linear.name], tight[capped.name], tight[logarithmic.name]),
				"f(0) = 0 needs no warm-up":        math.Abs(free[linear.warmed().name]-free[linear.name]) < 0.005,
			} {
				if !holds {
					t.Errorf("it no longer holds that %s", finding)
				}
			}
		})
	}
	var table strings.Builder
	for _, tr := range trials {
		fmt.Fprintf(&table, "\n| %s |%s", tr.name, rows[tr.name])
	}
	t.Log("efficiency on each family that ran: no budget | budget", table.String())
}
