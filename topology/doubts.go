package topology

// This file holds the known ways in which text can parse as an edge list and yet mean
// another graph than the one that would come out. Each gets an error instead.

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var otherFormats = []struct {
	start *regexp.Regexp
	what  string
}{
	{regexp.MustCompile(`^\s*<(\?xml|!--|!DOCTYPE|(\w+:)?graphml[\s>])`), "XML; read GraphML with ReadGraphML, and name its file *.graphml"},
	{regexp.MustCompile(`(?im)^\s*%+\s*MatrixMarket\b`), "a Matrix Market file; skip its lines up to and including that of sizes"},
	{regexp.MustCompile(`^(%.*\s+)*\s*\*(?i:vertices|network)\s`), "a Pajek file; export the graph as GraphML or an edge list"},
	{regexp.MustCompile(`^\s*((strict\s+)?(di)?graph(\s+\S+)?\s*\{\s|graph\s+\[\s)`), "DOT or GML; export the graph as GraphML or an edge list"},
	{regexp.MustCompile(`^(\x1f|PK\x03\x04|BZh\d1AY)`), "a compressed file or a workbook; unpack it, or save it as CSV"},
}

// otherFormat recognises the start of a file that was handed over by mistake.
func otherFormat(start []byte) error {
	for _, f := range otherFormats {
		if f.start.Match(start) {
			return fmt.Errorf("this is not an edge list, but looks like %s", f.what)
		}
	}
	return nil
}

var (
	spacedWithComma = regexp.MustCompile(`^\S+ +\S+ +[-+]?\d+,\d+$`)
	openTuple       = regexp.MustCompile(`(^| )\([^)]*$`)
	spacedNumbers   = regexp.MustCompile(`^\d+( +[-+.\d]+)+$`)
)

// checkSeparator refuses a first edge that reads as well with spaces for its
// separator, such as "a b 1,5". A header leaves no such doubt.
func (e *edgeList) checkSeparator(row []field) error {
	if len(row) < 2 || row[0].quoted || row[1].quoted {
		return nil
	}
	for _, f := range row[:2] {
		if e.rows.sep == ',' && openTuple.Match(f.text) {
			return fmt.Errorf("%s looks like part of a name such as (0, 1), cut at its comma; put tabs between the fields", excerpt(f.text))
		}
	}
	both := slices.Concat(row[0].text, []byte{e.rows.sep}, row[1].text)
	if spacedWithComma.Match(both) || spacedNumbers.Match(row[0].text) || spacedNumbers.Match(row[1].text) {
		return fmt.Errorf("%s may be split by spaces or by %s; use one separator, and quote a name that has spaces",
			excerpt(both), separatorNames[e.rows.sep])
	}
	return nil
}

// checkWidth refuses a row that lacks an end, or has fields that nothing explains.
func (e *edgeList) checkWidth(row []field) error {
	switch c := &e.columns; {
	case len(row) == 1 && !isText(row[0].text):
		return notText(row[0].text)
	case len(row) == 1 && e.rows.line == e.firstLine:
		return fmt.Errorf("an edge needs two names, split by a tab, semicolon, comma or space, but there is only %s; begin a title or comment with #", excerpt(row[0].text))
	case len(row) == 1:
		return fmt.Errorf("an edge needs two names, split by %s as on line %d, but there is only %s", separatorNames[e.rows.sep], e.firstLine, excerpt(row[0].text))
	case c.from >= len(row) || len(row[c.from].text) == 0:
		return fmt.Errorf("the edge has no source in column %d", c.from+1)
	case c.to >= len(row) || len(row[c.to].text) == 0:
		return fmt.Errorf("the edge has no target in column %d", c.to+1)
	case c.quoted && len(row) == len(c.titles)+1 && row[0].quoted && (isInteger(row[0].text) || !row[1].quoted || e.rows.sep == ' '):
		return fmt.Errorf("%d fields, but the header on line %d has %d: %s", len(row), e.firstLine, len(c.titles), rowNames)
	case c.titles != nil:
		// Between spaces no field can be empty, so a short row may lack any column.
		short := e.rows.sep == ' ' && len(row) < len(c.titles) && max(c.from, c.to) > 1
		if short || len(row) > max(len(c.titles), c.weight+1) {
			return fmt.Errorf("%d fields, but the header on line %d has %d; quote a field that has %s in it",
				len(row), e.firstLine, len(c.titles), separatorNames[e.rows.sep])
		}
	case len(row) == 4 && (e.rows.konect != "" || isUnixTime(row[3].text)):
		// KONECT and SNAP put the time of an edge after its weight.
	case len(row) > 3:
		return fmt.Errorf("%d fields, but an edge has two names and perhaps a weight; quote a field that has %s in it, "+
			"add a header that says which columns are Source, Target and Weight, or begin a title or comment with #",
			len(row), separatorNames[e.rows.sep])
	}
	return nil
}

