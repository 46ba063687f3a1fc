package topology

// This file refuses a first row that is no plain edge, and offers the ways to read it.

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var tuple = regexp.MustCompile(`\([^)]*,`)

// checkSeparator refuses a first edge that could be split in another way.
func (t top) checkSeparator(f EdgeListFormat) error {
	first := t.rows[0]
	if f.Separator == ',' && tuple.MatchString(sheltered.ReplaceAllString(first.text, "$1")) {
		return fmt.Errorf("%s has a name such as (0, 1), which would be cut at its comma; put tabs between the fields", excerpt(first.text))
	}
	words := splitRow(first.text, 0)
	if len(words) != 3 || !looksNumeric(words[2]) || strings.ContainsAny(words[0]+words[1], ",;") || slices.Equal(words, first.fields) {
		return nil
	}
	whole, byBlanks := f, f
	whole.Weight, byBlanks.Separator = "", 0
	doubt := unclear("%s may be split by blanks or by %q", excerpt(first.text), f.Separator).or("with blanks in its names", whole)
	if strings.Contains(words[2], ",") {
		return fmt.Errorf("%w. A decimal comma needs semicolons between the fields", doubt)
	}
	return doubt.or("split by blanks", byBlanks)
}

// checkFirstEdge refuses a first row that is more or less than two names, a weight and a time.
func (t top) checkFirstEdge(f EdgeListFormat) error {
	first := t.rows[0]
	row := withoutRemark(slices.Clone(first.fields), 2)
	plain := titles(row)
	f.Weight = ""
	switch {
	case slices.ContainsFunc(row, func(field string) bool { return !isText(field) }):
		return notText(first.text)
	case len(row) == 1:
		return t.oneField()
	case len(row) == 2 && weightTitle.MatchString(plain[1]) && (fromTitle.MatchString(plain[0]) || toTitle.MatchString(plain[0])):
		return errors.New("the header needs a column for each end of an edge, such as Source and Target")
	case len(row) > 2 && isWord(row[2]):
		return t.wordAsWeight(row, f)
	case len(row) > 4 || len(row) == 4 && !isUnixTime(row[3]):
		return manyFields(row, f)
	}
	return nil
}

var numberedTitle = regexp.MustCompile(`^\pL[\pL_. ]*\d+$`)

// isWord reports whether a field is no attempt at a number: it has no digit, or is like R's V3.
func isWord(field string) bool {
	return field != "" && !strings.ContainsAny(field, "0123456789{") || numberedTitle.MatchString(field)
}

// oneField refuses a first row that its separator does not split.
func (t top) oneField() error {
	only := t.rows[0].fields[0]
	doubt := unclear("an edge needs two names, split by a tab, semicolon, comma or space, but there is only %s", excerpt(only))
	if split := slices.IndexFunc(t.rows, func(r topRow) bool { return len(r.fields) > 1 }); split > 0 {
		return doubt.or("as a title", t.below(split-1).skippingFirst())
	}
	if strings.Contains(only, "|") {
		return doubt.or("split by bars", t.splitBy('|').plainFormat())
	}
	return errors.New(doubt.doubt)
}

// splitBy returns the top with another separator.
func (t top) splitBy(separator rune) top {
	t.rows = slices.Clone(t.rows)
	for i, row := range t.rows {
		t.rows[i].separator, t.rows[i].fields = separator, splitRow(row.text, separator)
	}
	return t
}

// wordAsWeight refuses a first row whose third field is a word.
func (t top) wordAsWeight(row []string, f EdgeListFormat) error {
	doubt := unclear("%s is no weight, so the row may be a title, an edge with a label, or a name with blanks that needs double quotes", excerpt(row[2]))
	switch {
	case row[0] == "" || len(t.rows) > 1 && len(t.rows[1].fields) == len(row):
		doubt = doubt.or("as a header", t.withHeader(f))
	case len(t.rows) > 1:
		doubt = doubt.or("as a title", t.skippingFirst())
	}
	if row[0] == "" {
		return doubt
	}
	if isSign(row[1]) { // as in a -> b
		f.To = "3"
	}
	return doubt.or("as an edge", f)
}

// manyFields refuses a first row that has more than a weight and a time after its names.
func manyFields(row []string, f EdgeListFormat) error {
	doubt := unclear("%d fields, and no header says which are the names and the weight", len(row))
	for _, column := range []int{3, len(row)} {
		if _, err := parseWeight(strings.Replace(row[column-1], ",", ".", 1)); err == nil {
			weighted := f
			weighted.Weight = strconv.Itoa(column)
			doubt = doubt.or("with weights in column "+weighted.Weight, weighted)
		}
	}
	return doubt.or("without weights", f)
}

// withHeader returns the format in which the first row holds unknown titles. It names
// the columns that it takes, so that a wrong choice is plain to see.
func (t top) withHeader(f EdgeListFormat) EdgeListFormat {
	header, from := t.rows[0].fields, 0
	if header[0] == "" { // the row numbers of R and pandas
		from = 1
	}
	f.Header, f.From, f.To = true, columnIn(header, from), columnIn(header, from+1)
	for column := from + 2; column < len(header); column++ {
		if t.below(1).hasWeights(column) && !labelTitle.MatchString(title(header[column])) {
			f.Weight = columnIn(header, column)
			break
		}
	}
	return f
}

// skippingFirst returns the format in which the first row is no edge.
func (t top) skippingFirst() EdgeListFormat {
	if len(t.rows) == 1 {
		return EdgeListFormat{Separator: t.rows[0].separator, Comment: t.mark, SkipRows: t.rows[0].line, Directed: t.directed}
	}
	return t.below(1).withoutTitle().plainFormat()
}

// plainFormat returns the format as a user would state it: with weights only if there are some.
func (t top) plainFormat() EdgeListFormat {
	f, _ := t.format()
	if !f.Header && !t.hasWeights(2) {
		f.Weight = ""
	}
	return f
}

// hasWeights reports whether some row has a weight in a column.
func (t top) hasWeights(column int) bool {
	return slices.ContainsFunc(t.rows, func(r topRow) bool { return isWeight(cell(r.fields, column)) })
}
