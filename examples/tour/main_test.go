package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/examples/graphflag"
	"github.com/parley/parley/netsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var small = sizes{voters: 8, dimensions: 1}

func tour(t *testing.T, size sizes, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), args, size, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return out.String()
}

func expect(t *testing.T, got string, patterns ...string) {
	t.Helper()
	for _, p := range patterns {
		if !regexp.MustCompile("(?m)" + p).MatchString(got) {
			t.Errorf("no match for %s in:\n%.2000s", p, got)
		}
	}
}

func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestLiveTourWritesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	expect(t, tour(t, full),
		`^Parley on live goroutines, .* seed \d+$`,
		`36 nodes and 60 edges$`,
		`^Capture +Complete\(5\) +\d+ +32 +all agree`,
		`^Capture +Complete\(64\) +\d+ +1053 +all agree`,
		`^ChangRoberts +Ring\(64\) +\d+ +2144 +all agree`,
		`^Echo +general +[1-9]\d+ +\d+ +all agree`,
		`^Diffuse +general +[1-9]\d+ +8435 +all know`,
		`^Router +4-ary 3-cube +\d+ +55422 +4032 packets .* 9 hops$`,
		`^Exchange +Complete\(4\) +120 +120 +2304 KiB intact; \d+ of 36 blocks early`)
	if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
		t.Errorf("the tour left %v; error %v", left, err)
	}
}

func TestVirtualTourRepeatsAndDrawsItsRun(t *testing.T) {
	page := filepath.Join(t.TempDir(), "tour.html")
	plain := tour(t, small, "-virtual", "-seed", "7", "-html", page)
	expect(t, read(t, page), `\{"node":4,[^]]*\]\}\],"kinds"`, `"name":"capture"`)

	triangle := tour(t, small, "-virtual", "-seed", "7", "-html", page, "-graph", file(t, "g.txt", "a b\nb c\nc a\n"))
	expect(t, triangle, `g.txt, with 3 nodes and 3 edges$`, `^Echo .* node "[abc]"`, `^Diffuse .* 1 hop$`)
	expect(t, read(t, page), `\{"node":2,[^]]*\]\}\],"kinds"`, `distance 1`)

	unchanged := regexp.MustCompile(`(?m)^(Capture|ChangRoberts|Router|Exchange).*`)
	if diff := cmp.Diff(unchanged.FindAllString(plain, -1), unchanged.FindAllString(triangle, -1)); diff != "" {
		t.Errorf("one seed gave two results:\n%s", diff)
	}
}

func loadNetwork(path string) (*network, error) {
	g, err := graphflag.Add(flag.NewFlagSet("", flag.ContinueOnError))(path, false)
	if err != nil {
		return nil, err
	}
	return newNetwork(g, path)
}

func TestStatedFormat(t *testing.T) {
	path := file(t, "calls.txt", "Caller|Callee\na|b\nb|c\n")
	expect(t, tour(t, small, "-virtual", "-graph", path, "-separator", "|", "-header"), `with 3 nodes and 2 edges$`)
}

// surveyed runs just the stop that -graph changes.
func surveyed(t *testing.T, path string) string {
	t.Helper()
	g, err := loadNetwork(path)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	table := newTable(&out)
	table.add(survey(t.Context(), g, 1, netsim.Virtual(), netsim.Seed(1), netsim.Jitter(0, maxDelay)))
	if err := table.finish(); err != nil {
		t.Error(err)
	}
	return g.summary + "\n" + out.String()
}

