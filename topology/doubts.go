package topology

// This file holds the ways in which text can parse as an edge list and yet mean
// another graph than the one that would come out. Each gets an error instead.

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var otherFormats = []struct {
	start *regexp.Regexp
	what  string
}{
	{regexp.MustCompile(`^\s*<(\?xml|!--|!DOCTYPE|(\w+:)?graphml[\s>])`), "XML; read GraphML with ReadGraphML, and name its file *.graphml"},
	{regexp.MustCompile(`^%%MatrixMarket`), "a Matrix Market file; remove its first line and its line of sizes"},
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
	spacedNumbers   = regexp.MustCompile(`^\d+( +[-+.\d]+)+$`)
)

// checkSeparator refuses a first edge that reads as well with spaces for its
// separator, such as "a b 1,5". A header leaves no such doubt.
func (e *edgeList) checkSeparator(row []field) error {
	if len(row) < 2 || row[0].quoted || row[1].quoted {
		return nil
	}
	both := slices.Concat(row[0].text, []byte{e.rows.sep}, row[1].text)
	if spacedWithComma.Match(both) || spacedNumbers.Match(row[0].text) || spacedNumbers.Match(row[1].text) {
		return fmt.Errorf("%s may be split by spaces or by %s; use one separator, and quote a name that has spaces",
			excerpt(both), separatorName(e.rows.sep))
	}
	return nil
}

// checkWidth refuses a row that lacks an end, or has fields that nothing explains.
func (e *edgeList) checkWidth(row []field) error {
	c := e.columns
	switch {
	case len(row) == 1 && !isText(row[0].text):
		return notText(row[0].text)
	case len(row) == 1 && e.rows.line == e.firstLine:
		return fmt.Errorf("an edge needs two names, split by a tab, semicolon, comma or space, but there is only %s; begin a title or comment with #", excerpt(row[0].text))
	case len(row) == 1:
		return fmt.Errorf("an edge needs two names, split by %s as on line %d, but there is only %s",
			separatorName(e.rows.sep), e.firstLine, excerpt(row[0].text))
	case c.from >= len(row) || len(row[c.from].text) == 0:
		return fmt.Errorf("the edge has no source in column %d", c.from+1)
	case c.to >= len(row) || len(row[c.to].text) == 0:
		return fmt.Errorf("the edge has no target in column %d", c.to+1)
	case c.titles != nil:
		// Between spaces no field can be empty, so a short row may lack any column.
		short := e.rows.sep == ' ' && len(row) < len(c.titles) && max(c.from, c.to) > 1
		if short || len(row) > max(len(c.titles), c.weight+1) {
			return fmt.Errorf("%d fields, but the header on line %d has %d; quote a field that has %s in it",
				len(row), e.firstLine, len(c.titles), separatorName(e.rows.sep))
		}
	case len(row) == 4 && (e.rows.konect != "" || isUnixTime(row[3].text)):
		// KONECT and SNAP put the time of an edge after its weight.
	case len(row) > 3:
		return fmt.Errorf("%d fields, but an edge has two names and perhaps a weight; quote a field that has %s in it, "+
			"add a header that says which columns are Source, Target and Weight, or begin a title or comment with #",
			len(row), separatorName(e.rows.sep))
	}
	return nil
}

func isUnixTime(text []byte) bool {
	seconds, _, _ := bytes.Cut(text, []byte("."))
	return (len(seconds) == 9 || len(seconds) == 10) && isInteger(seconds)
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
	switch {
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

var sheetError = regexp.MustCompile(`^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)[\t;,]`)

// checkComment refuses a row that is a comment only because a spreadsheet's
// formula failed in its first cell.
func checkComment(line []byte) error {
	if m := sheetError.Find(line); m != nil {
		return fmt.Errorf("the row begins with %s, a spreadsheet's error; mend the cell, or remove the row", excerpt(m[:len(m)-1]))
	}
	return nil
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
	c := e.columns
	return len(c.titles) > 2 && len(row) == len(c.titles) && !isInteger(row[c.from].text) &&
		title(row[c.from]) == c.titles[c.from] && slices.Equal(titles(row), c.titles)
}

// checkLateHeader refuses a row that would be a header if it came first.
func checkLateHeader(from, to field) error {
	if isInteger(from.text) || !fromTitle.MatchString(title(from)) || !toTitle.MatchString(title(to)) {
		return nil
	}
	return fmt.Errorf("%s and %s look like a header, which must be the first row; begin any title above it with #, or if this is an edge, give it a weight",
		excerpt(from.text), excerpt(to.text))
}

// checkUnknownHeader refuses a first edge between two words that never return,
// if they read as titles, or if the other names, three or more, are all numbers.
func (e *edgeList) checkUnknownHeader() error {
	if e.columns.titles != nil || e.edges < 2 || e.edge(0).To != 1 || isInteger(e.names[0]) || isInteger(e.names[1]) {
		return nil
	}
	others := e.names[2:]
	numbers := len(others) >= 3 && !slices.ContainsFunc(others, func(name string) bool { return !isInteger(name) })
	if !numbers && (e.edge(0).Weight != 1 || !likeTitles(e.names[0], e.names[1], others)) {
		return nil
	}
	for i := 1; i < e.edges; i++ {
		if edge := e.edge(i); min(edge.From, edge.To) < 2 {
			return nil
		}
	}
	return atLine(e.firstLine, headerOrEdge(e.names[0], e.names[1]))
}

var (
	// What the titles of an edge's two ends begin or end with.
	endWords = [][2]string{
		{"from", "to"}, {"source", "target"}, {"source", "destination"}, {"src", "dst"}, {"origin", "destination"},
		{"start", "end"}, {"head", "tail"}, {"tail", "head"}, {"parent", "child"}, {"child", "parent"}, {"sender", "receiver"},
	}
	// These follow a word, as in user1,user2 or Protein A,Protein B.
	endMarks = [][2]string{{"1", "2"}, {"a", "b"}}
)

// likeTitles reports whether two names are the same but for words that tell the
// ends of an edge apart, as in From Airport,To Airport. Marks count only after a
// word that none of the other names begins with: host1,host2 above host3 is an edge.
func likeTitles(first, second string, others []string) bool {
	plain := func(name string) string { return title(field{text: []byte(name)}) }
	a, b := plain(first), plain(second)
	differBy := func(cut func(string, string) (string, bool), words [2]string) (rest string, ok bool) {
		x, inA := cut(a, words[0])
		y, inB := cut(b, words[1])
		return x, inA && inB && x == y
	}
	for _, words := range endWords {
		_, before := differBy(strings.CutPrefix, words)
		if _, after := differBy(strings.CutSuffix, words); before || after {
			return true
		}
	}
	for _, marks := range endMarks {
		if stem, ok := differBy(strings.CutSuffix, marks); ok && len(stem) > 2 && !strings.ContainsAny(stem, "0123456789") {
			return !slices.ContainsFunc(others, func(name string) bool { return strings.HasPrefix(plain(name), stem) })
		}
	}
	return false
}

func headerOrEdge(from, to string) error {
	return fmt.Errorf("%s and %s may be a header or an edge; title the columns Source and Target, in place of this row or above it",
		excerpt(from), excerpt(to))
}
