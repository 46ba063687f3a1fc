package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An unclearError says that an edge list could mean more than one graph, and which
// format reads it as each.
type unclearError struct {
	doubt    string
	readings []string
}

func unclear(doubt string, args ...any) *unclearError {
	return &unclearError{doubt: fmt.Sprintf(doubt, args...)}
}

// or adds a way to read the file.
func (e *unclearError) or(meaning string, f EdgeListFormat) *unclearError {
	e.readings = append(e.readings, meaning+", use "+f.literal())
	return e
}

func (e *unclearError) Error() string {
	return e.doubt + ". To read it " + strings.Join(e.readings, "; ")
}

// evidence is what the rows of a file say about the format that was guessed from its
// top. It never changes how they are read. It only refuses a guess that they leave open.
type evidence struct {
	table *table
	top   top

	rows, weights, times int // rows, those with a weight, and those whose weight could be a time
	firstHasWeight       bool
	named                int    // nodes whose names have been looked at
	words                bool   // some name is no whole number
	missing              string // the only such name, if it stands for a missing value
	missingLine          int
	pointed              bool   // some name ends in ".0"
	ignored              []bool // by column: whatever it holds does not matter

	markedRow    string // the first comment that would also be a good row
	markedLine   int
	lastComment  int // the line of the last one that has a blank after its mark
	numbers      int // the first column of numbers that nothing explains, or -1
	numbersLine  int
	numbersBelow string // a number in it
}

func newEvidence(t *table, top top) *evidence {
	e := &evidence{table: t, top: top.withoutTitle(), numbers: -1}
	t.records.marks, t.records.onComment = commentMarks, e.noteComment
	t.guessed = true
	if t.format.Header {
		for _, plain := range titles(e.top.rows[0].fields) {
			e.ignored = append(e.ignored, t.format.Weight != "" || labelTitle.MatchString(plain))
		}
		e.ignored[0] = e.ignored[0] || e.top.rows[0].fields[0] == "" // the row numbers of R and pandas
	}
	return e
}

// format returns the guess, as a user would state it for the rows so far.
func (e *evidence) format() EdgeListFormat {
	f := e.table.format
	if e.weights == 0 {
		f.Weight = ""
	}
	return f
}

var sheetErrors = []string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"}

// noteComment looks at a line that begins with a comment mark.
func (e *evidence) noteComment(text string, line int) error {
	e.table.format.Comment = rune(text[0])
	if len(text) == 1 || isPadding(rune(text[1])) {
		e.lastComment = line
		return nil
	}
	row := splitRow(text, e.table.format.Separator)
	if len(row) > 1 && slices.Contains(sheetErrors, row[0]) {
		return fmt.Errorf("the row begins with %s, a spreadsheet's error; mend the cell, or remove the row", excerpt(row[0]))
	}
	aboveHeader := e.table.format.Header && line <= e.table.format.SkipRows
	if e.markedRow == "" && !aboveHeader && e.couldBeEdge(row) {
		e.markedRow, e.markedLine = text, line
	}
	return nil
}

func (e *evidence) couldBeEdge(row []string) bool {
	if len(row) < 2 || strings.Trim(row[0], commentMarks) == "" || isTitlePair(row[0], row[1]) {
		return false
	}
	weight, width := 2, max(len(e.top.rows[0].fields), 3)
	if e.table.format.Header {
		weight, width = e.table.weight, e.table.width
	}
	return len(row) <= width && (cell(row, weight) == "" || isWeight(row[weight]))
}

// noteRow looks at a row that the table has just added.
func (e *evidence) noteRow(row []string) error {
	t := e.table
	e.rows++
	if t.records.remarked {
		t.format.Comment = cmp.Or(t.format.Comment, '#')
	}
	if weight := cell(row, t.weight); weight != "" {
		e.weights++
		if e.times == e.weights-1 && isTime(weight) {
			e.times++
		}
		e.firstHasWeight = e.firstHasWeight || e.rows == 1
	}
	for _, name := range t.names[e.named:] {
		if err := e.checkName(name); err != nil {
			return err
		}
	}
	e.named = len(t.names)
	for column, text := range row {
		if column == t.from || column == t.to || column == t.weight || column == t.kind || text == "" {
			continue
		}
		if err := e.checkOther(column, text); err != nil {
			return err
		}
	}
	return nil
}

