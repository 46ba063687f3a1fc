package topology

import (
	"regexp"
	"strings"
	"unicode"
)

// The titles that say what a column holds, as title returns them.
var (
	fromTitle   = regexp.MustCompile(`^(source|from|src|origin)(node|vertex)?(id|name)?$`)
	toTitle     = regexp.MustCompile(`^(target|to|dst|dest|destination)(node|vertex)?(id|name)?$`)
	weightTitle = regexp.MustCompile(`^(edge)?weights?$`)
	typeTitle   = regexp.MustCompile(`^type$`)
	// These hold the weight when no column is called that.
	amountTitle = regexp.MustCompile(`^(cost|distance|length|value)$`)
	// These never do. Most are Gephi's.
	labelTitle = regexp.MustCompile(`^(edge|link|row|start|end|first|last|unix|publication)?(type|kind|id|key|label|name|notes?|comments?|` +
		`description|directed|timeset|timestamp|interval|date|datetime|year|month|day|since|(created|updated)(at|on)?)$`)
	// These are titles above numbers, as in SNAP's CSV files, and else names.
	numberedEnds = regexp.MustCompile(`^(node|vertex|id|nodeid|numericid)1,(node|vertex|id|nodeid|numericid)2$`)
)

// title returns the letters and digits of a field in lower case, up to any unit
// in brackets: "Edge weight (km)" gives "edgeweight".
func title(field string) string {
	if i := strings.IndexAny(field, "(["); i > 0 {
		field = field[:i]
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, field)
}

func titles(row []string) []string {
	var plain []string
	for _, field := range row {
		plain = append(plain, title(field))
	}
	return plain
}

// isTitlePair reports whether two fields are the titles of an edge's ends, in either order.
func isTitlePair(first, second string) bool {
	first, second = title(first), title(second)
	return fromTitle.MatchString(first) && toTitle.MatchString(second) || toTitle.MatchString(first) && fromTitle.MatchString(second)
}
