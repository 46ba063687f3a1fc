package topology

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// A recordReader splits the rows of an [EdgeListFormat] into fields. It hands
// encoding/csv one line at a time, since that sets no limit on a row's size.
type recordReader struct {
	format EdgeListFormat
	lines  *rowScanner
	csv    *csv.Reader // nil: blanks split the fields

	line, size int          // where the current row begins, and its bytes so far
	unread     bytes.Buffer // what csv has yet to take of the last line
}

func newRecordReader(text io.Reader, f EdgeListFormat, limit int) *recordReader {
	r := &recordReader{format: f, lines: newRowScanner(text, limit)}
	if f.Separator != 0 {
		r.csv = csv.NewReader(r)
		r.csv.Comma, r.csv.FieldsPerRecord, r.csv.ReuseRecord = f.Separator, -1, true
		r.csv.TrimLeadingSpace = f.Separator == ' ' || !isPadding(f.Separator) // else it would eat empty fields
	}
	return r
}

// next returns the trimmed fields of the next row that holds anything, up to the
// last that is not empty, or io.EOF. They are valid until the next call.
func (r *recordReader) next() ([]string, error) {
	for {
		r.line = r.lines.read + 1
		line, err := r.lines.nextLine()
		if err != nil {
			return nil, err
		}
		first, size := utf8.DecodeRune(trim(line))
		if r.line <= r.format.SkipRows || size == 0 || first == r.format.Comment && first != 0 {
			continue
		}
		row, err := r.split(line)
		if err != nil {
			return nil, err
		}
		filled := 0
		for i := range row {
			row[i] = strings.TrimFunc(row[i], isPadding)
			if row[i] != "" {
				filled = i + 1
			}
		}
		if filled > 0 {
			return row[:filled], nil
		}
	}
}

func (r *recordReader) split(line []byte) ([]string, error) {
	if r.csv == nil {
		return strings.Fields(string(line)), nil
	}
	r.size = len(line)
	r.unread.Write(line)
	r.unread.WriteByte('\n')
	row, err := r.csv.Read()
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf(`%w; with the separator %q, put quotes round a whole field, and write "" for one inside it`, parse.Err, r.csv.Comma)
	}
	return row, err
}

// Read feeds csv, which asks for a further line only while a quote is open.
func (r *recordReader) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 {
		line, err := r.lines.continueQuote(&r.size)
		if err != nil {
			return 0, err
		}
		r.unread.Write(line)
		r.unread.WriteByte('\n')
	}
	return r.unread.Read(p)
}
