package trace

import (
	"reflect"
	"strings"
	"unicode"

	"github.com/parley/parley/internal/brief"
	"github.com/parley/parley/netsim"
)

// The lengths, in bytes, after which text is cut.
const (
	maxBody = 200
	maxNote = 1000
	maxWord = 24 // a longer first word is data, not the name of a kind
)

// A description is the body of an event as text. Each field is one printable line.
type description struct {
	text     string
	word     string // the word that a message begins with, if it is a string or a Stringer
	typeName string // of a message
}

func describeEvent(e netsim.Event) description {
	switch {
	case isMessage(e.Kind):
		return describe(e.Body)
	case e.Body == nil:
		return description{}
	}
	if note, ok := e.Body.(string); ok {
		return description{text: brief.Text(note, maxNote)}
	}
	return description{text: brief.Value(e.Body, maxNote)}
}

// describe turns the body of a message into text.
func describe(body any) description {
	if body == nil {
		return description{text: "nil", typeName: "nil"}
	}
	v := reflect.ValueOf(body)
	d := description{typeName: brief.TypeName(v.Type())}
	if s, ok := brief.OwnText(v); ok {
		d.text, d.word = oneLine(s), firstWord(s)
		return d
	}
	d.text = brief.Value(body, maxBody)
	if s, ok := body.(string); ok {
		d.word = firstWord(s)
	}
	return d
}

// firstWord returns the name that s begins with, or "".
func firstWord(s string) string {
	end := len(s)
	for i, r := range s {
		if i > maxWord {
			return ""
		}
		inside := i > 0 && (unicode.IsDigit(r) || r == '_' || r == '-')
		if !unicode.IsLetter(r) && !inside {
			end = i
			break
		}
	}
	return strings.Clone(s[:end])
}

// oneLine returns s escaped, and cut like a body.
func oneLine(s string) string { return brief.Text(s, maxBody) }
