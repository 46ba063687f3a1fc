package topology

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

var errNoEdge = errors.New("the input ends without any edge")

// A table turns the records of an edge list into edges.
type table struct {
	*builder
	format  EdgeListFormat
	guessed bool // nobody stated the format, so it may have missed a header
	records *recordReader
	marks   decimalMarks

	header                 []string // nil: there is none
	from, to, weight, kind int      // columns, from 0; -1 is none
	last                   int      // the last of those
	width, firstLine       int      // of the header, or the first edge
	weighed                bool     // some row has a cell in the weight's column
}

func newTable(text io.Reader, f EdgeListFormat, l limits) *table {
	return &table{builder: newBuilder(l), format: f, records: newRecordReader(text, f, l.line)}
}

// read adds the edge of every row, and then shows the row to added.
func (t *table) read(added func(row []string) error) error {
	switch err := t.readRows(added); {
	case !isEnd(err):
		return atLine(t.records.line, err)
	case t.edges == 0:
		return atLine(t.records.lines.read, errNoEdge)
	}
	return nil
}

// readRows returns io.EOF after the last row.
func (t *table) readRows(added func(row []string) error) error {
	for first := true; ; first = false {
		row, err := t.records.next()
		if err == nil && first {
			err = t.findColumns(row)
		}
		if err != nil {
			return err
		}
		// Joined files repeat their header. One of two columns could be an edge.
		if slices.Equal(row, t.header) && (first || len(row) > 2) {
			continue
		}
		row = t.withoutRemark(row)
		if err := t.addRow(row); err != nil {
			return err
		}
		if err := added(row); err != nil {
			return err
		}
	}
}

