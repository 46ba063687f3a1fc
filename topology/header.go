package topology

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// columns says where an edge list keeps what.
type columns struct {
	from, to int
	weight   int      // -1: none
	guessed  bool     // the weight's column has a title that does not say so
	titles   []string // nil: the file has no header
	written  []string // the titles as the file has them
	quoted   bool     // as R writes them
}

// Titles are compared as title returns them.
var (
	fromTitle   = regexp.MustCompile(`^(source|from|src|origin)(node|vertex)?(id|name)?$`)
	toTitle     = regexp.MustCompile(`^(target|to|dst|dest|destination)(node|vertex)?(id|name)?$`)
	weightTitle = regexp.MustCompile(`^(edge)?weights?$`)
	// These hold the weight when no column is called that.
	amountTitle = regexp.MustCompile(`^(cost|distance|length|value)$`)
	// These never do. Most are Gephi's.
	remarkTitle = regexp.MustCompile(`^((edge|link|row|start|end|first|last|unix|publication)?(type|kind|id|key|label|name|notes?|comments?|` +
		`description|directed|timeset|timestamp|interval|date|datetime|year|month|day|since|(created|updated)(at|on)?))?$`)
	// These are titles above numbers, as in SNAP's CSV files, and else names.
	numberedEnds = regexp.MustCompile(`^(node|vertex|id|nodeid|numericid)1,(node|vertex|id|nodeid|numericid)2$`)
)

// title returns the letters and digits of a field in lower case, up to any unit
// in brackets: "Edge weight (km)" gives "edgeweight".
func title(f field) string {
	text := string(f.text)
	if i := strings.IndexAny(text, "(["); i > 0 {
		text = text[:i]
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func titles(row []field) (plain, written []string) {
	for _, f := range row {
		plain, written = append(plain, title(f)), append(written, string(f.text))
	}
	return plain, written
}

// parseHeader returns the columns that a first row names, or false if it is an
// edge.
func parseHeader(row []field) (c columns, ok bool, err error) {
	if len(row) == 3 && (isDict(row[2].text) || looksNumeric(row[2].text)) {
		return c, false, nil // such as a flow network's "source target 5"
	}
	c.titles, c.written = titles(row)
	find := func(pattern *regexp.Regexp) int {
		i := slices.IndexFunc(c.titles, pattern.MatchString)
		if j := slices.IndexFunc(c.titles[i+1:], pattern.MatchString); j >= 0 {
			err = fmt.Errorf("the columns %s and %s mean the same; rename or remove one", excerpt(row[i].text), excerpt(row[i+1+j].text))
		}
		return i
	}
	c.from, c.to, c.weight, c.quoted = find(fromTitle), find(toTitle), find(weightTitle), row[0].quoted
	if c.from < 0 || c.to < 0 {
		if len(row) == 2 && c.weight == 1 && max(c.from, c.to) == 0 {
			return c, true, errors.New("the header needs a column for each end of an edge, such as Source and Target")
		}
		if c.weight != 2 || c.from == 1 || c.to == 0 {
			return c, false, nil
		}
		c.from, c.to = 0, 1 // any two titles before Weight
	}
	if c.weight < 0 {
		c.weight = find(amountTitle)
	}
	if third := max(c.from, c.to) + 1; c.weight < 0 && abs(c.from-c.to) == 1 {
		switch {
		case third < len(row) && !remarkTitle.MatchString(c.titles[third]):
			c.weight, c.guessed = third, true
		case len(row) == 2:
			c.weight = 2 // a weight that was left untitled
		}
	}
	return c, true, err
}

// bothWays reports whether a row says that its edge has no direction, as Gephi's do.
func (c *columns) bothWays(row []field) bool {
	i := slices.Index(c.titles, "type")
	return 0 <= i && i < len(row) && slices.Contains([]string{"undirected", "mutual"}, title(row[i]))
}

// looksNumeric reports whether text has only what numbers are written with, and
// a digit among it.
func looksNumeric(text []byte) bool {
	return len(bytes.Trim(text, "0123456789+-.,eE ")) == 0 && bytes.ContainsAny(text, "0123456789") && text[0] != 'e' && text[0] != 'E'
}
