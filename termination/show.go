package termination

import (
	"fmt"
	"reflect"
	"strings"
)

// Limits on how much of a body a trace shows.
const (
	shownDepth = 3
	shownItems = 8
	shownRunes = 200
)

// show words the user's part of a message. Package fmt alone would print
// addresses, so that one seed would not give one trace, and would format all of a
// value that is huge or holds itself.
func show(v reflect.Value, depth int) string {
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil() {
		return "nil"
	}
	if v.CanInterface() {
		switch own := v.Interface().(type) {
		case error, fmt.Stringer:
			return fmt.Sprintf("%.*v", shownRunes, own)
		}
	}
	list := func(left string, n int, item func(int) reflect.Value, right string) string {
		var items []string
		for i := 0; i < min(n, shownItems) && depth < shownDepth; i++ {
			items = append(items, show(item(i), depth+1))
		}
		if len(items) < n {
			items = append(items, "…")
		}
		return left + strings.Join(items, " ") + right
	}
	switch v.Kind() {
	case reflect.String:
		return fmt.Sprintf("%.*q", shownRunes, v.String())
	case reflect.Struct:
		return list("{", v.NumField(), v.Field, "}")
	case reflect.Slice, reflect.Array:
		return list("[", v.Len(), v.Index, "]")
	case reflect.Interface:
		return show(v.Elem(), depth)
	case reflect.Pointer:
		if depth == 0 { // one deeper down may lead to state that is in use
			return "&" + show(v.Elem(), 1)
		}
		return v.Type().String()
	case reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return v.Type().String()
	default:
		return fmt.Sprint(v)
	}
}
