package topology

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/iotest"
)

// endless gives start, and then unit for ever, with any N in it counting up.
type endless struct {
	start, unit string
	n           int
}

func (e *endless) Read(p []byte) (int, error) {
	for len(e.start) < 256 {
		e.n++
		e.start += strings.ReplaceAll(e.unit, "N", fmt.Sprint(e.n))
	}
	n := copy(p, e.start)
	e.start = e.start[n:]
	return n, nil
}

var small = limits{nodes: 10, edges: 20, bytes: 1 << 15, line: 100, token: 100, depth: 10}

func readSmall(r io.Reader, xml bool) (*Adjacency, error) {
	if xml {
		return GraphMLFormat{}.read(r, small)
	}
	return readEdgeList(r, false, small)
}

func TestEndlessInputMeetsALimit(t *testing.T) {
	const graph = "<graphml><graph>"
	for _, c := range []struct{ start, unit, want string }{
		{"", "a b\n", "line 21: more than the limit of 20 edges"},
		{"", "0 N\n", "line 10: more than the limit of 10 nodes"},
		{"a b\n", "x", "line 2: longer than the limit of 100 bytes"},
		{"a b\n\"", "\n", "line 2: a quote is still open at the limit of 100 bytes"},
		{"", "# comment\n", "larger than the limit of 32768 bytes"},
		{graph, "<edge source='a' target='b'/>\n", "line 21: more than the limit of 20 edges"},
		{graph, "<node id='N'/>\n", "line 11: more than the limit of 10 nodes"},
		{graph + "<node id='", "x", "longer than the limit of 100 bytes"},
		{graph + "<desc>", "x", "longer than the limit of 100 bytes"},
		{graph + "<edge source='a' target='b'><data key='weight'>", "1<!---->", "longer than the limit of 100 bytes"},
		{graph, "<node id='N'><graph>", "deeper than the limit of 10"},
		{graph + "<data>", "<a>", "deeper than the limit of 10"},
		{graph, "<!-- comment -->", "larger than the limit of 32768 bytes"},
	} {
		xml := strings.HasPrefix(c.start, graph)
		_, err := readSmall(&endless{start: c.start, unit: c.unit}, xml)
		errs := []error{err}
		if !xml {
			_, err = EdgeListFormat{Separator: ' ', Comment: '#'}.read(&endless{start: c.start, unit: c.unit}, small)
			errs = append(errs, err)
		}
		for _, err := range errs {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q, then %q: got %v, want %q", c.start, c.unit, err, c.want)
			}
		}
	}
}

func TestInputAtEveryLimitIsRead(t *testing.T) {
	text := strings.Repeat("0 1\n2 3\n4 5\n6 7\n8 9\n", 4) + strings.Repeat("#", small.line) + "\r\n"
	text += strings.Repeat("\n", int(small.bytes)-len(text))
	if a, err := readSmall(strings.NewReader(text), false); err != nil || a.Len() != small.nodes || len(a.ends) != 2*small.edges {
		t.Errorf("got %v, %v", a, err)
	}
}

// hugeFile knows its size, and panics if it is read.
type hugeFile struct{ fs.File }

type hugeInfo struct{ fs.FileInfo }

func (hugeFile) Stat() (fs.FileInfo, error) { return hugeInfo{}, nil }
func (hugeInfo) Size() int64                { return stated.bytes + 1 }

func TestHugeFileIsRefusedUnread(t *testing.T) {
	_, listErr := ReadEdgeList(hugeFile{}, false)
	_, xmlErr := ReadGraphML(hugeFile{})
	_, statedErr := EdgeListFormat{}.Read(hugeFile{})
	for _, err := range []error{listErr, xmlErr, statedErr} {
		if err == nil || !strings.Contains(err.Error(), "limit of 4294967296 bytes") {
			t.Errorf("got %v", err)
		}
	}
}

func TestFailedReadIsNoEnd(t *testing.T) {
	broken := fmt.Errorf("connection lost: %w", io.EOF)
	const document = "<graphml><graph><node id='a'/></graph></graphml>"
	for _, text := range []string{"a b\n", "a b" + strings.Repeat("\n", 9000), document, document + strings.Repeat("<!---->", 2000)} {
		r := io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken))
		if _, err := readSmall(r, text[0] == '<'); !errors.Is(err, broken) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

func TestGuidedRouteGivesUpAtItsLimit(t *testing.T) {
	c, err := NewCube(10, 9, OneWay)
	if err != nil {
		t.Fatal(err)
	}
	wall := func(u int, p Port) bool { return p == 0 && u%10 == 2 }
	if _, err := guidedRoute(c, c.Grid, 0, 5, wall, 1000); !errors.Is(err, errSearchLimit) {
		t.Errorf("got %v", err)
	}
}
