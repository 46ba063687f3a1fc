// Package plain copies and encodes plain data: booleans, numbers and strings, and arrays,
// structs, slices, maps and interfaces of those, in which no two parts share memory.
// Unexported fields count like any other.
package plain

import (
	"errors"
	"reflect"
	"sync"
)

// maxDepth is the nesting at which a value is taken to contain itself.
const maxDepth = 1000

var errEndless = errors.New("the value contains itself")

var flatStructs sync.Map // from reflect.Type to bool

// IsFlat reports whether assignment copies all of a value of type t that [Copy] would.
func IsFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Slice, reflect.Map, reflect.Interface:
		return false
	case reflect.Array:
		return IsFlat(t.Elem())
	case reflect.Struct:
		return isFlatStruct(t)
	}
	return true
}

func isFlatStruct(t reflect.Type) bool {
	if known, ok := flatStructs.Load(t); ok {
		return known.(bool)
	}
	flat := true
	for i := range t.NumField() {
		flat = flat && IsFlat(t.Field(i).Type)
	}
	flatStructs.Store(t, flat)
	return flat
}

// Copy returns a value that shares no slice or map with v. It follows no pointer. It
// fails only if v contains itself.
func Copy[T any](v T) (T, error) {
	err := Tight.detach(reflect.ValueOf(&v).Elem(), 0)
	return v, err
}

// A Fit says how much capacity the slices of a copy get.
type Fit bool

// The fits.
const (
	Tight Fit = false // none to spare, so that append moves the slice
	Roomy Fit = true  // more than its length to spare, so that append does not
)

// Clone returns a pointer to a [Copy] of what the pointer p points to. That must not
// contain itself, as nothing does that an [Encoder] has accepted.
func Clone[P any](p P, fit Fit) P {
	v := addressable(reflect.ValueOf(p).Elem())
	if err := fit.detach(v, 0); err != nil {
		panic(err)
	}
	return v.Addr().Interface().(P)
}

// detach replaces each slice and map inside v, which is addressable, with a copy.
func (f Fit) detach(v reflect.Value, depth int) error {
	if depth > maxDepth {
		return errEndless
	}
	if IsFlat(v.Type()) {
		return nil
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		return f.detachFields(v, depth)
	case kind == reflect.Array:
		return f.detachElements(v, depth)
	case v.IsNil():
		return nil
	case kind == reflect.Slice:
		own := reflect.MakeSlice(v.Type(), v.Len(), f.capacity(v))
		reflect.Copy(own, v)
		v.Set(own)
		return f.detachElements(v, depth)
	case kind == reflect.Map:
		return f.detachMap(v, depth)
	default: // an interface
		own := addressable(v.Elem())
		err := f.detach(own, depth+1)
		v.Set(own)
		return err
	}
}

// A Roomy slice has space for as many elements again, and for the larger of these besides.
const (
	spareElements = 8
	spareBytes    = 512
)

func (f Fit) capacity(slice reflect.Value) int {
	if f == Tight {
		return slice.Len()
	}
	elementSize := max(int(slice.Type().Elem().Size()), 1)
	return 2*slice.Len() + max(spareElements, spareBytes/elementSize)
}

func (f Fit) detachFields(v reflect.Value, depth int) error {
	for i := range v.NumField() {
		field := v.Field(i)
		writable := reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem() // even if unexported
		if err := f.detach(writable, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f Fit) detachElements(v reflect.Value, depth int) error {
	if IsFlat(v.Type().Elem()) {
		return nil
	}
	for i := range v.Len() {
		if err := f.detach(v.Index(i), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f Fit) detachMap(v reflect.Value, depth int) error {
	own := reflect.MakeMapWithSize(v.Type(), v.Len())
	for key, element := range v.Seq2() {
		element = addressable(element)
		if err := f.detach(element, depth+1); err != nil {
			return err
		}
		own.SetMapIndex(key, element)
	}
	v.Set(own)
	return nil
}

// addressable returns a shallow copy of v that can be changed.
func addressable(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}
