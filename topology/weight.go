package topology

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const typographicMinus = "\u2212"

// parseWeight reads a finite decimal number. ParseFloat alone would also take
// NaN, Inf, hexadecimal and underscores.
func parseWeight(text string) (float64, error) {
	if digits, ok := strings.CutPrefix(text, typographicMinus); ok {
		text = "-" + digits
	}
	if strings.ContainsFunc(text, func(r rune) bool { return (r < '0' || r > '9') && !strings.ContainsRune("+-.eE", r) }) {
		return 0, notNumber(text)
	}
	weight, err := strconv.ParseFloat(text, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("the weight %s is too large", excerpt(text))
	case err != nil:
		return 0, notNumber(text)
	}
	return weight, nil
}

func notNumber(text string) error {
	return fmt.Errorf("the weight %s is not a plain decimal number", excerpt(text))
}

// looksNumeric reports whether text has only what numbers are written with, and
// a digit among it.
func looksNumeric(text string) bool {
	return strings.Trim(text, "0123456789+-.,eE "+typographicMinus) == "" && strings.ContainsAny(text, "0123456789") && text[0] != 'e' && text[0] != 'E'
}

func isWeight(text string) bool { return looksNumeric(text) || isDict(text) }

// isAmount reports whether text is a number with a unit, such as "2 ms" or "$5".
func isAmount(text string) bool {
	number := strings.TrimLeftFunc(text, unicode.IsSymbol)
	return looksNumeric(strings.TrimRightFunc(number, func(r rune) bool { return !unicode.IsDigit(r) }))
}

// isUnixTime reports whether text has the digits of a date in seconds, or in
// thousandths, millionths or billionths of them.
func isUnixTime(text string) bool {
	whole, _, _ := strings.Cut(text, ".")
	return isInteger(whole) && 9 <= len(whole) && len(whole) <= 19 && len(whole)%3 != 2
}

// isTime reports whether a number could be a Unix time, a date such as 20190102, or a year.
func isTime(text string) bool {
	_, err := time.Parse("20060102", text)
	return isUnixTime(text) || err == nil || 1900 <= numeral(text) && numeral(text) < 2100
}

// decimalMarks reads the weights of a file with semicolons. Its writer's
// decimal mark is most likely the comma, and then 1.234 is over a thousand; so a
// guess believes a point only if the file has no decimal comma, and has some point
// that cannot be grouping digits.
type decimalMarks struct {
	comma, point int    // the first line with each
	doubtful     string // the first weight with a point, while all are like 1.234
}

var groupedDigits = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$`)

func (d *decimalMarks) parse(text string, line int) (float64, error) {
	number := text
	switch {
	case strings.Contains(text, ","):
		number, d.comma = strings.Replace(text, ",", ".", 1), cmp.Or(d.comma, line)
	case strings.Contains(text, "."):
		if d.point == 0 {
			d.point, d.doubtful = line, text
		}
		if d.doubtful != "" && !groupedDigits.MatchString(text) {
			d.doubtful = ""
		}
	default:
		return parseWeight(text)
	}
	weight, err := parseWeight(number)
	if err != nil {
		return 0, notNumber(text)
	}
	if d.comma != 0 && d.point != 0 {
		return 0, fmt.Errorf("the weights have a comma on line %d and a point on line %d; use one decimal mark, and do not group digits", d.comma, d.point)
	}
	return weight, nil
}

// finish reports a doubt that the rest of the file did not settle.
func (d *decimalMarks) finish() error {
	if d.doubtful == "" {
		return nil
	}
	return atLine(d.point, fmt.Errorf("the weight %q is ambiguous beside semicolons; write a decimal comma, or drop the point if it groups thousands", d.doubtful))
}
