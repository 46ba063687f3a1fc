package explore_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

func planted(name string) plantedBug {
	for _, b := range plantedBugs {
		if b.name == name {
			return b
		}
	}
	panic(name)
}

func TestParallelReportsWhatOneGoroutineWould(t *testing.T) {
	t.Parallel()
	for _, b := range []plantedBug{planted("stale cache"), planted("abort after a crash")}[:testenv.Quick(1, 2)] {
		for seed := range uint64(testenv.Quick(1, 8)) {
			sample := func(broken bool, workers int) explore.Report {
				return explore.Sample(t.Context(), b.scenario(broken),
					append([]explore.Option{explore.Seed(seed), explore.Parallel(workers), explore.MaxRuns(map[bool]int{true: 1000, false: 40}[broken])}, b.options...)...)
			}
			for _, broken := range []bool{true, false} {
				if one, many := sample(broken, 1), sample(broken, 5); one.String() != many.String() || broken != (one.Verdict == explore.Fails) {
					t.Errorf("%s, seed %d: one goroutine gave\n%v\nand five\n%v", b.name, seed, one, many)
				}
			}
		}
	}
}

func TestParallelCallsOverlap(t *testing.T) {
	t.Parallel()
	const workers, alone = 3, 5 // the first run and its repeats
	var calls, inside, most atomic.Int32
	var meeting sync.WaitGroup
	meeting.Add(workers)
	r := explore.Sample(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		defer inside.Add(-1)
		if now := inside.Add(1); now > workers {
			most.Store(now)
		}
		if call := calls.Add(1); call > alone && call <= alone+workers {
			meeting.Done()
			meeting.Wait()
		}
		return counter(true)(ctx, opt)
	}, explore.Parallel(workers), explore.MaxRuns(300))
	if r != (explore.Report{Runs: 300}) || most.Load() > 0 {
		t.Errorf("got %v, and %d calls at once", r, most.Load())
	}
}

func TestFatalUnderParallelEndsTheTest(t *testing.T) {
	t.Parallel()
	s := &lockedSpy{spy: spy{TB: t}}
	var wg sync.WaitGroup
	wg.Go(func() {
		explore.CheckSample(s, func(ctx context.Context, opt netsim.Option) error {
			if err := firstWins(ctx, opt); err != nil && ctx.Err() == nil {
				s.Errorf("oh no")
				runtime.Goexit()
			}
			return nil
		}, explore.Parallel(3))
		t.Error("CheckSample returned")
	})
	wg.Wait()
	if got := s.errors.String(); !strings.Contains(got, "no telling which run") || strings.Contains(got, "Replay") {
		t.Errorf("got:\n%s", got)
	}
}

type lockedSpy struct {
	mu sync.Mutex
	spy
}

func (s *lockedSpy) Errorf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spy.Errorf(format, args...)
}

func (s *lockedSpy) Failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spy.Failed()
}

func TestExhaustRefusesParallel(t *testing.T) {
	t.Parallel()
	if r := explore.Exhaust(t.Context(), counter(true), explore.Parallel(2)); r.Runs > 0 || !errors.Is(r.Err, errors.ErrUnsupported) {
		t.Errorf("got %v", r)
	}
}

func BenchmarkParallel(b *testing.B) {
	b.Run("Sample", func(b *testing.B) { benchmarkParallel(b, explore.Sample, planted("unsaved vote").scenario(false)) })
	b.Run("Seeds", func(b *testing.B) { benchmarkParallel(b, explore.Seeds, tickets(false, chaos)) })
}

func benchmarkParallel(b *testing.B, search searchFunc, s explore.Scenario) {
	const runs = 500
	for _, workers := range []int{1, 2} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			for b.Loop() {
				if r := search(b.Context(), s, explore.MaxRuns(runs), explore.Parallel(workers)); r.Err != nil {
					b.Fatal(r)
				}
			}
			b.ReportMetric(float64(b.N*runs)/b.Elapsed().Seconds(), "runs/s")
		})
	}
}
