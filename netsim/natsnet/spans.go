package natsnet

import (
	"fmt"
	"strings"
)

// A span is the nodes from first up to, but not including, end.
type span struct{ first, end int }

// spans is a set of nodes, in ascending order.
type spans []span

// with adds a node that is greater than all the others.
func (s spans) with(node int) spans {
	if last := len(s) - 1; last >= 0 && s[last].end == node {
		s[last].end++
		return s
	}
	return append(s, span{node, node + 1})
}

func spansOf(sorted []int) (s spans) {
	for _, node := range sorted {
		s = s.with(node)
	}
	return s
}

// String gives "node 3", or "nodes 0-3,7".
func (s spans) String() string {
	const shown = 20
	if len(s) == 1 && s[0].end == s[0].first+1 {
		return fmt.Sprint("node ", s[0].first)
	}
	var parts []string
	more := 0
	for i, r := range s {
		switch {
		case i >= shown:
			more += r.end - r.first
		case r.end == r.first+1:
			parts = append(parts, fmt.Sprint(r.first))
		default:
			parts = append(parts, fmt.Sprint(r.first, "-", r.end-1))
		}
	}
	text := "nodes " + strings.Join(parts, ",")
	if more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
