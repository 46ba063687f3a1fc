package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley/parley/topology"
)

func TestLatencyFromIdleToSaturated(t *testing.T) {
	cube, err := topology.NewCube(3, 2, topology.OneWay)
	if err != nil {
		t.Fatal(err)
	}
	// The mean route has 2.25 hops, each of 1.1 ms, and a node's two arcs carry 2,000 packets a second.
	const idle, full = 2.25 * 1.1, 2000 / 2.25
	if got := capacity(cube); got < full-1 || got > full+1 {
		t.Errorf("the capacity is %v, want %v", got, full)
	}
	if got, err := latency(t.Context(), cube, full/100); err != nil || got < 0.95*idle || got > 1.05*idle {
		t.Errorf("nearly idle: %v ms, want about %v; error %v", got, idle, err)
	}
	if got, err := latency(t.Context(), cube, 2*full); err != nil || got < saturated*idle {
		t.Errorf("overloaded: only %v ms; error %v", got, err)
	}
}

func drawn(t *testing.T, args string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "latency.svg")
	if err := run(t.Context(), append(strings.Fields(args), "-plot", path), io.Discard); err != nil {
		t.Fatal(err)
	}
	svg, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return svg
}

func TestThePlotHasALineForEachCube(t *testing.T) {
	svg := string(drawn(t, "-k 2 -n 1"))
	for _, want := range []string{"OneWay 2-ary 1-cube", "TwoWay 2-ary 1-cube", "mean latency (ms)"} {
		if !strings.Contains(svg, want) {
			t.Errorf("no %q in %s", want, svg)
		}
	}
}

func TestTheManualsPlotIsUpToDate(t *testing.T) {
	const args, file = "-k 8 -n 2", "../../docs/img/route-latency.svg"
	if os.Getenv("PARLEY_LONG") == "" {
		t.Skip("set PARLEY_LONG to check the plot")
	}
	stored, err := os.ReadFile(file)
	if err != nil {
		t.Skipf("this copy of the example has no manual beside it: %v", err)
	}
	if !bytes.Equal(stored, drawn(t, args)) {
		t.Errorf("draw it again: go run . %s -plot %s", args, file)
	}
}