func (t *table) findColumns(first []string) error {
	if t.format.Header {
		t.header = slices.Clone(first)
	}
	var errs [4]error
	t.from, errs[0] = findColumn(t.header, t.format.From)
	t.to, errs[1] = findColumn(t.header, t.format.To)
	t.weight, errs[2] = findColumn(t.header, t.format.Weight)
	t.kind, errs[3] = findColumn(t.header, t.format.Type)
	if t.format.From == "" {
		t.from = 0
	}
	if t.format.To == "" {
		t.to = 1
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if t.from == t.to || t.weight == t.from || t.weight == t.to {
		return fmt.Errorf("the source is column %d and the target column %d, but they and the weight each need a column of their own", t.from+1, t.to+1)
	}
	for i, plain := range titles(t.header) {
		if t.format.From == "" && i != 0 && fromTitle.MatchString(plain) || t.format.To == "" && i != 1 && toTitle.MatchString(plain) {
			return fmt.Errorf("column %d is titled %s, so the first two may not be the source and the target; say which columns are", i+1, excerpt(t.header[i]))
		}
	}
	t.last = max(t.from, t.to, t.weight, t.kind)
	t.width = max(len(t.withoutRemark(slices.Clone(first))), t.last+1)
	t.firstLine = t.records.line
	return nil
}

// findColumn returns the index of the column that has a title or a number, or -1 for "".
func findColumn(header []string, name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	matches := func(title string) bool { return strings.EqualFold(plainSpelling(title), plainSpelling(name)) }
	if i := slices.IndexFunc(header, matches); i >= 0 {
		if slices.ContainsFunc(header[i+1:], matches) {
			return 0, fmt.Errorf("two columns are titled %s; give the number of one", excerpt(name))
		}
		return i, nil
	}
	if number, err := strconv.Atoi(name); err == nil && number > 0 {
		return number - 1, nil
	}
	if header == nil {
		return 0, fmt.Errorf("with no header a column is a number from 1, not %s", excerpt(name))
	}
	return 0, fmt.Errorf("no column is titled %s; the header has %s; if those are not the titles, change the separator or skip the lines above them", excerpt(name), excerpts(header))
}

// withoutRemark cuts off a remark, where that loses no column which is read.
func (t *table) withoutRemark(row []string) []string {
	if !t.records.remarked || !strings.Contains(t.records.marks, "#") {
		return row
	}
	return withoutRemark(row, max(t.last, t.from+1, t.to+1))
}

func (t *table) addRow(row []string) error {
	if err := t.checkWidth(row); err != nil {
		return err
	}
	nodes := len(t.names)
	from, err := t.end(row, t.from, "source", "L")
	if err != nil {
		return err
	}
	to, err := t.end(row, t.to, "target", "R")
	if err != nil {
		return err
	}
	if len(t.names) > nodes && t.isLateHeader(row) {
		return fmt.Errorf("%s and %s look like a header, which must be the first row; skip any title above it, or begin that with #",
			excerpt(row[t.from]), excerpt(row[t.to]))
	}
	weight, err := t.weightOf(row)
	if err != nil {
		return err
	}
	bothWays, err := t.leadsBothWays(row)
	if err != nil {
		return err
	}
	if bothWays {
		err = t.add(Edge{From: to, To: from, Weight: weight})
	}
	return cmp.Or(err, t.add(Edge{From: from, To: to, Weight: weight}))
}

func (t *table) checkWidth(row []string) error {
	// Between blanks no field can be empty, so a short row may lack any column.
	shifted := t.records.byBlanks() && len(row) < len(t.header) && max(t.from, t.to) > 1
	if !shifted && len(row) <= t.width {
		return nil
	}
	if t.header != nil && len(row) == len(t.header)+1 && t.edges == 0 {
		weighted := EdgeListFormat{Separator: t.format.Separator, Comment: t.format.Comment, SkipRows: t.records.line - 1, Directed: t.format.Directed}
		numbered := weighted
		weighted.From, weighted.To, weighted.Weight = strconv.Itoa(t.from+1), strconv.Itoa(t.to+1), strconv.Itoa(len(row))
		numbered.From, numbered.To = strconv.Itoa(t.from+2), strconv.Itoa(t.to+2)
		if t.weight >= 0 {
			weighted.Weight, numbered.Weight = strconv.Itoa(t.weight+1), strconv.Itoa(t.weight+2)
		}
		return unclear("%d fields, but the header on line %d has %d: the first may be R's row names, the last may lack a title, or a field may need quotes",
			len(row), t.firstLine, len(t.header)).or("with row names", numbered).or("with a last column", weighted)
	}
	return fmt.Errorf("%d fields, but line %d has %d; quote a field that holds the separator, and skip any title", len(row), t.firstLine, t.width)
}

// isLateHeader reports whether a row holds titles, where no edge should have such ends.
func (t *table) isLateHeader(row []string) bool {
	if !t.format.Header && !t.guessed || isInteger(row[t.from]) || isWeight(cell(row, t.weight)) {
		return false
	}
	return slices.Equal(row, t.header) || isTitlePair(row[t.from], row[t.to])
}

// end returns the node that a column names.
func (t *table) end(row []string, column int, role, side string) (int, error) {
	name := cell(row, column)
	if name == "" {
		return 0, fmt.Errorf("the edge has no %s in column %d; its fields are %s", role, column+1, excerpts(row))
	}
	if t.format.Bipartite {
		name = side + name
	}
	return t.named(name)
}

func (t *table) weightOf(row []string) (float64, error) {
	text := cell(row, t.weight)
	if text == "" {
		return 1, nil
	}
	t.weighed = true
	found := true
	var weight float64
	var err error
	switch {
	case isDict(text):
		weight, found, err = dictWeight(text)
	case t.format.Separator == ';':
		weight, err = t.marks.parse(text, t.records.line)
	default:
		weight, err = parseWeight(text)
	}
	if err != nil && looksNumeric(text) && strings.Contains(text, ",") {
		err = fmt.Errorf("%w; a decimal comma needs semicolons between the fields, and digits may not be grouped", err)
	}
	if found && t.weightName == "" {
		t.weightName = cmp.Or(cell(t.header, t.weight), strconv.Itoa(t.weight+1))
	}
	return weight, err
}

// leadsBothWays reports whether a row of a directed graph stands for two arcs.
func (t *table) leadsBothWays(row []string) (bool, error) {
	kind := cell(row, t.kind)
	switch {
	case !t.format.Directed || kind == "" || strings.EqualFold(kind, "directed"):
		return false, nil
	case isBothWays(kind):
		return true, nil
	}
	arcs := t.format
	arcs.Type = ""
	links := arcs
	links.Directed = false
	return false, unclear("the type %s is not Directed, Undirected or Mutual, so the edge may lead one way or both", excerpt(kind)).
		or("with every edge one way", arcs).or("with every edge both ways", links)
}

func isBothWays(kind string) bool {
	return strings.EqualFold(kind, "undirected") || strings.EqualFold(kind, "mutual")
}

// cell returns a field of a row, or "" if the row lacks that column.
func cell(row []string, column int) string {
	if column < 0 || column >= len(row) {
		return ""
	}
	return row[column]
}
