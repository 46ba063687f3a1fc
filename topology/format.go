package topology

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// An EdgeListFormat states the layout of an edge list, which [ReadEdgeList] would
// have to guess. The zero format has two names on each line, split by blanks.
type EdgeListFormat struct {
	// Separator splits a row into fields, which may be quoted as in CSV. With 0,
	// any run of blanks splits it.
	Separator rune
	// Comment begins a line that is skipped. With 0, there are no comments.
	// With '#', a remark such as "# why" may also follow an edge.
	Comment rune
	// SkipRows is how many lines to skip at the top, comments and empty lines included.
	SkipRows int
	// Header says that the first row after those holds the titles of the columns.
	Header bool
	// Directed says that every edge leads one way only, unless Type says otherwise.
	Directed bool
	// Bipartite says that sources and targets are different nodes, even if their
	// names are equal. The names then begin with L and R.
	Bipartite bool
	// From, To and Weight each give a column: by its title in the header, in any
	// letter case, or else by its number, counting from 1. If they are empty,
	// From is column 1, To is column 2, and every edge weighs 1. (A header that
	// has a title such as Source or Target elsewhere is then an error.)
	From, To, Weight string
	// Type gives, in the same way, a column that says Directed, Undirected or Mutual,
	// as Gephi's does. In a directed graph, a row of the last two kinds is two arcs.
	Type string
}

// Read reads an edge list in this format, and skips the other columns. A weight is a
// decimal number, or the 'weight' in a dict of NetworkX; an empty one is 1. A point
// in it is always a decimal point, and beside semicolons a comma may stand for it.
//
// A row with more fields than the first is an error, since a name with a separator
// in it would shift the columns. So is a second header. Encodings, limits and the
// numbering of nodes are those of [ReadEdgeList], and an error in the input says "line N".
func (f EdgeListFormat) Read(r io.Reader) (*Adjacency, error) { return f.read(r, stated) }

func (f EdgeListFormat) read(r io.Reader, l limits) (*Adjacency, error) {
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("topology: EdgeListFormat: %w", err)
	}
	text, _, err := l.text(r)
	if err != nil {
		return nil, atLine(1, err)
	}
	t := newTable(text, f, l)
	if err := t.read(func([]string) error { return nil }); err != nil {
		return nil, err
	}
	if f.Weight != "" && !t.weighed {
		return nil, atLine(t.firstLine, fmt.Errorf("no edge has a weight in column %d", t.weight+1))
	}
	return t.graph(f.Directed), nil
}

func (f EdgeListFormat) check() error {
	for _, r := range []rune{f.Separator, f.Comment} {
		if !utf8.ValidRune(r) || strings.ContainsRune("\"\r\n\ufffd", r) {
			return fmt.Errorf("%q can be neither the separator nor the comment mark", r)
		}
	}
	switch {
	case f.Comment != 0 && (f.Comment == f.Separator || isPadding(f.Comment)):
		return fmt.Errorf("the comment mark %q is a blank or the separator", f.Comment)
	case f.SkipRows < 0:
		return fmt.Errorf("cannot skip %d rows", f.SkipRows)
	}
	return nil
}

// literal returns the format as Go source.
func (f EdgeListFormat) literal() string {
	fields := appendField(nil, "Separator: %q", f.Separator)
	fields = appendField(fields, "Comment: %q", f.Comment)
	fields = appendField(fields, "SkipRows: %d", f.SkipRows)
	fields = appendField(fields, "Header: %t", f.Header)
	fields = appendField(fields, "Directed: %t", f.Directed)
	fields = appendField(fields, "Bipartite: %t", f.Bipartite)
	fields = appendField(fields, "From: %q", f.From)
	fields = appendField(fields, "To: %q", f.To)
	fields = appendField(fields, "Weight: %q", f.Weight)
	fields = appendField(fields, "Type: %q", f.Type)
	return "topology.EdgeListFormat{" + strings.Join(fields, ", ") + "}"
}

// appendField prints a field of a struct, unless it is zero.
func appendField[T comparable](fields []string, layout string, value T) []string {
	var zero T
	if value == zero {
		return fields
	}
	return append(fields, fmt.Sprintf(layout, value))
}