// How R, pandas and databases write a value that is missing.
var missingValues = []string{"NA", "N/A", "NaN", "nan", "<NA>", "NULL", "null", "None", `\N`}

// noteWord looks at a new name that is no whole number.
func (e *evidence) noteWord(name string) {
	e.missing = ""
	if !e.words && slices.Contains(missingValues, name) {
		e.missing, e.missingLine = name, e.table.records.line
	}
	e.words = true
}

// checkMissing refuses a name such as NA among nothing but numbers.
func (e *evidence) checkMissing() error {
	if e.missing == "" {
		return nil
	}
	return atLine(e.missingLine, unclear("%s among numbers may be a node, or a missing value whose rows you should remove", excerpt(e.missing)).or("as a node", e.format()))
}

// checkName refuses a new name that is more likely something else.
func (e *evidence) checkName(name string) error {
	t := e.table
	whole := strings.TrimSuffix(name, ".0") // pandas writes a column of floats so
	if isInteger(whole) {
		e.pointed = e.pointed || whole != name
		if e.pointed && t.has(whole) && t.has(whole+".0") {
			return fmt.Errorf("%s and %[1]s.0 may be one node or two; if they are one, write them alike", whole)
		}
		return nil
	}
	if !t.format.Bipartite && !isInteger(plainSpelling(name)) {
		e.noteWord(name)
	}
	switch {
	case slices.Contains(sheetErrors, name):
		return fmt.Errorf("%s stands where a name should, and is a spreadsheet's error; mend the cell, or remove the row", excerpt(name))
	case t.records.quoted:
	case strings.Contains(name, " # "):
		return fmt.Errorf("%s may be a name, or a name and a comment; quote it, or put the comment on a line of its own", excerpt(name))
	case !t.records.byBlanks():
	case strings.ContainsAny(name, ",;"):
		return fmt.Errorf("%s has a comma or semicolon, but line %d is split by spaces; use one separator, or quote the name", excerpt(name), t.firstLine)
	case isDict(name) || isSign(name):
		return fmt.Errorf("%s stands where a name should; remove it, or quote it if it is one", excerpt(name))
	}
	return nil
}

// checkOther looks at a cell of a column that the format skips.
func (e *evidence) checkOther(column int, text string) error {
	t := e.table
	switch {
	case t.format.Directed && isBothWays(text) && t.format.Header:
		typed := e.format()
		typed.Type = columnIn(t.header, column)
		return unclear("%s in column %d may say that the edge has no direction", excerpt(text), column+1).or("so", typed).or("as one arc", e.format())
	case e.top.konect != "" || e.numbers >= 0 || column < len(e.ignored) && e.ignored[column]:
	case isUnixTime(text) && (!t.format.Header || title(cell(t.header, column)) == "time"):
	case isWeight(text) || isAmount(text):
		e.numbers, e.numbersLine, e.numbersBelow = column, t.records.line, text
	}
	return nil
}

// settles returns nil if the whole file can only mean the graph that was read.
func (e *evidence) settles() error {
	return cmp.Or(e.table.marks.finish(), e.checkMissing(), e.checkComment(), e.checkFirstRow(), e.checkWeights())
}

// checkComment refuses a comment that could be a row among rows of names.
func (e *evidence) checkComment() error {
	if e.markedRow == "" || !e.words {
		return nil
	}
	skipped, kept := e.format(), e.format()
	skipped.Comment, kept.Comment = rune(e.markedRow[0]), 0
	kept.SkipRows = min(kept.SkipRows, e.markedLine-1)
	doubt := unclear("%s may be a comment or an edge", excerpt(e.markedRow)).or("as a comment", skipped)
	if e.lastComment > kept.SkipRows { // which kept would take for an edge
		return atLine(e.markedLine, fmt.Errorf("%w. If it is an edge, quote its first name", doubt))
	}
	return atLine(e.markedLine, doubt.or("as an edge", kept))
}

