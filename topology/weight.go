package topology

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// parseWeight reads a finite decimal number. ParseFloat alone would also take
// NaN, Inf, hexadecimal and underscores.
func parseWeight(text []byte) (float64, error) {
	if digits, ok := bytes.CutPrefix(text, []byte("\u2212")); ok { // the typographic minus
		text = append([]byte("-"), digits...)
	}
	if !slices.ContainsFunc(text, func(c byte) bool { return (c < '0' || c > '9') && strings.IndexByte("+-.eE", c) < 0 }) {
		if w, err := strconv.ParseFloat(string(text), 64); err == nil {
			return w, nil
		} else if errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("the weight %s is too large", excerpt(text))
		}
	}
	return 0, notNumber(text)
}

func notNumber(text []byte) error {
	return fmt.Errorf("the weight %s is not a plain decimal number", excerpt(text))
}

// decimalMarks reads the weights of a file with semicolons. Its writer's
// decimal mark is most likely the comma, and then 1.234 is over a thousand; so a
// point is believed only if the file has no decimal comma, and has some point
// that cannot be grouping digits.
type decimalMarks struct {
	comma, point int    // the first line with each
	doubtful     string // the first weight with a point, while all are like 1.234
}

var groupedDigits = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$`)

func (d *decimalMarks) parse(text []byte, line int) (float64, error) {
	number := text
	switch {
	case bytes.IndexByte(text, ',') >= 0:
		number, d.comma = bytes.Replace(text, []byte(","), []byte("."), 1), cmp.Or(d.comma, line)
	case bytes.IndexByte(text, '.') >= 0:
		if d.point == 0 {
			d.point, d.doubtful = line, string(text)
		}
		if d.doubtful != "" && !groupedDigits.Match(text) {
			d.doubtful = ""
		}
	default:
		return parseWeight(text)
	}
	w, err := parseWeight(number)
	if err != nil {
		return 0, notNumber(text)
	}
	if d.comma != 0 && d.point != 0 {
		return 0, fmt.Errorf("the weights have a comma on line %d and a point on line %d; use one decimal mark, and do not group digits", d.comma, d.point)
	}
	return w, nil
}

// finish reports a doubt that the rest of the file did not settle.
func (d *decimalMarks) finish() error {
	if d.doubtful == "" {
		return nil
	}
	return atLine(d.point, fmt.Errorf("the weight %q is ambiguous beside semicolons; write a decimal comma, or drop the point if it groups thousands", d.doubtful))
}

// isDict reports whether text begins like the Python dict that NetworkX writes
// after an edge.
func isDict(text []byte) bool {
	if len(text) == 0 || text[0] != '{' {
		return false
	}
	text = bytes.TrimLeft(text[1:], " ")
	return len(text) > 0 && (text[0] == '\'' || text[0] == '"' || text[0] == '}')
}

// dictWeight returns the value of a dict's key 'weight', or 1 if it has none.
func dictWeight(dict []byte) (float64, error) {
	malformed := func() error { return fmt.Errorf("%s is not a whole dict, such as {'weight': 4}", excerpt(dict)) }
	weight, found := 1.0, false
	for rest := trim(dict[1:]); string(rest) != "}"; {
		key, colon, after := cutPython(rest)
		value, mark, after := cutPython(after)
		if colon != ':' || len(value) == 0 || mark != ',' && (mark != '}' || len(after) > 0) {
			return 0, malformed()
		}
		if bytes.EqualFold(bytes.Trim(key, `'"`), []byte("weight")) {
			if found {
				return 0, fmt.Errorf("%s has two weights", excerpt(dict))
			}
			// NumPy prints its numbers as np.float64(0.5).
			if call, arg, ok := bytes.Cut(value, []byte("(")); ok && bytes.HasPrefix(call, []byte("np.")) {
				value = bytes.TrimSuffix(arg, []byte(")"))
			}
			var err error
			weight, err = parseWeight(bytes.Trim(value, `'"`))
			if err != nil {
				return 0, err
			}
			found = true
		}
		if mark == '}' {
			break
		}
		rest = trim(after)
	}
	return weight, nil
}

// cutPython cuts text at the first colon, comma or closing bracket that is
// outside strings and brackets. The mark is 0 if there is none.
func cutPython(text []byte) (before []byte, mark byte, after []byte) {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
			if depth < 0 {
				return trim(text[:i]), c, text[i+1:]
			}
		case depth == 0 && (c == ':' || c == ','):
			return trim(text[:i]), c, text[i+1:]
		}
	}
	return trim(text), 0, nil
}

// dictEnd returns the length of the dict that text begins with, or of all the
// text if that is not closed.
func dictEnd(text []byte) int {
	rest := text[1:]
	for mark := byte(','); mark == ',' || mark == ':'; {
		_, mark, rest = cutPython(rest)
	}
	return len(text) - len(rest)
}
