package transfer_test

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/transfer"
)

func estimator(t interface{ Fatal(...any) }, branching float64) *transfer.Estimator {
	e, err := transfer.NewEstimator(branching)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEstimatorWorkedExample(t *testing.T) {
	e := estimator(t, 2)
	if _, _, ok := e.Estimate(transfer.Path{0}); ok {
		t.Error("an estimate with no history")
	}
	e.Observe(transfer.Path{0, 1, 1}, 4*sec)
	e.Observe(transfer.Path{0, 0}, 12*sec)
	e.Observe(transfer.Path{1, 0, 0}, 10*sec)
	const unit = 100 * time.Microsecond
	mean, deviation, ok := e.Estimate(transfer.Path{0, 1, 0})
	if !ok || mean.Round(unit) != 54286*unit || deviation.Round(unit) != 20603*unit {
		t.Errorf("got %v ± %v, %v; want 5.4286s ± 2.0603s", mean, deviation, ok)
	}
}

func TestEstimatorMatchesTheFormula(t *testing.T) {
	path := rapid.SliceOfN(rapid.IntRange(0, 2), 0, 5)
	testenv.Property(t, func(t *rapid.T) {
		b, target := rapid.Float64Range(1, 5).Draw(t, "b"), path.Draw(t, "target")
		e := estimator(t, b)
		var xs, ws []float64
		var sum, weight float64
		for _, p := range rapid.SliceOfN(path, 1, 20).Draw(t, "history") {
			took := rapid.Int64Range(0, int64(time.Hour)).Draw(t, "took")
			e.Observe(p, time.Duration(took))
			shared := 0
			for shared < min(len(p), len(target)) && p[shared] == target[shared] {
				shared++
			}
			x, w := float64(took)*math.Pow(b, float64(len(p)-len(target))), math.Pow(b, float64(shared))
			xs, ws, sum, weight = append(xs, x), append(ws, w), sum+w*x, weight+w
		}
		wantMean, variance := sum/weight, 0.0
		for i, x := range xs {
			variance += ws[i] * (x - wantMean) * (x - wantMean) / weight
		}
		mean, deviation, _ := e.Estimate(target)
		if slack := 1 + wantMean*1e-9; math.Abs(float64(mean)-wantMean) > slack || math.Abs(float64(deviation)-math.Sqrt(variance)) > slack {
			t.Fatalf("got %d ± %d, want %f ± %f", mean, deviation, wantMean, math.Sqrt(variance))
		}
	})
}

func TestEstimatorAtTheExtremes(t *testing.T) {
	for _, b := range []float64{0.5, 0, -2, math.NaN(), math.Inf(1)} {
		if _, err := transfer.NewEstimator(b); err == nil {
			t.Errorf("branching %v was accepted", b)
		}
	}
	e, deep := estimator(t, 2), make(transfer.Path, 5000)
	e.Observe(deep, sec)
	if mean, deviation, _ := e.Estimate(deep); mean != sec || deviation != 0 {
		t.Errorf("a deep subtask: got %v ± %v, want 1s ± 0s", mean, deviation)
	}
	if mean, _, _ := e.Estimate(nil); mean != transfer.Never {
		t.Errorf("the whole task: got %v, want Never", mean)
	}
}

func TestSplitSharesNoMemory(t *testing.T) {
	p := append(make(transfer.Path, 0, 8), 7)
	parts := p.Split(2)
	parts[0][0] = 9
	if diff := cmp.Diff([]transfer.Path{{7}, {9, 0}, {7, 1}}, append([]transfer.Path{p}, parts...)); diff != "" {
		t.Error(diff)
	}
	if got := p.Split(-1); got != nil {
		t.Errorf("Split(-1) = %v", got)
	}
}

func TestTheZeroEstimatorGivesThePlainMean(t *testing.T) {
	var e transfer.Estimator
	e.Observe(transfer.Path{0}, 2*time.Second)
	e.Observe(transfer.Path{1, 0}, 4*time.Second)
	if mean, deviation, ok := e.Estimate(transfer.Path{0, 1, 1}); mean != 3*time.Second || deviation != time.Second || !ok {
		t.Errorf("got %v ± %v, %v; want 3s ± 1s", mean, deviation, ok)
	}
}
