package topology

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// ReadEdgeList reads a graph with one edge on each line, as SNAP, KONECT,
// NetworkX and spreadsheets write it: two names, then perhaps a weight. Nodes are
// numbered in order of first appearance, and a missing weight is 1.
//
// Fields are split by tabs, semicolons, commas or spaces: the first of these
// four that the first row has, outside quotes and a NetworkX dict. The quoting is
// that of CSV. Empty rows, and lines that begin with # or %, are skipped. A header
// such as Source,Target,Weight or from,to says which columns to read. A weight is
// a number, with a decimal comma beside semicolons, or the 'weight' of a NetworkX
// dict. The text is UTF-8, or UTF-16 after a byte-order mark.
//
// This is guesswork: a header that it does not know may be read as an edge. If you
// know the layout, use [EdgeListFormat]. Malformed input gets an error that says
// "line N". So does input with no edge, or past a limit: 50 million edges or nodes,
// 4 GiB in all, and 1 MiB in a row. Below those, time and memory are linear.
func ReadEdgeList(r io.Reader, directed bool) (*Adjacency, error) {
	g, err := readEdgeList(r, directed, stated)
	if err != nil {
		return nil, fmt.Errorf("%w. To state the layout instead of having it guessed, use EdgeListFormat", err)
	}
	return g, nil
}

func readEdgeList(r io.Reader, directed bool, l limits) (*Adjacency, error) {
	text, start, err := l.text(r)
	if err = cmp.Or(err, otherFormat(start)); err != nil {
		return nil, atLine(1, err)
	}

	e := &edgeList{builder: newBuilder(l), rows: newRowScanner(text, l.line), directed: directed, columns: columns{from: 0, to: 1, weight: 2}}
	for err = e.begin(); err == nil; err = e.rows.scan() {
		if err = e.row(e.rows.fields); err != nil {
			break
		}
	}
	switch {
	case !isEnd(err):
		return nil, atLine(e.rows.line, err)
	case e.edges == 0:
		return nil, atLine(e.rows.read, errors.New("the input ends without any edge"))
	case e.numbers && e.firstWord != nil:
		return nil, e.firstWord
	}
	if err := cmp.Or(e.marks.finish(), e.checkMarked(), e.checkRowNumbers(), e.checkCounts(), e.checkUnknownHeader()); err != nil {
		return nil, err
	}
	return e.graph(directed), nil
}

// An edgeList turns rows into edges.
type edgeList struct {
	*builder
	rows      *rowScanner
	directed  bool
	columns   columns
	marks     decimalMarks
	numerals  numerals
	pointed   bool // some name ends in ".0"
	firstLine int  // of the header, or the first edge

	// A column that is the weight by its place alone may turn out to hold words.
	numbers   bool
	firstWord error
}

// begin reads any header, and stops at a row that is still to be added.
func (e *edgeList) begin() error {
	if err := e.rows.scan(); err != nil {
		return err
	}
	e.firstLine = e.rows.line
	row := e.rows.fields
	if c, ok, err := parseHeader(row); err != nil && ok {
		return err
	} else if ok {
		e.columns = c
		return e.rows.scan()
	}
	plain, _ := titles(row)
	if !numberedEnds.MatchString(strings.Join(plain, ",")) {
		return e.checkSeparator(row)
	}
	if err := e.row(row); err != nil {
		return err
	}
	err := e.rows.scan()
	row = e.rows.fields
	if err == nil && len(row) >= 2 && isInteger(row[0].text) && isInteger(row[1].text) {
		e.builder, e.columns.titles = newBuilder(e.limits), plain // that was no edge
	}
	return err
}

