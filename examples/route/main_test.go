package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	if err := run(context.Background(), []string{"-k", "4", "-n", "3", "-fail", "0:0,0:1"}, os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// cube                    delivered     mean hops  by formula  most hops  diameter
	// OneWay 4-ary 3-cube     4032 of 4032  4.592      4.571       10         9
	// Manhattan 4-ary 3-cube  4032 of 4032  4.021      4.000       8          7
	// TwoWay 4-ary 3-cube     4032 of 4032  3.049      3.048       6          6
}

func TestTable(t *testing.T) {
	for args, want := range map[string]string{
		// The mean is n(k-1)/2 · kⁿ/(kⁿ-1).
		"-k 3 -n 2 -orientation oneway":    "OneWay 3-ary 2-cube 72 of 72 2.250 2.250 4 4",
		"-k 4 -n 2 -orientation Manhattan": "240 of 240 2.933 2.933 5 5",
		"-k 2 -n 3":                        "TwoWay 2-ary 3-cube 56 of 56 1.714 1.714 3 3 left out: topology: a Manhattan cube needs",
		// On a one-way ring, a failed arc stops just the packets that must cross it.
		"-k 5 -n 1 -orientation oneway -fail 4:0": "10 of 20 2.000 2.000 4 4",
		// With all its arcs failed a node sends nothing, and the rest go round it.
		"-k 3 -n 2 -orientation twoway -fail 0:0,0:1,0:2,0:3": "TwoWay 3-ary 2-cube 64 of 72",
		"-k 4 -n 2 -orientation Manhattan -virtual":           "240 of 240 2.933 2.933 5 5",
		"-help": "-orientation",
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
		"-k 1":                        "k ≥ 2",
		"-k 5 -orientation manhattan": "even k",
		"-orientation up":             `"up"`,
		"-k 2 -n 40":                  "too large",
		"-k 30000 -n 1":               "too large",
		"-n 99":                       "overflow",
		"-fail 64:0":                  "nodes 0 to 63",
		"-fail 0:3":                   "ports 0 to 2",
		"-fail 7":                     "node:port",
		"-plot x.svg -fail 0:0":       "cannot be used with -fail",
		"-plot x.svg -k 32 -n 2":      "too large for -plot",
		"-k x":                        "invalid value",
		"4":                           "unexpected argument",
	} {
		var out strings.Builder
		err := run(t.Context(), strings.Fields(args), &out)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || out.Len() > 0 {
			t.Errorf("%s: got %v after %q; want only an error that says %q", args, err, &out, want)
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
