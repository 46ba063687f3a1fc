package plain

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/parley/parley/internal/brief"
)

// places knows where in a value a walk has got to, and which memory it has passed.
type places struct {
	root  Root
	path  []selector
	spans []span
	named bool // spans get names
}

// A selector leads from a struct, an array, a slice or a map to one of its parts.
type selector struct {
	whole reflect.Type
	index int
}

// A span is the memory of a root, a slice or a map.
type span struct {
	start, end uintptr
	name       string
}

// name returns the place of the walk as an expression, such as server.log[2].votes.
func (p *places) name() string {
	var b strings.Builder
	b.WriteString(cmp.Or(p.root.Name, brief.TypeName(reflect.TypeOf(p.root.Pointer))))
	for _, s := range p.path {
		switch s.whole.Kind() {
		case reflect.Struct:
			b.WriteString("." + s.whole.Field(s.index).Name)
		case reflect.Map:
			b.WriteString("[key]")
		default:
			fmt.Fprintf(&b, "[%d]", s.index)
		}
	}
	return b.String()
}

func (p *places) occupy(start, size uintptr) {
	if size == 0 {
		return
	}
	s := span{start: start, end: start + size}
	if p.named {
		s.name = p.name()
	}
	p.spans = append(p.spans, s)
}

// overlap returns two spans that share memory, if there are any.
func (p *places) overlap() (a, b span, found bool) {
	slices.SortFunc(p.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(p.spans); i++ {
		if p.spans[i].start < p.spans[i-1].end {
			return p.spans[i-1], p.spans[i], true
		}
	}
	return span{}, span{}, false
}
