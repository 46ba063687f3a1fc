package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func Example() {
	if err := run(context.Background(), os.Stdout, correct, 2, ""); err != nil {
		fmt.Println(err)
	}
	// Output:
	// Trying 2 seeds, each with 8s of faults.
	// No failure in 2 runs.
}

func TestAFailureIsExplainedDrawnAndReplayed(t *testing.T) {
	t.Parallel()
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

	call := regexp.MustCompile(`explore\.Replay\("(.*)"\)`).FindStringSubmatch(out.String())
	for _, line := range call { // the whole call, and then its schedule
		if err := replay(t.Context(), io.Discard, unsyncedVote, line, diagram); !errors.Is(err, errElectionSafety) {
			t.Errorf("-replay %s gave %v", line, err)
		}
	}
}

func TestBadFlags(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	if err := run(t.Context(), &out, correct, 0, ""); err == nil || !strings.Contains(err.Error(), "-seeds") || out.Len() > 0 {
		t.Errorf("no seeds gave the error %v, and the output %q", err, &out)
	}
	if err := replay(t.Context(), &out, correct, "typo", ""); err == nil || !strings.Contains(err.Error(), "schedule") {
		t.Errorf("a malformed line gave %v", err)
	}
	if err := new(bug).Set("typo"); err == nil {
		t.Error("an unknown bug was accepted")
	}
}

func TestAnInterruptedSearchIsNoSuccess(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := run(ctx, io.Discard, correct, 5, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