// row adds the edge in a row.
func (e *edgeList) row(row []field) error {
	c := &e.columns
	if err := e.checkWidth(row); err != nil || e.isHeaderAgain(row) {
		return err
	}
	nodes := len(e.names)
	from, fromErr := e.end(row[c.from], "L")
	to, toErr := e.end(row[c.to], "R")
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	var weight []byte
	// A column titled Time holds how long an edge takes, unless it holds Unix times.
	if 0 <= c.weight && c.weight < len(row) && (!c.guessed || c.titles[c.weight] != "time" || !isUnixTime(row[c.weight].text)) {
		weight = row[c.weight].text
	}
	if len(e.names) > nodes && !looksNumeric(weight) && !isDict(weight) {
		if err := checkLateHeader(row[c.from], row[c.to]); err != nil {
			return err
		}
	}
	w, err := e.weight(weight)
	if c.guessed && len(weight) > 0 && !isDict(weight) {
		if bytes.ContainsFunc(weight, unicode.IsDigit) {
			e.numbers = true
		} else {
			w, err = 1, nil
			if e.firstWord == nil {
				e.firstWord = atLine(e.rows.line, e.explainWeight(notNumber(weight), weight))
			}
		}
	}
	if e.weightName == "" && (w != 1 || looksNumeric(weight)) {
		e.weightName = columnName(c.written, c.weight)
	}
	if err == nil && e.directed && c.bothWays(row) {
		err = e.add(Edge{From: to, To: from, Weight: w})
	}
	return cmp.Or(err, e.add(Edge{From: from, To: to, Weight: w}))
}

// end returns the node that a field names. KONECT numbers the two sides of a
// bipartite graph from 1 each, so there the side becomes part of the name.
func (e *edgeList) end(f field, side string) (int, error) {
	name := f.text
	if e.rows.konect == "bip" {
		name = append([]byte(side), name...)
	}
	number := numeral(name)
	if e.numerals.has(number) {
		return int(e.numerals[number]) - 1, nil
	}
	if node, ok := e.index[string(name)]; ok {
		e.numerals.remember(number, int(node), len(e.names))
		return int(node), nil
	}
	if err := e.checkName(f); err != nil {
		return 0, err
	}
	node, err := e.newSpelling(name)
	e.numerals.remember(number, node, len(e.names))
	return node, err
}

// newSpelling returns the node for a name that the index lacks.
func (b *builder) newSpelling(name []byte) (int, error) {
	if !slices.ContainsFunc(name, func(c byte) bool { return c >= utf8.RuneSelf || c == '+' }) {
		return b.node(name)
	}
	// The index holds each spelling that was seen, and the plain one.
	plain := plainSpelling(string(name))
	if node, ok := b.index[plain]; ok {
		b.index[string(name)] = node
		return int(node), nil
	}
	node, err := b.node(name)
	b.index[plain] = int32(node)
	return node, err
}

var exponentForm = regexp.MustCompile(`^\d(\.\d+)?[eE]\+(0\d|1[0-5])$`)

// plainSpelling undoes differences between names that no one meant: an accent
// stored apart from its letter, a no-break space, and R's 1e+05 for 100000.
func plainSpelling(name string) string {
	if exponentForm.MatchString(name) {
		number, _ := strconv.ParseFloat(name, 64)
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return norm.NFC.String(strings.ReplaceAll(name, "\u00a0", " "))
}

func (e *edgeList) weight(text []byte) (float64, error) {
	text = trim(text)
	if i := remarkAfter(text); i >= 0 && !isDict(text) {
		text = trim(text[:i])
	}
	switch {
	case len(text) == 0:
		return 1, nil
	case isDict(text):
		return dictWeight(text)
	case e.rows.sep == ';' && looksNumeric(bytes.TrimPrefix(text, []byte("\u2212"))):
		return e.marks.parse(text, e.rows.line)
	}
	w, err := parseWeight(text)
	if err != nil {
		return 0, e.explainWeight(err, text)
	}
	return w, nil
}

// explainWeight adds the likely cure to the error about a weight.
func (e *edgeList) explainWeight(err error, text []byte) error {
	switch c := &e.columns; {
	case looksNumeric(text) && slices.Contains(text, ','):
		err = fmt.Errorf("%w; a decimal comma needs semicolons between the fields, and digits may not be grouped", err)
	case c.titles == nil && e.rows.sep == ' ':
		err = fmt.Errorf("%w; if it is part of a name, put that name in double quotes", err)
	case c.guessed:
		err = fmt.Errorf("%w; if column %d holds no weights, title it Label", err, c.weight+1)
	}
	return err
}
