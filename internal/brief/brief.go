// Package brief words any value as one short, printable line that is the same on
// every run.
//
// Package fmt will not do: it formats all of a huge value, overflows the stack
// on a slice that holds itself, and prints addresses, so that one seed would not
// give one transcript.
package brief

import (
	"fmt"
	"reflect"
	"strings"
)

// maxTypeName is the room for a type that has no name, and so is spelt out.
const maxTypeName = 200

// Text returns s with its unprintable characters escaped. What does not fit in
// room bytes is replaced by an ellipsis.
func Text(s string, room int) string {
	p := printer{room: room}
	p.write(s)
	return p.String()
}

// Lines is [Text] for something of several lines, such as a stack: it keeps line
// feeds and tabs.
func Lines(s string, room int) string {
	p := printer{room: room, keep: "\n\t"}
	p.write(s)
	return p.String()
}

// Value words v, escaped and cut as by [Text]. It uses Error and String methods,
// and follows a pointer only if that is v itself.
func Value[T any](v T, room int) string {
	p := printer{room: room}
	if rv := reflect.ValueOf(v); rv.IsValid() {
		p.value(rv, true)
	} else {
		p.write("nil")
	}
	return p.String()
}

// TypeName names t without its package or its type arguments.
func TypeName(t reflect.Type) string {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		return TypeName(t.Elem())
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
	return Text(t.String(), maxTypeName)
}

// OwnText returns what v's Error or String method says, if it has one,
// neither escaped nor cut. A panic in the method becomes the text.
func OwnText(v reflect.Value) (s string, ok bool) {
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
			s, ok = fmt.Sprintf("(printing %s panicked: %v)", TypeName(v.Type()), cause), true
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
