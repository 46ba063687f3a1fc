package topology

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// ReadEdgeList reads a graph with one edge on each line, as SNAP, KONECT,
// NetworkX and spreadsheets write it: two names, then perhaps a weight. Nodes are
// numbered in order of first appearance, and a missing weight is 1.
//
// It chooses an [EdgeListFormat] by the first rows, and reads the file in that.
// Fields are split by tabs, semicolons, commas or blanks: the first of these four
// that the first row has. Lines that begin with # or % are comments. A header such
// as Source,Target,Weight or from,to says which columns to read.
//
// A file that could mean two graphs is refused, and the error gives the format for
// each. Malformed input gets an error that says "line N". So does input with no edge,
// or past a limit: 50 million edges or nodes, 4 GiB in all, and 1 MiB in a row. Below
// those, time and memory are linear. The text is UTF-8, or UTF-16 after a byte-order mark.
func ReadEdgeList(r io.Reader, directed bool) (*Adjacency, error) {
	g, err := readEdgeList(r, directed, stated)
	if _, isUnclear := errors.AsType[*unclearError](err); err != nil && !isUnclear {
		return nil, fmt.Errorf("%w. To state the layout instead of having it guessed, use EdgeListFormat", err)
	}
	return g, err
}

func readEdgeList(r io.Reader, directed bool, l limits) (*Adjacency, error) {
	text, start, err := l.text(r)
	if err == nil {
		err = otherFormat(start)
	}
	if err != nil {
		return nil, atLine(1, err)
	}

	var seen bytes.Buffer
	top, err := readTop(io.TeeReader(text, &seen), directed, l)
	if err != nil {
		return nil, err
	}
	format, err := top.guess()
	if err != nil {
		return nil, err
	}

	t := newTable(io.MultiReader(&seen, text), format, l)
	e := newEvidence(t, top)
	if err := t.read(e.noteRow); err != nil {
		return nil, err
	}
	if err := e.settles(); err != nil {
		return nil, err
	}
	return t.graph(directed), nil
}