const rowNames = "the first column may be R's row names; write the table with row.names=FALSE, or title every column"

// checkRowNumbers refuses a header of two titles above rows of three fields that
// begin 1, 2, 3 and so on, unless they spell the path 1-2, 2-3, 3-4.
func (e *edgeList) checkRowNumbers() error {
	path := true
	for i := range e.edges {
		if len(e.columns.titles) != 2 || e.weightName != "3" || numeral([]byte(e.names[e.edge(i).From])) != i+1 {
			return nil
		}
		path = path && numeral([]byte(e.names[e.edge(i).To])) == i+2
	}
	if path || e.edges < 2 {
		return nil
	}
	return atLine(e.firstLine, errors.New("the header is a title short, and "+rowNames))
}

// isUnixTime reports whether text has the digits of a date in seconds or milliseconds.
func isUnixTime(text []byte) bool {
	whole, _, _ := bytes.Cut(text, []byte("."))
	return slices.Contains([]int{9, 10, 13}, len(whole)) && isInteger(whole)
}

func isInteger[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return len(text) > 0
}

var notNames = []string{"-", "--", "->", "-->", "<-", "<->", "=>", "→", "|", ":", "=", "//"}

// checkName refuses a new name that is more likely something else.
func (e *edgeList) checkName(f field) error {
	whole, pointed := bytes.CutSuffix(f.text, []byte(".0")) // pandas writes a column of floats so
	known := func(suffix string) bool { _, ok := e.index[string(whole)+suffix]; return ok }
	e.pointed = e.pointed || pointed
	switch {
	case e.pointed && isInteger(whole) && (known("") || known(".0")):
		return fmt.Errorf("%s and %[1]s.0 may be one node or two; if they are one, write them alike", whole)
	case isInteger(f.text):
	case !isText(f.text):
		return notText(f.text)
	case f.quoted:
	case remarkAfter(f.text) >= 0:
		return fmt.Errorf("%s may be a name, or a name and a comment; quote it, or put the comment on a line of its own", excerpt(f.text))
	case e.rows.sep != ' ':
	case bytes.ContainsAny(f.text, ",;"):
		return fmt.Errorf("%s has a comma or semicolon, but line %d is split by spaces; use one separator, quote the name, or begin a title with #", excerpt(f.text), e.firstLine)
	case slices.Contains(notNames, string(f.text)) || string(f.text) == "#" || isDict(f.text):
		return fmt.Errorf("%s stands where a name should; remove it, or quote it if it is one", excerpt(f.text))
	}
	return nil
}

var (
	konectKind = regexp.MustCompile(`^%\s*(sym|asym|bip)(\s|$)`)
	sheetError = regexp.MustCompile(`^(#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!))[\t;,]`)
	markedEdge = regexp.MustCompile(`^([#%][^\s#%;,]+)[\t;, ]+(#\pL)?`)
)

// noteComment looks in a comment for KONECT's first line, as in "% sym unweighted",
// and for signs that it is a row whose first name begins with # or %.
func (s *rowScanner) noteComment(line []byte) error {
	if m := konectKind.FindSubmatch(line); m != nil && s.sep == 0 && s.konect == "" {
		s.konect = string(m[1])
	} else if m := sheetError.FindSubmatch(line); m != nil {
		return fmt.Errorf("the row begins with %s, a spreadsheet's error; mend the cell, or remove the row", excerpt(m[1]))
	} else if m := markedEdge.FindSubmatch(line); m != nil && !s.markedTwice {
		s.marked, s.markedLine, s.markedTwice = string(m[1]), s.line, len(m[2]) > 0 && s.sep != 0
	}
	return nil
}

// checkMarked refuses such a comment if it begins with a node's name, or if it
// stands among the rows and its second word, or some name, has its mark.
func (e *edgeList) checkMarked() error {
	word, line := e.rows.marked, e.rows.markedLine
	if !e.rows.markedTwice && !slices.ContainsFunc(e.names, func(name string) bool { return name == word || line > e.firstLine && name[0] == word[0] }) {
		return nil
	}
	return atLine(line, fmt.Errorf("%s may begin a comment or an edge; quote it if it is a name, or else put a space after its mark", excerpt(word)))
}

// remarkAfter returns where " # " begins in text, or -1.
func remarkAfter(text []byte) int { return bytes.Index(text, []byte(" # ")) }

