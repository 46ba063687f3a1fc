package topology

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// limits bound what the readers accept. They are a value so that tests can
// reach each of them with a small input.
type limits struct {
	nodes, edges int
	bytes        int64
	line         int // bytes in one row of an edge list
	token        int // bytes in one XML tag, comment or run of text
	depth        int // XML elements inside one another
}

var stated = limits{
	nodes: 50_000_000,
	edges: 50_000_000,
	bytes: 4 << 30,
	line:  1 << 20,
	token: 16 << 20,
	depth: 1000,
}

// text returns r as UTF-8 text, which fails once it passes the limit on size:
// at once, if r is a file and so knows its size. It also returns the start of
// the text, valid until the first read, by which to tell the wrong kind of file.
func (l limits) text(r io.Reader) (text io.Reader, start []byte, err error) {
	capped := &cappedReader{r: r, left: l.bytes, err: fmt.Errorf("the input is larger than the limit of %d bytes", l.bytes)}
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > l.bytes {
			return nil, nil, capped.err
		}
	}
	buffered := bufio.NewReader(transform.NewReader(capped, unicode.BOMOverride(transform.Nop)))
	start, err = buffered.Peek(512)
	if err != nil && !isEnd(err) {
		return nil, nil, err
	}
	return buffered, start, nil
}

// isEnd reports whether err is the clean end of the input.
func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // A failure that wraps io.EOF has cut the input short.
}

// A cappedReader fails with err after more than left bytes. An io.LimitedReader
// would end quietly, and pass off part of a graph as the whole.
type cappedReader struct {
	r    io.Reader
	left int64
	err  error
}

func (c *cappedReader) Read(p []byte) (int, error) {
	if c.left < 0 {
		return 0, c.err
	}
	n, err := c.r.Read(p)
	c.left -= int64(n)
	if c.left < 0 {
		return n + int(c.left), c.err
	}
	return n, err
}

// A builder collects the nodes and edges that a reader finds.
type builder struct {
	limits limits
	names  []string
	index  map[string]int32
	blocks [][]packedEdge // not one slice, whose growth would copy it and need twice the room
	edges  int

	// numerals holds, by a name that is a small number, its node plus 1. It is only a short
	// cut to the index, which is many times larger, and so falls out of the processor's cache
	// much sooner. Without it, a million edges take about a third more CPU time to read.
	numerals []int32

	weightName string // set once an edge has a weight
}

// A packedEdge is an [Edge] in two thirds of the room.
type packedEdge struct {
	from, to int32
	weight   float64
}

const blockLen = 1 << 12

func newBuilder(l limits) *builder {
	return &builder{limits: l, index: map[string]int32{}}
}

// node returns the number of a name, giving a new name the next one.
func (b *builder) node(name string) (int, error) {
	if node, ok := b.index[name]; ok {
		return int(node), nil
	}
	node := len(b.names)
	if node == b.limits.nodes {
		return 0, fmt.Errorf("more than the limit of %d nodes", b.limits.nodes)
	}
	b.names = append(b.names, strings.Clone(name)) // not the whole line that it is part of
	b.index[b.names[node]] = int32(node)
	return node, nil
}

func (b *builder) add(e Edge) error {
	if b.edges == b.limits.edges {
		return fmt.Errorf("more than the limit of %d edges", b.limits.edges)
	}
	if b.edges%blockLen == 0 {
		b.blocks = append(b.blocks, make([]packedEdge, 0, min(b.edges, blockLen)))
	}
	last := &b.blocks[len(b.blocks)-1]
	*last = append(*last, packedEdge{int32(e.From), int32(e.To), e.Weight})
	b.edges++
	return nil
}

func (b *builder) edge(i int) Edge {
	e := b.blocks[i/blockLen][i%blockLen]
	return Edge{From: int(e.from), To: int(e.to), Weight: e.weight}
}

func (b *builder) graph(directed bool) *Adjacency {
	a := link(len(b.names), b.edges, b.edge, directed)
	a.names, a.index, a.weightName = b.names, b.index, b.weightName
	return a
}

// atLine gives an error the form that all the readers' errors have.
func atLine(line int, err error) error {
	return fmt.Errorf("topology: line %d: %w", max(line, 1), err)
}

// excerpt quotes a user's text for an error, on one line and cut short.
func excerpt(text string) string {
	const most = 40
	runes := 0
	for i := range text {
		runes++
		if runes > most {
			return strconv.Quote(text[:i]) + "..."
		}
	}
	return strconv.Quote(text)
}

// excerpts lists the first few of a user's texts.
func excerpts(texts []string) string {
	const most = 20
	var quoted []string
	for _, text := range texts[:min(len(texts), most)] {
		quoted = append(quoted, excerpt(text))
	}
	if len(texts) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}
