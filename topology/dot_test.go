package topology_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

func dot(t *testing.T, g topology.Graph) string {
	t.Helper()
	var b strings.Builder
	if err := topology.WriteDOT(&b, g); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestWriteDOTWritesEachLinkOnce(t *testing.T) {
	for want, g := range map[string]topology.Graph{
		"graph { 0; 0 -- 0; }":                   topology.Ring(1),
		"graph { 0; 1; 0 -- 1; 0 -- 1; }":        opaque{topology.Ring(2)},
		"digraph { 0; 1; 0 -> 1; 1 -> 0; }":      opaque{shape{2, 1, topology.OneWay}.cube()},
		`digraph { 0 [label="0"]; }`:             testenv.Must(topology.FromEdges(1, nil, true)),
		`digraph { 0 [label="a\\\""]; 0 -> 0; }`: topology.Shuffle(testenv.Must(topology.ReadEdgeList(strings.NewReader(`a\" a\"`), true)), 1),
	} {
		if got := strings.Join(strings.Fields(dot(t, g)), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

type namedRing struct {
	topology.Ring
	names []string
}

func (r namedRing) Name(node int) string { return r.names[node] }

func TestGraphvizShowsNamesAsText(t *testing.T) {
	if _, err := exec.LookPath("dot"); err != nil {
		t.Skip("Graphviz is not installed")
	}
	names := []string{
		`say "hi"`, `back\`, `\N \G \l \n`, `"]; 0 -- 9 [color=red`, "<b>bold</b>", "&amp; &#65; &", "node", "a -> b",
		"{x|y}", "// /* #", "北京 Київ 🙂", "two\nlines", strings.Repeat(strings.Repeat(`é\`, 40)+"\n", 150) + "end", "nul\x00 bad\xff",
	}
	want := append([]string(nil), names...)
	want[len(want)-1] = "nul\ufffd bad\ufffd"

	cmd := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	cmd.Stdin = strings.NewReader(dot(t, namedRing{topology.Ring(len(names)), names}))
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	var svg struct {
		Groups []struct {
			Class string   `xml:"class,attr"`
			Title string   `xml:"title"`
			Lines []string `xml:"text"`
		} `xml:"g>g"`
	}
	if err := xml.Unmarshal(out, &svg); err != nil {
		t.Fatal(err)
	}
	numbers := testenv.Must(topology.FromEdges(len(names), nil, false))
	got, edges := make([]string, len(names)), 0
	for _, g := range svg.Groups {
		if node, ok := numbers.Index(g.Title); g.Class == "node" && ok {
			got[node] = strings.Join(g.Lines, "\n")
		} else {
			edges++
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || edges != len(names) {
		t.Errorf("%d edges, labels:\n%s", edges, diff)
	}
}

func TestWriteDOTStopsAtAnError(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	for _, g := range []topology.Graph{topology.Ring(2), topology.Ring(math.MaxInt)} {
		if err := topology.WriteDOT(w, g); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
}
