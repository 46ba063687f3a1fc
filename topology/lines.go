package topology

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A lineReader reads and counts lines of a limited length.
type lineReader struct {
	scanner *bufio.Scanner
	limit   int
	read    int // lines so far
}

func newLineReader(text io.Reader, limit int) *lineReader {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, min(limit, 4096)), limit+len("\r\n"))
	scanner.Split(scanLine)
	return &lineReader{scanner: scanner, limit: limit}
}

// scanLine is bufio.ScanLines, but a lone CR ends a line too.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	i := slices.IndexFunc(data, func(c byte) bool { return c == '\n' || c == '\r' })
	if 0 <= i && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// next returns the next line, or io.EOF.
func (r *lineReader) next() (string, error) {
	more := r.scanner.Scan()
	r.read++
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong) || len(r.scanner.Bytes()) > r.limit:
		return "", fmt.Errorf("longer than the limit of %d bytes", r.limit)
	case err != nil:
		return "", err
	case !more:
		r.read--
		return "", io.EOF
	}
	return r.scanner.Text(), nil
}

// continueQuote returns the next line of a row that has size bytes so far.
func (r *lineReader) continueQuote(size *int) (string, error) {
	next, err := r.next()
	*size += 1 + len(next)
	switch {
	case *size > r.limit:
		return "", fmt.Errorf("a quote is still open at the limit of %d bytes", r.limit)
	case isEnd(err):
		return "", errors.New("a quote is never closed")
	}
	return next, err
}
