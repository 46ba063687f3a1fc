package topology

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	commentMarks = "#%"
	topRows      = 10 // a header is looked for among so many rows
)

// A top is the first rows of an edge list, by which its format is chosen.
type top struct {
	rows     []topRow
	directed bool
	mark     rune   // of its last comment
	konect   string // the kind that a KONECT file declares: sym, asym or bip
}

// A topRow is a row, split as if it were the first of its file.
type topRow struct {
	line      int
	text      string
	separator rune
	fields    []string
}

var (
	konectKind = regexp.MustCompile(`^%\s*(sym|asym|bip)(\s|$)`)
	// A separator means nothing in a quoted field, a dict or a remark.
	sheltered = regexp.MustCompile(`(?s)(^|[\t;, ])(?:"(?:[^"]|"")*"?|\{\s*['"}].*|#\s.*)`)
	// Excel names the separator in a first line. A tab has been trimmed from it.
	excelHints = map[string]rune{"sep=,": ',', "sep=;": ';', "sep=": '\t'}
)

func readTop(text io.Reader, directed bool, l limits) (top, error) {
	t, lines := top{directed: directed}, newLineReader(text, l.line)
	var hinted rune
	for len(t.rows) < topRows {
		line, err := lines.next()
		bare := trim(line)
		switch {
		case err != nil && len(t.rows) > 0:
			return t, nil // reading the edges meets it again, after any earlier fault
		case isEnd(err):
			return t, atLine(lines.read, errNoEdge)
		case err != nil:
			return t, atLine(lines.read, err)
		case strings.Trim(bare, "\t;, \"") == "": // a spreadsheet's empty row
		case strings.Contains(commentMarks, bare[:1]):
			t.mark = rune(bare[0])
			if kind := konectKind.FindStringSubmatch(bare); kind != nil && t.rows == nil {
				t.konect = cmp.Or(t.konect, kind[1])
			}
		case t.rows == nil && excelHints[bare] != 0:
			hinted = excelHints[bare]
		default:
			row := topRow{line: lines.read}
			row.text = withQuotedLines(line, lines)
			row.separator = cmp.Or(hinted, t.separatorOf(row.text))
			row.fields = splitRow(row.text, row.separator)
			t.rows = append(t.rows, row)
		}
	}
	return t, nil
}

// withQuotedLines adds to a line those that its quoted first field runs over.
func withQuotedLines(line string, lines *lineReader) string {
	all, size := []string{line}, len(line)
	open := strings.HasPrefix(trim(line), `"`) && strings.Count(line, `"`)%2 == 1
	for open {
		next, err := lines.continueQuote(&size)
		if err != nil {
			break
		}
		all = append(all, next)
		open = strings.Count(next, `"`)%2 == 0
	}
	return strings.Join(all, "\n")
}

func (t top) separatorOf(row string) rune {
	outside := sheltered.ReplaceAllString(trim(row), "$1")
	for _, separator := range "\t;," {
		// KONECT's files put tabs and spaces side by side.
		if strings.ContainsRune(outside, separator) && (separator != '\t' || t.konect == "") {
			return separator
		}
	}
	if strings.Contains(row, `"`) && !strings.Contains(row, "{") {
		return ' '
	}
	return 0
}

// splitRow returns the fields of one row, or nil if its quotes are malformed.
func splitRow(text string, separator rune) []string {
	row, _ := newRecordReader(strings.NewReader(text), EdgeListFormat{Separator: separator}, len(text)+1).next()
	return row
}

// guess returns the format that the top suggests. The rest of the file may still
// leave it in doubt: see [evidence].
func (t top) guess() (EdgeListFormat, error) {
	t = t.withoutTitle()
	format, err := t.format()
	if err == nil && !format.Header && t.konect == "" {
		err = cmp.Or(t.checkSeparator(format), t.checkFirstEdge(format))
	}
	if err != nil {
		return format, atLine(t.rows[0].line, err)
	}
	return format, nil
}

// below returns the top without its first n rows.
func (t top) below(n int) top {
	t.rows = t.rows[n:]
	return t
}

// withoutTitle leaves out the rows above a header, if each is a single cell.
func (t top) withoutTitle() top {
	for i, header := range t.rows {
		couldBeEdge := func(above topRow) bool { return len(splitRow(above.text, header.separator)) != 1 }
		if t.below(i).hasHeader() && !slices.ContainsFunc(t.rows[:i], couldBeEdge) {
			return t.below(i)
		}
	}
	return t
}

// hasHeader reports whether the first row has known titles for the ends of an edge.
func (t top) hasHeader() bool {
	first := t.rows[0].fields
	if len(first) < 2 || len(first) == 3 && isWeight(first[2]) { // such as a flow network's "source target 5"
		return false
	}
	plain := titles(first)
	if numberedEnds.MatchString(plain[0] + "," + plain[1]) {
		return len(t.rows) > 1 && len(t.rows[1].fields) > 1 && isInteger(t.rows[1].fields[0]) && isInteger(t.rows[1].fields[1])
	}
	from, to := slices.IndexFunc(plain, fromTitle.MatchString), slices.IndexFunc(plain, toTitle.MatchString)
	beforeWeight := slices.IndexFunc(plain, weightTitle.MatchString) == 2 && from != 1 && to != 0
	return from >= 0 && to >= 0 || beforeWeight
}

// format returns the format of a file that begins with this top.
func (t top) format() (EdgeListFormat, error) {
	first := t.rows[0]
	f := EdgeListFormat{Separator: first.separator, Comment: t.mark, SkipRows: first.line - 1, Directed: t.directed, Bipartite: t.konect == "bip"}
	if !t.hasHeader() {
		f.Weight = "3"
		return f, nil
	}

	var err error
	plain := titles(first.fields)
	find := func(pattern *regexp.Regexp) string {
		i := slices.IndexFunc(plain, pattern.MatchString)
		if i < 0 {
			return ""
		}
		if j := slices.IndexFunc(plain[i+1:], pattern.MatchString); j >= 0 {
			err = fmt.Errorf("the columns %s and %s mean the same; rename or remove one", excerpt(first.fields[i]), excerpt(first.fields[i+1+j]))
		}
		return columnIn(first.fields, i)
	}
	f.Header, f.From, f.To, f.Weight = true, find(fromTitle), find(toTitle), find(weightTitle)
	if f.Weight == "" {
		f.Weight = find(amountTitle)
	}
	if t.directed {
		f.Type = find(typeTitle)
	}
	return f, err
}

// columnIn returns how a format names a column: by its title if that is short and
// the only one so, and else by its number.
func columnIn(header []string, column int) string {
	if column < len(header) && header[column] != "" && len(header[column]) <= 40 {
		if found, err := findColumn(header, header[column]); err == nil && found == column {
			return header[column]
		}
	}
	return strconv.Itoa(column + 1)
}
