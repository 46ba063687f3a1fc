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
	maxBody  = 200
	maxNote  = 1000
	maxLines = 16000 // room for a stack, or for a deadlock's waiters
	maxName  = 60
	maxWord  = 24 // a longer first word is data, not the name of a kind
)

// A description is the body of an event as text.
type description struct {
	text     string // one printable line
	lines    string // of a note or an error, if one line is not enough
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
	return describeLocal(e.Body)
}

// describeLocal turns a note, an error, a timer or a fault into text.
func describeLocal(body any) description {
	whole := wholeText(body)
	d := description{text: brief.Text(whole, maxNote)}
	if strings.Contains(whole, "\n") || len(whole) > maxNote {
		d.lines = manyLines(whole)
	}
	if p, ok := body.(*netsim.PanicError); ok && p != nil {
		// A stack is unreadable on one line, and the outcome has it.
		d.text = brief.Text(strings.TrimSuffix(whole, "\n\n"+string(p.Stack)), maxNote)
	}
	return d
}

// wholeText returns what a note, an error or a fault says, not yet escaped or cut.
func wholeText(body any) string {
	if s, ok := body.(string); ok {
		return s
	}
	if s, ok := brief.OwnText(reflect.ValueOf(body)); ok {
		return s
	}
	return brief.Value(body, maxNote)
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

// manyLines returns s escaped and cut, but with its lines and tabs.
func manyLines(s string) string { return brief.Lines(strings.TrimRight(s, "\r\n"), maxLines) }

func errorLines(err error) string { return manyLines(wholeText(err)) }
