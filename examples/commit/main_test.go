package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestItFindsTheStallProvesTheMendAndRuns(t *testing.T) {
	diagram := filepath.Join(t.TempDir(), "stall.html")
	var out strings.Builder
	if err := run(t.Context(), &out, diagram); err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`(?s)vote once: Fails .*stall.*never learns.*explore\.Replay.*hear: Holds after \d+ states.*Live, .* agree`)
	if !want.MatchString(out.String()) {
		t.Errorf("it printed:\n%s", &out)
	}
	if page, err := os.ReadFile(diagram); err != nil || !strings.Contains(string(page), "never learns the outcome") {
		t.Errorf("the diagram does not show the stall (error %v)", err)
	}
}

func TestADiagramThatCannotBeWrittenIsAnError(t *testing.T) {
	if err := run(t.Context(), new(strings.Builder), t.TempDir()); err == nil {
		t.Error("a folder was taken for the diagram's file")
	}
}
