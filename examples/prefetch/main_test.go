package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	if err := run(context.Background(), true, os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// policy        budget    stalls    stalled for  held early
	// Eager         none      1 of 32   9ms          6912 KiB
	// Eager         1024 KiB  1 of 32   9ms          1024 KiB
	// Static(50ms)  1024 KiB  5 of 32   29ms         1024 KiB
	// JustInTime    none      1 of 32   9ms          1024 KiB
	// Backlog       none      1 of 32   9ms          6400 KiB
	// OnDemand      none      32 of 32  214ms        0 KiB
}

// Live, offers that arrive together may be taken in any order, so only some cells are certain.
func TestLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := run(t.Context(), false, &out)
		for _, want := range []string{`Eager +1024 KiB +1 of 32 +\d+ms +1024 KiB`, `OnDemand +none +32 of 32 +214ms +0 KiB`} {
			if err != nil || !regexp.MustCompile(want).MatchString(out.String()) {
				t.Errorf("error %v; no row %q in:\n%s", err, want, &out)
			}
		}
	})
}

func TestCancelling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 51*time.Millisecond)
		defer cancel()
		if err := run(ctx, false, io.Discard); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
	})
}
