package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func Example() {
	if err := run(context.Background(), os.Stdout, correct, 5, ""); err != nil {
		fmt.Println(err)
	}
	// Output:
	// Trying 5 seeds, each with 8s of faults.
	// No failure in 5 runs.
}

func TestAFailureIsExplainedAndDrawn(t *testing.T) {
	if raceDetector {
		t.Skip("too slow under the race detector")
	}
	var out strings.Builder
	diagram := filepath.Join(t.TempDir(), "bug.html")
	if err := run(t.Context(), &out, unsyncedVote, 5000, diagram); !errors.Is(err, errFound) {
		t.Fatal(err)
	}
	page, err := os.ReadFile(diagram)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"down until", "two leaders in one term", "explore.Replay("} {
		if !strings.Contains(out.String(), want) || !strings.Contains(string(page), want) {
			t.Errorf("the output or the diagram lacks %q:\n%s", want, &out)
		}
	}
}

func TestBadFlags(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, correct, 0, ""); err == nil || !strings.Contains(err.Error(), "-seeds") || out.Len() > 0 {
		t.Errorf("no seeds gave the error %v, and the output %q", err, &out)
	}
	if err := new(bug).Set("typo"); err == nil {
		t.Error("an unknown bug was accepted")
	}
}

func TestAnInterruptedSearchIsNoSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := run(ctx, io.Discard, correct, 5, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
