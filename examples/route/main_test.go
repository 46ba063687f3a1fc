package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	if err := run(context.Background(), strings.Fields("-shape 6x4 -orientation all,mesh -fail 0:0"), os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// network              delivered   mean hops  if none failed  most hops  diameter  busiest arc
	// OneWay 6×4 torus     552 of 552  4.283      4.174           9          8         120
	// Manhattan 6×4 torus  552 of 552  3.413      3.304           6          5         68
	// TwoWay 6×4 torus     552 of 552  2.620      2.609           5          5         39
	// 6×4 mesh             552 of 552  3.351      3.333           8          8         63
}

func TestTable(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		// The mean is n(k-1)/2 · kⁿ/(kⁿ-1).
		"-k 3 -n 2 -orientation oneway":             "OneWay 3×3 torus 72 of 72 2.250 2.250 4 4 9",
		"-k 4 -n 2 -orientation Manhattan -virtual": "240 of 240 2.933 2.933 5 5",
		"-k 2 -n 3 -orientation twoway":             "TwoWay 2×2×2 torus 56 of 56 1.714 1.714 3 3 4",
		"-shape 3×1":                                "left out: topology: a Manhattan torus needs",
		// On a one-way ring, a failed arc stops just the packets that must cross it.
		"-k 5 -n 1 -orientation oneway -fail 4:0": "10 of 20 2.000 2.000 4 4",
		// With all its arcs failed a node sends nothing, and the rest go round it.
		"-k 3 -n 2 -orientation twoway -fail 0:0,0:1,0:2,0:3": "TwoWay 3×3 torus 64 of 72",
		// Each goes three hops the same way round, so half of the arcs carry all.
		"-shape 8 -orientation twoway -traffic tornado": "8 of 8 3.000 3.000 3 4 3",
		// The diagonal is silent, and the other three of a row all turn at its corner.
		"-shape 4x4 -orientation mesh -traffic transpose": "4×4 mesh 12 of 12 3.333 3.333 6 6 3",
		// The two others each send twice to the hot spot, over the same last arc.
		"-shape 3 -orientation mesh -traffic HotSpot": "8 of 8 1.375 1.375 2 2 4",
		// Two links join a and b, so one may fail.
		"-graph testdata/links.csv":           "links.csv 6 of 6 1.333 1.333 2 2 2",
		"-graph testdata/links.csv -fail 0:0": "links.csv 6 of 6 1.333 1.333 2 2 2",
		"-help":                               "-orientation",
	} {
		var out strings.Builder
		err := run(t.Context(), strings.Fields(args), &out)
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, %v; want %q", args, got, err, want)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-k 1":                                "k ≥ 2",
		"-k 5 -orientation manhattan":         "even sides",
		"-orientation up":                     `"up"`,
		"-k 2 -n 40":                          "too large",
		"-k 30000 -n 1":                       "too large",
		"-n 99":                               "overflow",
		"-fail 64:0":                          "nodes 0 to 63",
		"-fail 0:3":                           "ports 0 to 2",
		"-fail 7":                             "node:port",
		"-plot x.svg -fail 0:0":               "cannot be used with -fail",
		"-plot x.svg -k 32 -n 2":              "too large for -plot",
		"-shape 4x":                           "sides such as 16x4",
		"-shape 4x0":                          "at least 1",
		"-shape 1x1":                          "no two nodes",
		"-shape 4x4 -k 2":                     "cannot be used with -k",
		"-traffic rush":                       `"rush"`,
		"-shape 2x2 -traffic tornado":         "sends to another",
		"-directed":                           "none is given",
		"-graph testdata/none":                "none",
		"-graph testdata/links.csv -directed": "no route",
		"-graph testdata/links.csv -traffic tornado": "needs coordinates",
		"-graph testdata/links.csv -shape 4":         "cannot be used with -shape",
		"-k x":                                       "invalid value",
		"4":                                          "unexpected argument",
	} {
		var out strings.Builder
		err := run(t.Context(), strings.Fields(args), &out)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || out.Len() > 0 {
			t.Errorf("%s: got %v after %q; want only an error that says %q", args, err, &out, want)
		}
	}
}

func TestTransposeAndTornadoArePermutations(t *testing.T) {
	sides := []int{5, 2, 3}
	for _, pattern := range []func([]int, int) int{transpose, tornado} {
		seen := make([]bool, product(sides))
		for node := range seen {
			seen[pattern(sides, node)] = true
		}
		if missed := slices.Index(seen, false); missed >= 0 {
			t.Errorf("none sends to node %d", missed)
		}
	}
}

func TestDOT(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cube.dot")
	if err := run(t.Context(), []string{"-k", "3", "-n", "2", "-dot", path}, new(strings.Builder)); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil || strings.Count(string(text), "->") != 18 || !strings.Contains(string(text), `5 [label="5\n[2 1]"]`) {
		t.Errorf("got %s, %v", text, err)
	}
}
