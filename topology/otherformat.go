package topology

import (
	"fmt"
	"regexp"
)

var otherFormats = []struct {
	start *regexp.Regexp
	what  string
}{
	{regexp.MustCompile(`^\s*<(\?xml|!--|!DOCTYPE|(\w+:)?graphml[\s>])`), "XML; read GraphML with ReadGraphML, and name its file *.graphml"},
	{regexp.MustCompile(`(?im)^\s*%+\s*MatrixMarket\b`), "a Matrix Market file; skip its lines up to and including that of sizes"},
	{regexp.MustCompile(`^(%.*\s+)*\s*\*(?i:vertices|network)\s`), "a Pajek file; export the graph as GraphML or an edge list"},
	{regexp.MustCompile(`^\s*((strict\s+)?(di)?graph(\s+\S+)?\s*\{\s|graph\s+\[\s)`), "DOT or GML; export the graph as GraphML or an edge list"},
	{regexp.MustCompile(`^(c\b.*\s+)*p\s+(edge|col|sp|max|min)\s+\d+\s+\d+`), "a DIMACS file; skip its lines above the edges, whose ends are columns 2 and 3"},
	{regexp.MustCompile(`^(\x1f|PK\x03\x04|BZh\d1AY)`), "a compressed file or a workbook; unpack it, or save it as CSV"},
}

// otherFormat recognises the start of a file that was handed over as an edge list by mistake.
func otherFormat(start []byte) error {
	for _, f := range otherFormats {
		if f.start.Match(start) {
			return fmt.Errorf("this is not an edge list, but looks like %s", f.what)
		}
	}
	return nil
}
