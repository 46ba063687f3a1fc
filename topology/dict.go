package topology

import (
	"fmt"
	"strings"
)

// isDict reports whether text begins like the Python dict that NetworkX writes
// after an edge.
func isDict(text string) bool {
	inside, ok := strings.CutPrefix(text, "{")
	inside = strings.TrimLeft(inside, " ")
	return ok && inside != "" && strings.Contains(`'"}`, inside[:1])
}

// dictWeight returns the value of a dict's key 'weight', or 1 if it has none.
func dictWeight(dict string) (weight float64, found bool, err error) {
	weight = 1
	for rest := trim(dict[1:]); rest != "}"; {
		key, colon, after := cutPython(rest)
		value, mark, after := cutPython(after)
		if colon != ':' || value == "" || mark != ',' && (mark != '}' || after != "") {
			return 0, false, fmt.Errorf("%s is not a whole dict, such as {'weight': 4}", excerpt(dict))
		}
		if strings.EqualFold(strings.Trim(key, `'"`), "weight") {
			if found {
				return 0, false, fmt.Errorf("%s has two weights", excerpt(dict))
			}
			// NumPy prints its numbers as np.float64(0.5).
			if call, arg, ok := strings.Cut(value, "("); ok && strings.HasPrefix(call, "np.") {
				value = strings.TrimSuffix(arg, ")")
			}
			found = true
			weight, err = parseWeight(strings.Trim(value, `'"`))
		}
		if err != nil || mark == '}' {
			break
		}
		rest = trim(after)
	}
	return weight, found, err
}

// cutPython cuts text at the first colon, comma or closing bracket that is
// outside strings and brackets. The mark is 0 if there is none.
func cutPython(text string) (before string, mark byte, after string) {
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
	return trim(text), 0, ""
}
