package plain

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
)

// An Encoder writes values so that two of one type give the same bytes only if no
// program could tell them apart, except by the capacity of a slice or the order of a
// map. No encoding is the start of another. The zero Encoder is ready for use.
type Encoder struct {
	Bytes  []byte
	HasMap bool // a map had several entries, so that ranging over it has several orders
	Size   int  // about how many bytes of memory a tight copy of the values takes

	types map[reflect.Type]int // of the values in interfaces, from 1
	places
}

// A Root is a pointer to a value, and what to call the value in an error.
type Root struct {
	Name    string // if empty, the name of its type
	Pointer any
}

// Reset forgets what was written. Equal values still give the bytes that they gave before.
func (e *Encoder) Reset() { e.Bytes, e.HasMap, e.Size = e.Bytes[:0], false, 0 }

// Int writes x.
func (e *Encoder) Int(x int) { e.Bytes = binary.AppendVarint(e.Bytes, int64(x)) }

// Bool writes b.
func (e *Encoder) Bool(b bool) {
	if b {
		e.Int(1)
	} else {
		e.Int(0)
	}
}

// Text writes s.
func (e *Encoder) Text(s string) {
	e.Int(len(s))
	e.Bytes = append(e.Bytes, s...)
	e.Size += len(s)
}

// Values writes what the roots point to. Unless they are plain data, and share no
// memory with each other, it returns an error that names the field at fault.
func (e *Encoder) Values(roots ...Root) error {
	if err := e.walk(roots, false); err != nil {
		return err
	}
	if _, _, shared := e.overlap(); !shared {
		return nil
	}
	if err := e.walk(roots, true); err != nil { // names are too dear to make on every walk
		return err
	}
	a, b, _ := e.overlap()
	return fmt.Errorf("%s and %s share memory; clone one of them", min(a.name, b.name), max(a.name, b.name))
}

func (e *Encoder) walk(roots []Root, named bool) error {
	e.places = places{named: named, path: e.path[:0], spans: e.spans[:0]}
	for _, root := range roots {
		v := reflect.ValueOf(root.Pointer)
		size := v.Type().Elem().Size()
		e.root = root
		e.Size += int(size)
		e.occupy(v.Pointer(), size)
		if err := e.value(v.Elem()); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) value(v reflect.Value) error {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		e.Bool(v.Bool())
	case v.CanInt():
		e.Bytes = binary.AppendVarint(e.Bytes, v.Int())
	case v.CanUint():
		e.Bytes = binary.AppendUvarint(e.Bytes, v.Uint())
	case v.CanFloat():
		e.float(v.Float())
	case v.CanComplex():
		e.float(real(v.Complex()))
		e.float(imag(v.Complex()))
	case kind == reflect.String:
		e.Text(v.String())
	case kind == reflect.Struct:
		return e.fields(v)
	case kind == reflect.Array:
		return e.elements(v)
	case v.IsNil():
		e.Int(0)
	case kind == reflect.Slice:
		return e.slice(v)
	case kind == reflect.Map:
		return e.entries(v)
	case kind == reflect.Interface:
		return e.dynamic(v.Elem())
	default:
		return fmt.Errorf("%s is a %v, which is not plain data", e.name(), v.Type())
	}
	return nil
}

func (e *Encoder) float(x float64) {
	e.Bytes = binary.BigEndian.AppendUint64(e.Bytes, math.Float64bits(x))
}

// part writes v, which is the index-th part of a value of type whole.
func (e *Encoder) part(whole reflect.Type, index int, v reflect.Value) error {
	if len(e.path) == maxDepth {
		e.path = e.path[:1]
		return fmt.Errorf("%s contains itself", e.name())
	}
	e.path = append(e.path, selector{whole, index})
	if err := e.value(v); err != nil {
		return err
	}
	e.path = e.path[:len(e.path)-1]
	return nil
}

func (e *Encoder) fields(v reflect.Value) error {
	for i := range v.NumField() {
		if err := e.part(v.Type(), i, v.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) elements(v reflect.Value) error {
	for i := range v.Len() {
		if err := e.part(v.Type(), i, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) slice(v reflect.Value) error {
	element := v.Type().Elem()
	e.Int(1 + v.Len())
	e.Size += v.Len() * int(element.Size())
	e.occupy(v.Pointer(), uintptr(v.Cap())*element.Size())
	if element.Kind() == reflect.Uint8 {
		e.Bytes = append(e.Bytes, v.Bytes()...)
		return nil
	}
	return e.elements(v)
}

// entries writes those of a map, in the order of their encodings.
func (e *Encoder) entries(v reflect.Value) error {
	t := v.Type()
	e.Int(1 + v.Len())
	e.HasMap = e.HasMap || v.Len() > 1
	e.Size += 64 + max(2*v.Len(), 8)*int(t.Key().Size()+t.Elem().Size())
	e.occupy(v.Pointer(), 1)
	start := len(e.Bytes)
	var entries [][]byte
	for entry := v.MapRange(); entry.Next(); {
		for _, half := range []reflect.Value{entry.Key(), entry.Value()} {
			if err := e.part(t, 0, half); err != nil {
				return err
			}
		}
		entries = append(entries, bytes.Clone(e.Bytes[start:]))
		e.Bytes = e.Bytes[:start]
	}
	slices.SortFunc(entries, bytes.Compare)
	for _, entry := range entries {
		e.Bytes = append(e.Bytes, entry...)
	}
	return nil
}

// dynamic writes the value in an interface, with its type.
func (e *Encoder) dynamic(v reflect.Value) error {
	if e.types == nil {
		e.types = map[reflect.Type]int{}
	}
	if e.types[v.Type()] == 0 {
		e.types[v.Type()] = len(e.types) + 1
	}
	e.Int(e.types[v.Type()])
	e.Size += int(v.Type().Size())
	return e.value(v)
}
