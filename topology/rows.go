package topology

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A field is one cell of an edge list, without its quotes or padding.
type field struct {
	text   []byte
	quoted bool
}

// A rowScanner splits an edge list into rows of fields. It follows the quoting
// of CSV, but encoding/csv knows neither runs of blanks, nor NetworkX's dicts,
// nor two comment marks.
type rowScanner struct {
	lines *bufio.Scanner
	limit int
	read  int // lines so far

	sep    byte   // ' ' stands for any run of spaces and tabs; 0 until the first row
	konect string // the kind that a KONECT file declares: sym, asym or bip

	marked      string // the first word of the last comment that has the form of an edge
	markedLine  int
	markedTwice bool // its second word has the mark too

	line   int     // where the current row begins
	fields []field // valid until the next call of scan
	text   []byte  // holds the fields
}

func newRowScanner(r io.Reader, limit int) *rowScanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit+len("\r\n"))
	lines.Split(scanLine)
	return &rowScanner{lines: lines, limit: limit}
}

// scanLine is bufio.ScanLines, but a lone CR ends a line too.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	i := slices.IndexFunc(data, func(c byte) bool { return c == '\n' || c == '\r' })
	if 0 <= i && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (s *rowScanner) nextLine() ([]byte, error) {
	more := s.lines.Scan()
	s.read++
	switch err := s.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong) || len(s.lines.Bytes()) > s.limit:
		return nil, fmt.Errorf("longer than the limit of %d bytes", s.limit)
	case err != nil:
		return nil, err
	case !more:
		s.read--
		return nil, io.EOF
	}
	return s.lines.Bytes(), nil
}

// continueQuote returns the next line of a row that has size bytes so far.
func (s *rowScanner) continueQuote(size *int) ([]byte, error) {
	next, err := s.nextLine()
	*size += 1 + len(next)
	if *size > s.limit {
		return nil, fmt.Errorf("a quote is still open at the limit of %d bytes", s.limit)
	} else if isEnd(err) {
		return nil, errors.New("a quote is never closed")
	}
	return next, err
}

// scan moves to the next row that holds anything, or returns io.EOF.
func (s *rowScanner) scan() error {
	for {
		s.line = s.read + 1
		line, err := s.nextLine()
		s.fields = s.fields[:0]
		switch bare := trim(line); {
		case len(bare) == 0: // or an error
		case bare[0] == '#' || bare[0] == '%':
			err = s.noteComment(bare)
		case s.sep != 0 || s.begin(bare):
			err = s.split(line)
		}
		for len(s.fields) > 0 && len(s.fields[len(s.fields)-1].text) == 0 {
			s.fields = s.fields[:len(s.fields)-1]
		}
		if err != nil || len(s.fields) > 0 {
			return err
		}
	}
}

// begin looks for the separator in a file's first line, and reports whether that
// line is a row.
func (s *rowScanner) begin(line []byte) bool {
	if len(bytes.Trim(line, "\t;, \"")) == 0 {
		return false // a spreadsheet's empty row
	}
	// Excel's way to name the separator. A tab has been trimmed from the line.
	if sep, ok := map[string]byte{"sep=,": ',', "sep=;": ';', "sep=": '\t'}[string(line)]; ok {
		s.sep = sep
		return false
	}
	// If a quoted first name runs past this line, split looks after its end.
	if _, _, closed := unquote(nil, line[1:]); closed || line[0] != '"' {
		s.chooseSeparator(line)
	}
	return true
}

func (s *rowScanner) chooseSeparator(line []byte) {
	var outside []byte
	for i := 0; i < len(line); i++ {
		afterBreak := i == 0 || strings.IndexByte("\t;, ", line[i-1]) >= 0
		if afterBreak && (isDict(line[i:]) || isRemark(line[i:])) {
			break
		}
		if afterBreak && line[i] == '"' {
			_, rest, _ := unquote(nil, line[i+1:])
			i = len(line) - len(rest) - 1
			continue
		}
		outside = append(outside, line[i])
	}
	s.sep = ' '
	for _, sep := range []byte("\t;,") {
		// KONECT's files put tabs and spaces side by side.
		if bytes.IndexByte(outside, sep) >= 0 && (sep != '\t' || s.konect == "") {
			s.sep = sep
			break
		}
	}
}

// split fills s.fields from a line, and from those after it while a quote is open.
func (s *rowScanner) split(line []byte) error {
	s.text = s.text[:0]
	size := len(line)
	for {
		line = s.skipPadding(line)
		if len(s.fields) >= 2 && isRemark(line) {
			return nil
		}
		start, quoted := len(s.text), len(line) > 0 && line[0] == '"'
		if quoted {
			var closed bool
			s.text, line, closed = unquote(s.text, line[1:])
			for !closed {
				next, err := s.continueQuote(&size)
				if err != nil {
					return err
				}
				s.text, line, closed = unquote(append(s.text, '\n'), next)
			}
			if s.sep == 0 {
				s.chooseSeparator(bytes.TrimRightFunc(line, isPadding))
			}
			if rest := s.skipPadding(line); s.sep != ' ' || len(rest) == 0 {
				line = rest
			}
			if s.fieldEnd(line) > 0 {
				return fmt.Errorf(`%s follows a closing quote; a quote inside quotes is written ""`, excerpt(line))
			}
		} else {
			end := s.fieldEnd(line)
			if len(s.fields) >= 2 && isDict(line) {
				end = dictEnd(line)
				end += s.fieldEnd(line[end:])
			}
			s.text, line = append(s.text, trim(line[:end])...), line[end:]
		}
		s.fields = append(s.fields, field{s.text[start:], quoted})
		if len(line) == 0 {
			return nil
		}
		line = line[1:]
	}
}

// fieldEnd returns the index of the first separator in line, or its length.
func (s *rowScanner) fieldEnd(line []byte) int {
	for i, c := range line {
		if c == s.sep || c == '\t' && s.sep == ' ' {
			return i
		}
	}
	return len(line)
}

func (s *rowScanner) skipPadding(line []byte) []byte {
	if len(line) == 0 || isGraphicASCII(line[0]) {
		return line
	}
	return bytes.TrimLeftFunc(line, func(r rune) bool { return isPadding(r) && (r != '\t' || s.sep != '\t') })
}

// unquote appends to dst what stands in line before a closing quote, and
// returns what stands after it.
func unquote(dst, line []byte) (text, rest []byte, closed bool) {
	for {
		before, after, found := bytes.Cut(line, []byte(`"`))
		dst = append(dst, before...)
		if !found || len(after) == 0 || after[0] != '"' {
			return dst, after, found
		}
		dst, line = append(dst, '"'), after[1:]
	}
}

// isRemark reports whether text is a comment that follows an edge. The blank
// after the mark tells it from a #hashtag or a spreadsheet's #N/A.
func isRemark(text []byte) bool {
	return len(text) > 1 && text[0] == '#' && (text[1] == ' ' || text[1] == '\t')
}

// isPadding reports whether r cannot be seen, so that at the edge of a name it
// would split one node into two that look alike.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func isGraphicASCII(c byte) bool { return ' ' < c && c < utf8.RuneSelf }

func trim(text []byte) []byte {
	if len(text) == 0 || isGraphicASCII(text[0]) && isGraphicASCII(text[len(text)-1]) {
		return text
	}
	return bytes.TrimFunc(text, isPadding)
}

var separatorNames = map[byte]string{' ': "spaces", '\t': "tabs", ',': "commas", ';': "semicolons"}