func isText(text []byte) bool {
	return utf8.Valid(text) && !bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

func notText(text []byte) error {
	if utf8.Valid(text) {
		return fmt.Errorf("%s has a control character; save the file as plain UTF-8 text", excerpt(text))
	}
	return fmt.Errorf("%s is not UTF-8 text; save the file as UTF-8", excerpt(text))
}

// isHeaderAgain reports whether row repeats the header, as where files were
// joined. One of two columns cannot be told from an edge, and does not count.
func (e *edgeList) isHeaderAgain(row []field) bool {
	c := &e.columns
	return len(c.titles) > 2 && !isInteger(row[c.from].text) && slices.EqualFunc(row, c.titles, func(f field, t string) bool { return title(f) == t })
}

// checkLateHeader refuses a row that would be a header if it came first.
func checkLateHeader(from, to field) error {
	if isInteger(from.text) || !fromTitle.MatchString(title(from)) || !toTitle.MatchString(title(to)) {
		return nil
	}
	return fmt.Errorf("%s and %s look like a header, which must be the first row; begin any title above it with #, or if this is an edge, give it a weight",
		excerpt(from.text), excerpt(to.text))
}

// returns reports whether a node is an end of any edge but the first.
func (e *edgeList) returns(node int) bool {
	for i := 1; i < e.edges; i++ {
		if edge := e.edge(i); edge.From == node || edge.To == node {
			return true
		}
	}
	return false
}

// checkCounts refuses a first row "n m" or "n n m" above just m edges, whose nodes
// are numbers up to n. In the short form m must exceed n, so that it is no node.
func (e *edgeList) checkCounts() error {
	first, n, m := e.edge(0), numeral([]byte(e.names[0])), e.edges-1
	counts := first.To == 0 && first.Weight == float64(m) || first.To == 1 && first.Weight == 1 && m > n && e.names[1] == strconv.Itoa(m) && !e.returns(1)
	beyond := func(name string) bool { return !isInteger(name) || len(name) > 9 || numeral([]byte(name)) > n }
	if !counts || e.columns.titles != nil || min(n, m) < 2 || slices.ContainsFunc(e.names[first.To+1:], beyond) {
		return nil
	}
	return atLine(e.firstLine, fmt.Errorf("this may be an edge, or a count of %d nodes and %d edges; put # before a count", n, m))
}

// checkUnknownHeader refuses a first edge between two words that never return,
// if they read as titles, or if the other names, three or more, are all numbers.
func (e *edgeList) checkUnknownHeader() error {
	if e.columns.titles != nil || e.edges < 2 || e.edge(0).To != 1 || isInteger(e.names[0]) || isInteger(e.names[1]) {
		return nil
	}
	others := e.names[2:]
	numbers := len(others) >= 3 && !slices.ContainsFunc(others, func(name string) bool { return !isInteger(name) })
	if !numbers && (e.edge(0).Weight != 1 || !likeTitles(e.names[0], e.names[1], others)) || e.returns(0) || e.returns(1) {
		return nil
	}
	return atLine(e.firstLine, fmt.Errorf("%s and %s may be a header or an edge; title the columns Source and Target, in place of this row or above it",
		excerpt(e.names[0]), excerpt(e.names[1])))
}

var (
	// What the titles of an edge's two ends begin or end with.
	endWords = [][2]string{
		{"from", "to"}, {"source", "target"}, {"source", "destination"}, {"src", "dst"}, {"origin", "destination"},
		{"start", "end"}, {"head", "tail"}, {"tail", "head"}, {"parent", "child"}, {"child", "parent"}, {"sender", "receiver"},
		{"citing", "cited"}, {"er", "ee"}, // as in Caller,Callee
	}
	markedEnds = regexp.MustCompile(`^(id|\D{3,})([1a]) (id|\D{3,})([2b])$`) // user1,user2 or Protein A,Protein B
)

// likeTitles reports whether two names are the same but for words that tell the
// ends of an edge apart, as in From Airport,To Airport. A last 1 and 2, or A and B,
// count only after a word that no other name begins with: host1,host2 above host3
// is an edge.
func likeTitles(first, second string, others []string) bool {
	plain := func(name string) string { return title(field{text: []byte(name)}) }
	both := plain(first) + " " + plain(second)
	if m := markedEnds.FindStringSubmatch(both); m != nil && m[1] == m[3] && (m[2]+m[4] == "12" || m[2]+m[4] == "ab") {
		return !slices.ContainsFunc(others, func(name string) bool { return strings.HasPrefix(plain(name), m[1]) })
	}
	return slices.ContainsFunc(endWords, func(w [2]string) bool {
		after, before := strings.TrimPrefix(plain(first), w[0]), strings.TrimSuffix(plain(first), w[0])
		return both == w[0]+after+" "+w[1]+after || both == before+w[0]+" "+before+w[1]
	})
}
