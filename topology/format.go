package topology

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// An EdgeListFormat states the layout of an edge list, which [ReadEdgeList] would
// have to guess. The zero format has two names on each line, split by blanks.
type EdgeListFormat struct {
	// Separator splits a row into fields, which may be quoted as in CSV. With 0,
	// any run of blanks splits it, and nothing can be quoted.
	Separator rune
	// Comment begins a line that is skipped. With 0, there are no comments.
	Comment rune
	// SkipRows is how many lines to skip at the top, comments and empty lines included.
	SkipRows int
	// Header says that the first row after those holds the titles of the columns.
	Header bool
	// Directed says that every edge leads one way only.
	Directed bool
	// From, To and Weight each give a column: by its title in the header, in any
	// letter case, or else by its number, counting from 1. If they are empty,
	// From is column 1, To is column 2, and every edge weighs 1. (A header that
	// has a title such as Source or Target elsewhere is then an error.)
	From, To, Weight string
}

// Read reads an edge list in this format, and skips the other columns. An edge
// whose weight is empty weighs 1. A point in a weight is always a decimal point,
// and beside semicolons a comma may stand for it.
//
// A row with more fields than the first is an error, since a name with a separator
// in it would shift the columns. Encodings, limits and the numbering of nodes are
// those of [ReadEdgeList], and an error in the input says "line N".
func (f EdgeListFormat) Read(r io.Reader) (*Adjacency, error) { return f.read(r, stated) }

func (f EdgeListFormat) read(r io.Reader, l limits) (*Adjacency, error) {
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("topology: EdgeListFormat: %w", err)
	}
	text, _, err := l.text(r)
	if err != nil {
		return nil, atLine(1, err)
	}
	t := &table{builder: newBuilder(l), format: f, records: newRecordReader(text, f, l.line)}
	switch err := t.read(); {
	case !isEnd(err):
		return nil, atLine(t.records.line, err)
	case t.edges == 0:
		return nil, atLine(t.records.lines.read, errors.New("the input ends without any edge"))
	case f.Weight != "" && t.weightName == "":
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

// A table turns the records of a stated format into edges.
type table struct {
	*builder
	format  EdgeListFormat
	records *recordReader
	marks   decimalMarks

	header           []string // nil: there is none
	from, to, weight int      // columns, from 0; a weight of -1 is none
	width, firstLine int      // of the header, or the first edge
}

// read adds every edge, and then returns io.EOF.
func (t *table) read() error {
	row, err := t.records.next()
	if err != nil {
		return err
	}
	if err := t.findColumns(row); err != nil {
		return err
	}
	if t.format.Header {
		row, err = t.records.next()
	}
	for ; err == nil; row, err = t.records.next() {
		// Joined files repeat their header. One of two columns could be an edge.
		if len(row) > 2 && slices.Equal(row, t.header) {
			continue
		}
		if err := t.addRow(row); err != nil {
			return err
		}
	}
	return err
}

func (t *table) findColumns(first []string) error {
	if t.format.Header {
		t.header = slices.Clone(first)
	}
	var fromErr, toErr, weightErr error
	t.from, fromErr = t.column(t.format.From, 0)
	t.to, toErr = t.column(t.format.To, 1)
	t.weight, weightErr = t.column(t.format.Weight, -1)
	if err := cmp.Or(fromErr, toErr, weightErr); err != nil {
		return err
	}
	if t.from == t.to || t.weight == t.from || t.weight == t.to {
		return fmt.Errorf("the source is column %d and the target column %d, but they and the weight each need a column of their own", t.from+1, t.to+1)
	}
	for i, written := range t.header {
		plain := title(field{text: []byte(written)})
		if t.format.From == "" && i != 0 && fromTitle.MatchString(plain) || t.format.To == "" && i != 1 && toTitle.MatchString(plain) {
			return fmt.Errorf("column %d is titled %s, so the first two may not be the source and the target; say which columns are", i+1, excerpt(written))
		}
	}
	t.width, t.firstLine = max(len(first), t.from+1, t.to+1, t.weight+1), t.records.line
	return nil
}

// column returns the index of the column that has a title or a number.
func (t *table) column(name string, unnamed int) (int, error) {
	if name == "" {
		return unnamed, nil
	}
	matches := func(title string) bool { return strings.EqualFold(plainSpelling(title), plainSpelling(name)) }
	if i := slices.IndexFunc(t.header, matches); i >= 0 {
		if slices.ContainsFunc(t.header[i+1:], matches) {
			return 0, fmt.Errorf("two columns are titled %s; give the number of one", excerpt(name))
		}
		return i, nil
	}
	if number, err := strconv.Atoi(name); err == nil && number > 0 {
		return number - 1, nil
	}
	if t.header == nil {
		return 0, fmt.Errorf("with no header a column is a number from 1, not %s", excerpt(name))
	}
	return 0, fmt.Errorf("no column is titled %s; the header has %s; if those are not the titles, change the separator or skip the lines above them", excerpt(name), excerpts(t.header))
}

func (t *table) addRow(row []string) (err error) {
	// Between blanks no field can be empty, so a short row may lack any column.
	shifted := t.format.Separator == 0 && len(row) < len(t.header) && max(t.from, t.to) > 1
	if shifted || len(row) > t.width {
		return fmt.Errorf("%d fields, but line %d has %d; quote a field that holds the separator, and skip any title", len(row), t.firstLine, t.width)
	}
	edge := Edge{Weight: 1}
	edge.From, err = t.end(row, t.from, "source")
	if err != nil {
		return err
	}
	edge.To, err = t.end(row, t.to, "target")
	if err != nil {
		return err
	}
	if 0 <= t.weight && t.weight < len(row) && row[t.weight] != "" {
		if t.weightName == "" {
			t.weightName = columnName(t.header, t.weight)
		}
		if text := []byte(row[t.weight]); t.format.Separator == ';' {
			edge.Weight, err = t.marks.parse(text, t.records.line)
		} else {
			edge.Weight, err = parseWeight(text)
		}
		if err != nil {
			return err
		}
	}
	return t.add(edge)
}

// end returns the node that a column names.
func (t *table) end(row []string, column int, role string) (int, error) {
	if column >= len(row) || row[column] == "" {
		return 0, fmt.Errorf("the edge has no %s in column %d; its fields are %s", role, column+1, excerpts(row))
	}
	if node, ok := t.index[row[column]]; ok {
		return int(node), nil
	}
	name := []byte(row[column])
	if !isText(name) {
		return 0, notText(name)
	}
	if t.format.Separator == 0 && name[0] == '"' {
		return 0, fmt.Errorf("%s begins with a quote, but quotes need a separator, such as one space", excerpt(name))
	}
	return t.newSpelling(name)
}
