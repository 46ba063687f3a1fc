package topology

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A recordReader splits the rows of an edge list into fields. Rows with quotes go to
// encoding/csv, one line at a time, since that sets no limit on a row's size.
type recordReader struct {
	format    EdgeListFormat
	lines     *lineReader
	marks     string                            // each begins a comment
	onComment func(text string, line int) error // may be nil

	row      []string
	line     int  // where the row begins
	quoted   bool // it has a quoted field
	remarked bool // it has a #

	csv    *csv.Reader
	size   int          // of the row so far
	unread bytes.Buffer // what csv has yet to take of the last line
}

func newRecordReader(text io.Reader, f EdgeListFormat, limit int) *recordReader {
	r := &recordReader{format: f, lines: newLineReader(text, limit)}
	if f.Comment != 0 {
		r.marks = string(f.Comment)
	}
	return r
}

func (r *recordReader) byBlanks() bool { return r.format.Separator == 0 || r.format.Separator == ' ' }

// next returns the trimmed fields of the next row that holds anything, up to the
// last that is not empty, or io.EOF. They are valid until the next call.
func (r *recordReader) next() ([]string, error) {
	for {
		r.line = r.lines.read + 1
		line, err := r.lines.next()
		bare := trim(line)
		first, _ := utf8.DecodeRuneInString(bare)
		r.row = r.row[:0]
		switch {
		case bare == "": // or an error
		case strings.ContainsRune(r.marks, first):
			if r.onComment != nil {
				err = r.onComment(bare, r.line)
			}
		case r.line > r.format.SkipRows:
			err = r.split(line)
		}
		for len(r.row) > 0 && r.row[len(r.row)-1] == "" {
			r.row = r.row[:len(r.row)-1]
		}
		if err != nil || len(r.row) > 0 {
			return r.row, err
		}
	}
}

// split fills r.row. A dict of NetworkX, at the end of the line, is one field.
func (r *recordReader) split(line string) error {
	r.quoted, r.remarked = false, strings.Contains(line, "#")
	for rest := line; rest != ""; {
		field, after := r.cut(rest)
		field = trim(field)
		switch {
		case strings.HasPrefix(field, `"`):
			return r.splitQuoted(line)
		case len(r.row) >= 2 && isDict(field) && (r.byBlanks() || strings.HasSuffix(trim(rest), "}")):
			field, after = trim(rest), ""
		}
		if field != "" || !r.byBlanks() {
			r.row = append(r.row, field)
		}
		rest = after
	}
	return nil
}

// cut cuts text at its first separator.
func (r *recordReader) cut(text string) (field, rest string) {
	var i int
	if r.format.Separator == 0 {
		i = strings.IndexFunc(text, isBlank)
	} else {
		i = strings.IndexRune(text, r.format.Separator)
	}
	if i < 0 {
		return text, ""
	}
	_, size := utf8.DecodeRuneInString(text[i:])
	return text[:i], text[i+size:]
}

func isBlank(c rune) bool { return c != noBreakSpace && unicode.IsSpace(c) }

func (r *recordReader) splitQuoted(line string) error {
	separator := r.format.Separator
	if separator == 0 {
		separator, line = ' ', strings.ReplaceAll(line, "\t", " ")
	}
	if r.csv == nil {
		r.csv = csv.NewReader(r)
		r.csv.Comma, r.csv.FieldsPerRecord, r.csv.ReuseRecord = separator, -1, true
		r.csv.TrimLeadingSpace = separator == ' ' || !isPadding(separator) // else it would eat empty fields
	}
	r.quoted, r.size = true, len(line)
	r.feed(strings.TrimPrefix(line, "\ufeff")) // where files were joined
	fields, err := r.csv.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		err = fmt.Errorf(`%w; with the separator %q, put quotes round a whole field, and write "" for one inside it`, parse.Err, separator)
	}
	r.row = r.row[:0]
	if err != nil {
		return err
	}
	for _, field := range fields {
		r.row = append(r.row, trim(field))
	}
	return nil
}

// feed gives csv a line. It would take blanks after a last quote for an error.
func (r *recordReader) feed(line string) {
	if bare := strings.TrimRightFunc(line, isPadding); strings.HasSuffix(bare, `"`) && strings.Count(line, `"`)%2 == 0 && r.size == len(line) {
		line = bare
	}
	r.unread.WriteString(line)
	r.unread.WriteByte('\n')
}

// Read serves csv, which asks for a further line only while a quote is open.
func (r *recordReader) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 {
		line, err := r.lines.continueQuote(&r.size)
		if err != nil {
			return 0, err
		}
		r.feed(line)
	}
	return r.unread.Read(p)
}

// withoutRemark cuts a row where "# " begins a remark, in the given column or later.
// The blank tells the mark from a #hashtag or a spreadsheet's #N/A.
func withoutRemark(row []string, column int) []string {
	for i := column; i < len(row); i++ {
		before, _, found := strings.Cut(" "+row[i]+" ", " # ")
		if !found || isDict(row[i]) && strings.HasSuffix(row[i], "}") {
			continue
		}
		row[i] = trim(before)
		if row[i] == "" {
			return row[:i]
		}
		return row[:i+1]
	}
	return row
}
