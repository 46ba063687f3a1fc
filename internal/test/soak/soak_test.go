// Package soak runs all the algorithms on random graphs, under random faults and
// cancellations, on both engines. Whatever happens, none may give a wrong answer,
// hang, lose count of a message or leave a goroutine.
package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A job is one use of an algorithm. check is told whether the run had no excuse
// for leaving anything undone.
type job struct {
	name    string
	graph   topology.Graph
	process netsim.Process
	check   func(complete bool) error
}

// weather is what a run has to put up with.
type weather struct {
	opts           []netsim.Option
	lossy, refused bool // it may stall; an algorithm may refuse the links
	drops          bool // those that need every message may refuse them too
}

func randomWeather(r *rand.Rand, nodes int, cancel func()) (w weather) {
	const unit = 20 * time.Microsecond
	sometimes := func(oneIn int, opt netsim.Option) bool {
		chosen := r.IntN(oneIn) == 0
		if chosen {
			w.opts = append(w.opts, opt)
		}
		return chosen
	}
	at := func() time.Duration { return time.Duration(r.Int64N(int64(10 * unit))) }
	sometimes(1, netsim.Seed(r.Uint64()))
	sometimes(2, netsim.Virtual())
	sometimes(2, netsim.Jitter(0, unit))
	sometimes(5, netsim.Partition([]int{r.IntN(nodes)}, at(), 10*unit))
	reorder, duplicate := sometimes(4, netsim.Reorder()), sometimes(10, netsim.Duplicate(0.2))
	drop, crash := sometimes(8, netsim.Drop(0.03)), sometimes(6, netsim.Crash(r.IntN(nodes), at()))
	w.refused, w.lossy, w.drops = reorder || duplicate, drop || crash, drop
	left := r.IntN(12 * nodes)
	sometimes(4, netsim.Observe(func(netsim.Event) {
		left--
		if left < 0 {
			cancel()
		}
	}))
	return w
}

// soak runs the job of a seed, and says how it ended.
func soak(ctx context.Context, seed uint64) (name, ending string, err error) {
	r := rand.New(rand.NewPCG(seed, 0))
	j := jobs[seed%uint64(len(jobs))](r)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := randomWeather(r, j.graph.Len(), cancel)
	s, err := netsim.Run(ctx, j.graph, j.process, w.opts...)
	switch deadlock := new(netsim.DeadlockError); {
	case s.Sent+s.Duplicated != s.Received+s.Dropped+s.Discarded:
		return j.name, "", fmt.Errorf("the counts do not add up: %+v", s)
	case err == nil:
		ending = "finished"
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		ending = "cancelled"
	case w.lossy && errors.As(err, &deadlock):
		ending = "stalled"
	case (w.refused || w.drops && needsEveryMessage[j.name]) && errors.Is(err, errors.ErrUnsupported):
		ending = "refused"
	default:
		return j.name, "", err
	}
	return j.name, ending, j.check(err == nil && !w.lossy)
}

func TestSoak(t *testing.T) {
	endings, byJob := map[string]int{}, map[string]int{}
	for seed := range uint64(testenv.Size(testenv.Quick(200, 400), 100_000)) {
		name, ending, err := soak(t.Context(), seed)
		if err != nil {
			t.Fatalf("seed %d, %s: %v", seed, name, err)
		}
		endings[ending]++
		if ending == "finished" {
			byJob[name]++
		}
	}
	t.Log(endings, byJob)
	if len(endings) < 4 || len(byJob) < len(jobs) {
		t.Error("some ending never came, or some algorithm never finished")
	}
}

func Example() {
	// A check that cannot fail proves nothing: here no node has run.
	for _, makeJob := range jobs {
		if j := makeJob(rand.New(rand.NewPCG(1, 1))); j.check(true) == nil {
			fmt.Println(j.name, "passes without running")
		}
	}
	fmt.Println(len(jobs), "jobs")
	// Output: 13 jobs
}
