package trace

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parley/parley/netsim"
)

// The lengths, in bytes, after which text is cut.
const (
	maxBody = 200
	maxNote = 1000
	maxWord = 24 // a longer first word is data, not the name of a kind
)

// maxEntries is the size of the largest map whose entries are shown. To show
// the first few in a repeatable order, all of them have to be sorted.
const maxEntries = 32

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
	p := printer{room: maxNote}
	if note, ok := e.Body.(string); ok {
		p.write(note)
	} else {
		p.value(reflect.ValueOf(e.Body), true)
	}
	return description{text: p.String()}
}

// describe turns the body of a message into text.
func describe(body any) description {
	if body == nil {
		return description{text: "nil", typeName: "nil"}
	}
	v := reflect.ValueOf(body)
	d := description{typeName: typeName(v.Type())}
	p := printer{room: maxBody}
	if s, ok := ownText(v); ok {
		p.write(s)
		d.word = firstWord(s)
	} else {
		p.value(v, true)
		if v.Type() == reflect.TypeFor[string]() {
			d.word = firstWord(v.String())
		}
	}
	d.text = p.String()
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

// typeName names t without its package or its type arguments.
func typeName(t reflect.Type) string {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		return typeName(t.Elem())
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	switch {
	case name != "":
		return name
	case t.Kind() == reflect.Struct:
		return "struct"
	case t == reflect.TypeFor[[]byte]():
		return "[]byte"
	}
	return oneLine(t.String())
}

// ownText returns what v's Error or String method says, if it has one.
func ownText(v reflect.Value) (s string, ok bool) {
	if v.Type().NumMethod() == 0 || v.Kind() == reflect.Pointer && v.IsNil() {
		return "", false
	}
	if !v.CanInterface() {
		// Reflection calls no method on an unexported field, which is where a
		// message usually keeps its enum. A number can be copied out.
		if !v.CanInt() && !v.CanUint() {
			return "", false
		}
		out := reflect.New(v.Type()).Elem()
		if v.CanInt() {
			out.SetInt(v.Int())
		} else {
			out.SetUint(v.Uint())
		}
		v = out
	}
	defer func() {
		if cause := recover(); cause != nil {
			s, ok = fmt.Sprintf("(printing %s panicked: %v)", typeName(v.Type()), cause), true
		}
	}()
	switch m := v.Interface().(type) {
	case error:
		return m.Error(), true
	case fmt.Stringer:
		return m.String(), true
	}
	return "", false
}

// oneLine returns s escaped, and cut like a body.
func oneLine(s string) string {
	p := printer{room: maxBody}
	p.write(s)
	return p.String()
}

// A printer writes a value as one line, and stops when it is out of room.
//
// Package fmt will not do: it formats all of a huge value, overflows the stack
// on a slice that holds itself, and prints addresses, so that one seed would not
// give one transcript.
type printer struct {
	strings.Builder
	room int
	cut  bool
}

// write adds s, with its unprintable characters escaped.
func (p *printer) write(s string) {
	for s != "" && !p.cut {
		r, size := utf8.DecodeRuneInString(s)
		piece := s[:size]
		if !strconv.IsGraphic(r) || r == utf8.RuneError {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		if p.room -= len(piece); p.room < 0 {
			piece, p.cut = "…", true
		}
		p.WriteString(piece)
		s = s[size:]
	}
}

// value adds v. Only at the top is a pointer followed: one deeper down may lead
// to state that other goroutines are using.
func (p *printer) value(v reflect.Value, top bool) {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		p.value(v.Elem(), v.Elem().Kind() != reflect.Pointer)
		return
	}
	if s, ok := ownText(v); ok {
		p.write(s)
		return
	}
	switch v.Kind() {
	case reflect.String:
		s := v.String()
		p.write(strconv.Quote(s[:min(len(s), maxNote)]))
	case reflect.Struct:
		if top && v.Type().Name() != "" {
			p.write(typeName(v.Type()))
		}
		p.list("{", v.NumField(), "}", func(i int) {
			p.write(v.Type().Field(i).Name + ":")
			p.value(v.Field(i), false)
		})
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem() == reflect.TypeFor[byte]() {
			p.write(fmt.Sprintf("%d bytes %q", v.Len(), v.Bytes()[:min(v.Len(), maxNote)]))
			return
		}
		p.list("[", v.Len(), "]", func(i int) { p.value(v.Index(i), false) })
	case reflect.Map:
		p.entries(v)
	case reflect.Pointer, reflect.Interface, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		switch {
		case v.IsNil():
			p.write("nil")
		case v.Kind() != reflect.Pointer:
			p.write(typeName(v.Type()))
		case top:
			p.write("&")
			p.value(v.Elem(), v.Elem().Kind() != reflect.Pointer)
		default:
			p.write("*" + typeName(v.Type()))
		}
	default:
		p.write(fmt.Sprint(v))
	}
}

// list adds n items between brackets.
func (p *printer) list(left string, n int, right string, item func(i int)) {
	p.write(left)
	for i := 0; i < n && !p.cut; i++ {
		if i > 0 {
			p.write(" ")
		}
		item(i)
	}
	p.write(right)
}

// entries adds a map, in the order of its keys' text.
func (p *printer) entries(m reflect.Value) {
	if m.Len() > maxEntries {
		p.write(fmt.Sprintf("map[%d entries]", m.Len()))
		return
	}
	type entry struct {
		key   string
		value reflect.Value
	}
	var entries []entry
	for k, v := range m.Seq2() {
		key := printer{room: p.room}
		key.value(k, false)
		entries = append(entries, entry{key.String(), v})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	p.list("map[", len(entries), "]", func(i int) {
		p.write(entries[i].key + ":")
		p.value(entries[i].value, false)
	})
}