// checkFirstRow refuses a first row that could be a header, a title or counts as
// well as an edge.
func (e *evidence) checkFirstRow() error {
	first, t := e.top.rows[0], e.table
	asEdge := e.format()
	var doubt *unclearError
	switch {
	case t.format.Header:
		if !t.has(t.header[t.from]) || !t.has(t.header[t.to]) || len(t.header) > 2 {
			return nil
		}
		asEdge = EdgeListFormat{Separator: asEdge.Separator, Comment: asEdge.Comment, SkipRows: asEdge.SkipRows, Directed: asEdge.Directed}
		doubt = unclear("%s may be a header or an edge", excerpt(first.text)).or("as a header", e.format())
	case e.top.konect != "" || isDict(cell(first.fields, 2)):
		return nil
	case e.couldBeCounts():
		doubt = unclear("%s may be an edge, or the counts of the nodes and edges below", excerpt(first.text)).or("as counts", e.skippingFirst())
	case !e.words || e.firstEdgeConnects():
		return nil
	default:
		doubt = unclear("%s may be a header or an edge, since neither name comes again", excerpt(first.text)).or("as a header or title", e.skippingFirst())
	}
	return atLine(first.line, doubt.or("as an edge", asEdge))
}

func (e *evidence) skippingFirst() EdgeListFormat {
	f := e.top.skippingFirst()
	f.Comment = e.table.format.Comment
	if !f.Header && e.weights > 1 { // they may all be below the top
		f.Weight = e.table.format.Weight
	}
	return f
}

// firstEdgeConnects reports whether an end of the first edge is an end of a different
// edge, or there is none. An equal edge proves nothing: joined files repeat their header.
func (e *evidence) firstEdgeConnects() bool {
	first, alone := e.table.edge(0), true
	for i := range e.table.edges {
		edge := e.table.edge(i)
		if edge.From == first.From && edge.To == first.To {
			continue
		}
		if min(edge.From, edge.To) <= first.To { // nodes are numbered as they appear
			return true
		}
		alone = false
	}
	return alone
}

// couldBeCounts reports whether the first row could count the nodes and edges below
// it: as "n m", "m n", or a matrix's "n n m".
func (e *evidence) couldBeCounts() bool {
	first, edges := e.top.rows[0].fields, e.rows-1
	n, m := numeral(first[0]), numeral(first[1])
	if n < 1 || m < 1 || edges == 0 {
		return false
	}
	nodes, largest := e.nodesBelow()
	fits := func(n int) bool { return largest <= n || edges > 1 && nodes == n }
	if m == edges && fits(n) || numeral(cell(first, 2)) == edges && fits(max(n, m)) {
		return true
	}
	// The signs below are weaker, and very small files show them by chance.
	differsInShape := e.firstHasWeight && e.weights == 1 || !e.firstHasWeight && e.weights == edges
	return edges > 2 && (n == edges && fits(m) || nodes == n && m > largest || differsInShape && fits(n))
}

// nodesBelow returns how many nodes the edges after the first have, and the largest
// number among their names.
func (e *evidence) nodesBelow() (nodes, largest int) {
	t := e.table
	below := make([]bool, len(t.names))
	for i := 1; i < t.edges; i++ {
		below[t.edge(i).From], below[t.edge(i).To] = true, true
	}
	for node, name := range t.names {
		if below[node] {
			number, _ := strconv.Atoi(name)
			nodes, largest = nodes+1, max(largest, number)
		}
	}
	return nodes, largest
}

// checkWeights refuses numbers that may or may not be the weights.
func (e *evidence) checkWeights() error {
	weighted, plain := e.format(), e.format()
	plain.Weight = ""
	switch t := e.table; {
	case e.numbers >= 0:
		weighted.Weight = columnIn(t.header, e.numbers)
		doubt := unclear("column %s holds numbers such as %s, which may be weights or not", excerpt(weighted.Weight), excerpt(e.numbersBelow))
		return atLine(e.numbersLine, doubt.or("with them", weighted).or("without", e.format()))
	case !t.format.Header && e.top.konect == "" && e.weights > 0 && e.times == e.weights:
		return atLine(t.firstLine, unclear("the third column may hold weights or times").or("as weights", weighted).or("as times", plain))
	}
	return nil
}