func TestAwkwardGraphs(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"parts.csv", "a,b\nx,y\nb,c\nc,a\n", `5 nodes and 4 edges\nIt is in 2 parts; .* 3 nodes and 3 edges\n(?s:.*)node "[abc]"`},
		{"loop.txt", "a a\n", `1 node and 1 edge\n(?s:.*) 0 hops`},
		{"multi.txt", "a b\nb a\nb b\n", `2 nodes and 3 edges\n(?s:.*) 1 hop`},
		{"lone.xml", `<graphml><graph><node id="a&#10;b"/></graph></graphml>`, `1 node and 0 edges\n(?s:.*)node "a\\nb"`},
		{"arc.GraphML", `<graphml><graph edgedefault="directed"><node id="a"/><node id="b"/><edge source="a" target="b"/></graph></graphml>`,
			`2 nodes and 1 edge, each used both ways\n(?s:.*) 1 hop`},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, surveyed(t, file(t, c.name, c.text)), c.want) })
	}
}

func TestPublicGraphs(t *testing.T) {
	for name, want := range map[string]string{
		"karate.edgelist":       `34 nodes and 78 edges$`,
		"C-elegans-frontal.txt": `131 nodes and 764 edges$`,
		"Sanren.graphml":        `7 nodes and 7 edges\n(?s:.*) 3 hops`,
		"Globalcenter.graphml":  `9 nodes and 36 edges\n(?s:.*) 1 hop`,
		"Abilene.graphml":       `11 nodes and 14 edges$`,
		"UsSignal.graphml":      `63 nodes and 79 edges\nIt is in 3 parts; .* 61 nodes and 79 edges$`,
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(os.Getenv("PARLEY_DATA"), "graphs", name)
			if _, err := os.Stat(path); err != nil {
				t.Skipf("set PARLEY_DATA to the folder of public data sets: %v", err)
			}
			expect(t, surveyed(t, path), want)
		})
	}
}

func TestBadInputGetsOneLine(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing", "file")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"-graph", missing}, "missing"},
		{[]string{"-graph", file(t, "short.txt", "a b\nc\n")}, "short.txt: .*line 2"},
		{[]string{"-graph", file(t, "empty.txt", "")}, "empty.txt: "},
		{[]string{"-graph", file(t, "cut.graphml", "<graphml>\n<graph>")}, "cut.graphml: .*line 2"},
		{[]string{"-html", missing}, "missing"},
		{[]string{"-seed", "-1"}, "-seed: want a whole number"},
		{[]string{"-nodes", "3"}, "-nodes"},
		{[]string{"karate.edgelist"}, "unexpected argument"},
	} {
		var out strings.Builder
		err := run(t.Context(), c.args, small, &out)
		if err == nil || strings.Contains(err.Error(), "\n") || out.Len() > 0 {
			t.Errorf("%q: got error %v and output %q", c.args, err, &out)
			continue
		}
		expect(t, err.Error(), c.want)
	}
	expect(t, tour(t, small, "-help"), "-graph file", "-html file", "-seed number", "-virtual")
}

func TestWrongResultsFail(t *testing.T) {
	g, err := loadNetwork(file(t, "path.txt", "a b\nb c\n"))
	if err != nil {
		t.Fatal(err)
	}
	report := func(rows []row, err error) error {
		table := newTable(io.Discard)
		table.add(rows, err)
		return table.finish()
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for want, err := range map[string]error{
		"11 messages pass the bound of 10":  report([]row{{messages: 11, bound: 10}}, nil),
		"a stop failed":                     report(nil, errors.New("a stop failed")),
		`node "c" follows node "b"`:         checkSurvey(g, 0, []int{0, 0, 1}, []int{0, 1, 2}),
		"3 hops away, not 2":                checkSurvey(g, 0, []int{0, 0, 0}, []int{0, 1, 3}),
		"cube: .*deadlock":                  report(crossCube(t.Context(), 2, 2, netsim.Virtual(), netsim.Crash(1, 0))),
		"blocks: .*neither lose nor repeat": report(moveBlocks(t.Context(), 1, netsim.Virtual(), netsim.Duplicate(0.5))),
		"moving blocks: .*canceled":         run(ended, nil, small, io.Discard),
	} {
		if err == nil {
			t.Errorf("no error where %q was due", want)
			continue
		}
		expect(t, err.Error(), want)
	}
}
