package topology_test

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/parley/parley/topology"
)

var lineError = regexp.MustCompile(`^topology: line [1-9]\d*: .+$`)

// checkRead holds a reader to its promise: a sound graph, or one line of error
// that says where.
func checkRead(t *testing.T, a *topology.Adjacency, err error) {
	if err != nil {
		if a != nil || !lineError.MatchString(err.Error()) {
			t.Fatalf("got %v, %q", a, err)
		}
		return
	}
	if err := checkContract(a); err != nil || a.Len() == 0 {
		t.Fatalf("%d nodes, %v", a.Len(), err)
	}
	for u := range a.Len() {
		if v, ok := a.Index(a.Name(u)); !ok || v != u {
			t.Fatalf("node %d is called %q, which is node %d", u, a.Name(u), v)
		}
	}
	for _, arc := range arcs(a) {
		if w := a.Weight(arc.node, arc.port); math.IsNaN(w) || math.IsInf(w, 0) || w != a.Weight(a.Peer(arc.node, arc.port)) {
			t.Fatalf("%v has the weight %v", arc, w)
		}
	}
}

func FuzzReadEdgeList(f *testing.F) {
	for _, c := range goodEdgeLists {
		f.Add(c.text, true)
	}
	for _, c := range badEdgeLists {
		f.Add(c.text, false)
	}
	for _, c := range unclearEdgeLists {
		f.Add(c.text, true)
	}
	f.Fuzz(func(t *testing.T, text string, directed bool) {
		a, err := topology.ReadEdgeList(strings.NewReader(text), directed)
		checkRead(t, a, err)
	})
}

func FuzzEdgeListFormat(f *testing.F) {
	for _, c := range goodTables {
		f.Add(c.text, c.format.Separator, c.format.Header, c.format.Weight)
	}
	f.Fuzz(func(t *testing.T, text string, separator rune, header bool, weight string) {
		a, err := topology.EdgeListFormat{Separator: separator, Comment: '#', Header: header, Weight: weight}.Read(strings.NewReader(text))
		if err == nil || !strings.HasPrefix(err.Error(), "topology: EdgeListFormat: ") {
			checkRead(t, a, err)
		}
	})
}

func FuzzReadGraphML(f *testing.F) {
	for _, c := range goodGraphML {
		f.Add(c.text)
	}
	f.Add(streets)
	for _, c := range badGraphML {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := topology.ReadGraphML(strings.NewReader(text))
		checkRead(t, a, err)
		a, err = topology.GraphMLFormat{Weight: "length", Name: "label"}.Read(strings.NewReader(text))
		checkRead(t, a, err)
	})
}
