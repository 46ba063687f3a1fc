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

	"go.uber.org/goleak"

	"github.com/parley/parley/netsim/explore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	fmt.Println(errors.Unwrap(explore.Exhaust(context.Background(), scenario(false)).Err))
	fmt.Println(explore.Exhaust(context.Background(), scenario(true)).Verdict)
	// Output:
	// the cache is stale: it holds v1, and the store v2
	// Holds
}

func TestJitterMissesWhatExploreFinds(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	diagram := filepath.Join(t.TempDir(), "bug.html")
	if err := run(t.Context(), &out, diagram); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{": 0 of 1000 runs fail", "Fails after", `explore.Replay("v3:`, "fill v1", "node 1 (cache)", "node 1: the cache is stale", "Holds after"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
	page, err := os.ReadFile(diagram)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"invalidate v2", "the cache is stale: it holds v1", `explore.Replay(\"v3:`, "A look-aside cache goes stale", `"replica"`} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the diagram lacks %q", want)
		}
	}
}

func TestUnwritableDiagram(t *testing.T) {
	t.Parallel()
	found := explore.Exhaust(t.Context(), scenario(false))
	path := filepath.Join(t.TempDir(), "missing", "bug.html")
	if err := show(t.Context(), io.Discard, found, path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want an error that names the file", err)
	}
}
