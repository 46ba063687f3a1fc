package brief

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxEntries is the size of the largest map whose entries are shown. To show
// the first few in a repeatable order, all of them have to be sorted.
const maxEntries = 32

// A printer writes a value as one line, and stops when it is out of room.
type printer struct {
	strings.Builder
	room int
	keep string // unprintable characters that are not escaped
	cut  bool
}

// write adds s, with its unprintable characters escaped.
func (p *printer) write(s string) {
	for s != "" && !p.cut {
		r, size := utf8.DecodeRuneInString(s)
		piece := s[:size]
		if r == utf8.RuneError || !strconv.IsGraphic(r) && !strings.ContainsRune(p.keep, r) {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		p.room -= len(piece)
		if p.room < 0 {
			piece, p.cut = "…", true
		}
		p.WriteString(piece)
		s = s[size:]
	}
}

// enough returns how many of n bytes are worth quoting. The limit lies so far
// past the room that a character split there is never seen.
func (p *printer) enough(n int) int { return min(n, max(p.room, 0)+utf8.UTFMax) }

// value adds v. Only at the top is a pointer followed: one deeper down may lead
// to state that other goroutines are using.
func (p *printer) value(v reflect.Value, top bool) {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		p.value(v.Elem(), v.Elem().Kind() != reflect.Pointer)
		return
	}
	if s, ok := OwnText(v); ok {
		p.write(s)
		return
	}
	switch v.Kind() {
	case reflect.String:
		s := v.String()
		p.write(strconv.Quote(s[:p.enough(len(s))]))
	case reflect.Struct:
		if top && v.Type().Name() != "" {
			p.write(TypeName(v.Type()))
		}
		p.list("{", v.NumField(), "}", func(i int) {
			p.write(v.Type().Field(i).Name + ":")
			p.value(v.Field(i), false)
		})
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem() == reflect.TypeFor[byte]() {
			p.write(fmt.Sprintf("%d bytes %q", v.Len(), v.Bytes()[:p.enough(v.Len())]))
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
			p.write(TypeName(v.Type()))
		case top:
			p.write("&")
			p.value(v.Elem(), v.Elem().Kind() != reflect.Pointer)
		default:
			p.write("*" + TypeName(v.Type()))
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

// entries adds a map, in the order of its keys' text. Keys that read alike, as
// pointers do, have no repeatable order, so their map is only counted.
func (p *printer) entries(m reflect.Value) {
	values := map[string]reflect.Value{}
	if m.Len() <= maxEntries {
		for k, v := range m.Seq2() {
			key := printer{room: p.room}
			key.value(k, false)
			values[key.String()] = v
		}
	}
	if len(values) < m.Len() {
		p.write(fmt.Sprintf("map[%d entries]", m.Len()))
		return
	}
	keys := slices.Sorted(maps.Keys(values))
	p.list("map[", len(keys), "]", func(i int) {
		p.write(keys[i] + ":")
		p.value(values[keys[i]], false)
	})
}
