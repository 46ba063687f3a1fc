package topology

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// named is a graph whose nodes have names.
type named interface{ Name(node int) string }

// WriteDOT writes g in the DOT language of Graphviz, each link once.
//
// Nodes go by their numbers. If g, or the graph that it is a [Shuffle] of, has
// the method Name(node int) string, the names are their labels, escaped so that
// Graphviz shows them as plain text. The edges of an [Adjacency] are labelled
// with their weights, unless all are 1.
func WriteDOT(w io.Writer, g Graph) error {
	g = unshuffled(g)
	names, hasNames := g.(named)
	a, _ := g.(*Adjacency)
	directed := isDirected(g)
	kind, arrow := "graph", "--"
	if directed {
		kind, arrow = "digraph", "->"
	}

	// A bufio.Writer keeps its first error, and gives it again on each write.
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s {\n", kind)
	for u := range g.Len() {
		label := ""
		if hasNames {
			label = " [label=" + dotString(names.Name(u)) + "]"
		}
		if _, err := fmt.Fprintf(out, "\t%d%s;\n", u, label); err != nil {
			return err
		}
	}
	for u := range g.Len() {
		for p := range Port(g.OutDegree(u)) {
			v, back := g.Peer(u, p)
			if !directed && (v < u || v == u && back < p) {
				continue // written from its other end
			}
			label := ""
			if a != nil && a.weights != nil {
				label = fmt.Sprintf(` [label="%g"]`, a.Weight(u, p))
			}
			if _, err := fmt.Fprintf(out, "\t%d %s %d%s;\n", u, arrow, v, label); err != nil {
				return err
			}
		}
	}
	fmt.Fprint(out, "}\n")
	return out.Flush()
}

// dotString quotes a label. Graphviz gives a meaning to backslashes and HTML
// entities in it, copies control characters into SVG that may not hold them,
// and in some versions reads no more than 16 KiB between two quotes.
func dotString(s string) string {
	const piece = 4096
	var b strings.Builder
	b.WriteByte('"')
	start := 0
	for _, r := range s {
		if b.Len()-start >= piece {
			b.WriteString(`" + "`)
			start = b.Len()
		}
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '&':
			b.WriteString("&amp;")
		case r == '\n':
			b.WriteString(`\n`)
		case r != '\t' && unicode.IsControl(r) || r == 0xfffe || r == 0xffff:
			b.WriteRune(unicode.ReplacementChar)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
