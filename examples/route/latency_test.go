package main

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

func uniform(t *testing.T, kind string, sides ...int) (topology.Graph, traffic) {
	t.Helper()
	networks, _, err := grids(sides, kind)
	if err != nil {
		t.Fatal(err)
	}
	to, err := newTraffic("uniform", networks[0], product(sides)-1)
	if err != nil {
		t.Fatal(err)
	}
	return networks[0].graph, to
}

func TestLatencyWhenNearlyIdle(t *testing.T) {
	t.Parallel()
	g, to := uniform(t, "oneway", 3)
	const idle = 1.5 * 1.1 // the mean route has 1.5 hops, each of 1.1 ms
	if got, err := measure(t.Context(), g, to, 5); err != nil || math.Abs(got.latency/idle-1) > 0.05 || math.Abs(got.carried/5-1) > 0.1 {
		t.Errorf("got %+v, %v; want about %v ms, and all 5 packets a second", got, err, idle)
	}
}

// However much is offered, a network carries most of its bound, and no more. A TwoWay
// torus needs every arc busy at once, and so comes near only with larger buffers.
func TestUniformTrafficSaturatesNearTheBound(t *testing.T) {
	t.Parallel()
	type grid struct {
		kind               string
		k, busiest, buffer int
		share              float64 // of the bound, at least
	}
	all := []grid{{"twoway", 4, 8, 2, 0.7}, {"twoway", 4, 8, 8, 0.85}}
	if os.Getenv("PARLEY_LONG") != "" {
		all = append(all, grid{"twoway", 8, 64, 2, 0.8}, grid{"twoway", 8, 64, 8, 0.9},
			grid{"oneway", 8, 224, 2, 0.94}, grid{"manhattan", 8, 166, 2, 0.94}, grid{"mesh", 8, 128, 2, 0.94})
	}
	for _, c := range all {
		g, to := uniform(t, c.kind, c.k, c.k)
		most, err := bound(t.Context(), g, to)
		if want := 1000 * float64(g.Len()-1) / float64(c.busiest); err != nil || most != want {
			t.Fatalf("%v: the bound is %v, %v; want %v", g, most, err, want)
		}
		got, err := measure(t.Context(), g, to, 1.25*most, router.Buffer(c.buffer))
		t.Logf("%v, Buffer(%d): it carries %.0f of %.0f", g, c.buffer, got.carried, most)
		if err != nil || got.carried < c.share*most || got.carried > most {
			t.Errorf("%v: got %+v, %v", g, got, err)
		}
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

func TestThePlotHasALineAndItsBound(t *testing.T) {
	t.Parallel()
	svg := string(drawn(t, "-shape 2 -orientation mesh"))
	for _, want := range []string{"2 mesh", "uniform traffic", "bound", `stroke="#0072b2" stroke-width="1.5" stroke-dasharray="2 4"`, "mean latency (ms)"} {
		if !strings.Contains(svg, want) {
			t.Errorf("no %q in %s", want, svg)
		}
	}
}

func TestTheManualsPlotIsUpToDate(t *testing.T) {
	const args, file = "-shape 8x8 -orientation all,mesh", "../../docs/img/route-latency.svg"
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
