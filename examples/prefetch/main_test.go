package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheBudgetSavesMemoryWithoutStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		if err := run(t.Context(), &out); err != nil {
			t.Fatal(err)
		}
		t.Log("\n", out.String())
		rows := strings.Split(strings.TrimSpace(out.String()), "\n")[1:]
		stalls, peak := make([]int, len(rows)), make([]int, len(rows))
		for i, row := range rows {
			fields := strings.Fields(row)
			var stalled string
			if _, err := fmt.Sscanf(strings.Join(fields[len(fields)-6:], " "), "%d of 32 %s %d KiB", &stalls[i], &stalled, &peak[i]); err != nil {
				t.Fatalf("%q: %v", row, err)
			}
			// The block in use has been asked for, so it is outside the budget.
			if over := peak[i]<<10 > budget+blockSize; over != (i == 0) {
				t.Errorf("%q: over the budget: %v", row, over)
			}
		}
		if last := len(rows) - 1; last != 5 || stalls[0] != 1 || stalls[1] != 1 || stalls[last] != blocks || peak[last]<<10 != blockSize {
			t.Errorf("stalls %v and peaks %v: Eager should wait for the first block only, and OnDemand for each", stalls, peak)
		}
	})
}

func TestCancelling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 51*time.Millisecond)
		defer cancel()
		if err := run(ctx, io.Discard); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
	})
}
