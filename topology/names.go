package topology

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const noBreakSpace = '\u00a0'

// named returns the node that a name in an edge list stands for, which may be new.
func (b *builder) named(name string) (int, error) {
	number := numeral(name)
	if 0 <= number && number < len(b.numerals) && b.numerals[number] != 0 {
		return int(b.numerals[number]) - 1, nil
	}
	node, err := b.spelled(name)
	if err == nil && number >= 0 && number/8 <= len(b.names) { // so that memory follows the graph, and not its largest name
		if number >= len(b.numerals) {
			b.numerals = append(b.numerals, make([]int32, number+1)...)
		}
		b.numerals[number] = int32(node) + 1
	}
	return node, err
}

// spelled looks a name up in the index, which holds each spelling that was seen, and the plain one.
func (b *builder) spelled(name string) (int, error) {
	if node, ok := b.index[name]; ok {
		return int(node), nil
	}
	if !isText(name) {
		return 0, notText(name)
	}
	plain := plainSpelling(name)
	if node, ok := b.index[plain]; ok {
		b.index[strings.Clone(name)] = node
		return int(node), nil
	}
	node, err := b.node(name)
	if plain != name {
		b.index[plain] = int32(node)
	}
	return node, err
}

func (b *builder) has(name string) bool {
	_, ok := b.index[name]
	return ok
}

var exponentForm = regexp.MustCompile(`^\d(\.\d+)?[eE]\+(0\d|1[0-5])$`)

// plainSpelling undoes differences between names that no one meant: an accent
// stored apart from its letter, a no-break space, and R's 1e+05 for 100000.
func plainSpelling(name string) string {
	if strings.Contains(name, "+") && exponentForm.MatchString(name) {
		number, _ := strconv.ParseFloat(name, 64)
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return norm.NFC.String(strings.ReplaceAll(name, string(noBreakSpace), " "))
}

// numeral returns the small number whose one spelling is name, or -1: "07" is not "7".
func numeral(name string) int {
	if len(name) > 9 || !isInteger(name) || name[0] == '0' && len(name) > 1 {
		return -1
	}
	number, _ := strconv.Atoi(name)
	return number
}

func isInteger(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

// isSign reports whether text has nothing that names are made of, as -> and | have not.
func isSign(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.So) })
}

func isText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

func notText(text string) error {
	if utf8.ValidString(text) {
		return fmt.Errorf("%s has a control character; save the file as plain UTF-8 text", excerpt(text))
	}
	return fmt.Errorf("%s is not UTF-8 text; save the file as UTF-8", excerpt(text))
}

// isPadding reports whether r cannot be seen, so that at the edge of a name it
// would split one node into two that look alike.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func trim(text string) string {
	isVisible := func(c byte) bool { return ' ' < c && c < utf8.RuneSelf }
	if text == "" || isVisible(text[0]) && isVisible(text[len(text)-1]) {
		return text
	}
	return strings.TrimFunc(text, isPadding)
}
