package main

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func Example() {
	if err := run(context.Background(), []string{"-bandwidth", "200"}, os.Stdout); err != nil {
		fmt.Println(err)
	}
	// Output:
	// "recursive split": 121 tasks, 182 files, on 4 nodes at 200 Mbit/s
	//
	// no budget                   makespan  efficiency  stalled  peak memory  memory × time
	// Eager                       122.8 s   54.2%       109.8 s  624 MB       63.7 GB·s
	// OnDemand                    150.5 s   44.2%       184.2 s  432 MB       28.2 GB·s
	// Static, half the mean gap   130.6 s   51.0%       123.8 s  624 MB       52.3 GB·s
	// Adaptive, linear            130.8 s   50.9%       122.5 s  624 MB       61.2 GB·s
	// Adaptive, capped            125.9 s   52.9%       117.8 s  624 MB       61.7 GB·s
	// Adaptive, logarithmic       127.7 s   52.1%       114.1 s  624 MB       63.3 GB·s
	// JustInTime                  133.0 s   50.0%       135.9 s  624 MB       34.7 GB·s
	// Eager, ranks                122.0 s   54.6%       109.4 s  624 MB       63.4 GB·s
	// Backlog, ranks              126.0 s   52.8%       115.4 s  624 MB       38.1 GB·s
	// Backlog, ranks, true times  125.4 s   53.1%       114.2 s  480 MB       39.7 GB·s
	//
	// budget of 120 MB            makespan  efficiency  stalled  peak memory  memory × time
	// Eager                       139.6 s   47.7%       142.7 s  492 MB       57.6 GB·s
	// OnDemand                    150.5 s   44.2%       184.2 s  432 MB       28.2 GB·s
	// Static, half the mean gap   144.9 s   45.9%       152.6 s  492 MB       51.7 GB·s
	// Adaptive, linear            143.5 s   46.4%       150.2 s  492 MB       55 GB·s
	// Adaptive, capped            143.7 s   46.3%       148.8 s  492 MB       56.7 GB·s
	// Adaptive, logarithmic       143.2 s   46.5%       149.1 s  492 MB       56.4 GB·s
	// JustInTime                  145.4 s   45.8%       161.1 s  480 MB       32.2 GB·s
	// Eager, ranks                138.9 s   47.9%       136.8 s  492 MB       57.4 GB·s
	// Backlog, ranks              137.6 s   48.4%       137.3 s  480 MB       38 GB·s
	// Backlog, ranks, true times  135.9 s   49.0%       133.5 s  480 MB       41.7 GB·s
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "run.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// One task of no run time puts every point at the origin.
func TestThePlotKeepsANameAsText(t *testing.T) {
	path := save(t, `{"name": "</text><script>&", "schemaVersion": "1.5", "workflow": {
		"specification": {"tasks": [{"id": "t"}]}, "execution": {"tasks": [{"id": "t", "runtimeInSeconds": 0}]}}}`)
	if err := run(t.Context(), []string{"-svg", path + ".svg", path}, io.Discard); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path + ".svg")
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts   []string   `xml:"text"`
		Circles []struct{} `xml:"circle"`
	}
	if err := xml.Unmarshal(text, &svg); err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(svg.Texts[0], `"</text><script>&"`) || len(svg.Circles) != 22 || strings.Contains(string(text), "NaN") {
		t.Errorf("want the name as the title, 20 points and 2 in the key:\n%s", text)
	}
}

func TestBadInput(t *testing.T) {
	for want, args := range map[string][]string{
		"missing.json":      {filepath.Join(t.TempDir(), "missing.json")},
		"only WfFormat 1.5": {save(t, `{"schemaVersion": "1.4"}`)},
		"Nodes is 0":        {"-nodes", "0"},
		"-bandwidth is -1":  {"-bandwidth", "-1"},
		"-budget is NaN":    {"-budget", "NaN"},
		"flags first":       {"run.json", "-svg", "plot.svg"},
		"not defined":       {"-what"},
		"plot.svg":          {"-nodes", "1", "-svg", filepath.Join(t.TempDir(), "missing", "plot.svg")},
	} {
		if err := run(t.Context(), args, io.Discard); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with %q", args, err, want)
		}
	}
}
