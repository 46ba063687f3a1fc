package remote

import (
	"cmp"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
	"sync"
)

// Gob drops some data without a word. What a type alone shows is refused at Open,
// and the rest at Send.

// Carries refuses a type of message that would not arrive whole.
func Carries(conversation string, message reflect.Type) error {
	if err := surveyOf(message).err; err != nil {
		return fmt.Errorf("conversation %q cannot cross hosts: %w", conversation, err)
	}
	return nil
}

// Inspector returns a function that refuses a value that would not arrive whole,
// or nil if every value of this type does.
func Inspector(message reflect.Type) func(reflect.Value) error {
	s := surveyOf(message)
	switch {
	case s.err != nil:
		return func(reflect.Value) error { return s.err }
	case s.indirect:
		return func(v reflect.Value) error { return inspect(v, true, 0) }
	}
	return nil
}

// A survey is what a type shows about how gob treats its values.
type survey struct {
	err      error // every value may lose something
	indirect bool  // it has pointers, interfaces or embedded marshalers, or holds itself, so some values may
	marshals bool  // it encodes itself
	embeds   bool  // it is a struct whose marshaler may be that of just one of its fields
}

var surveys sync.Map // reflect.Type to survey

func surveyOf(t reflect.Type) survey {
	if s, ok := surveys.Load(t); ok {
		return s.(survey)
	}
	var s survey
	s.err = s.visit(t, map[reflect.Type]bool{})
	s.marshals, _ = marshals(t)
	s.embeds = embeddedMarshaler(t) >= 0
	surveys.Store(t, s)
	return s
}

// visit looks at t. Each type in seen is true while it is being visited.
func (s *survey) visit(t reflect.Type, seen map[reflect.Type]bool) error {
	if within, ok := seen[t]; ok {
		s.indirect = s.indirect || within
		return nil
	}
	seen[t] = true
	defer func() { seen[t] = false }()
	if own, err := marshals(t); own {
		s.indirect = s.indirect || t.Kind() == reflect.Pointer || embeddedMarshaler(t) >= 0
		return err
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return fmt.Errorf("gob cannot encode %v", t)
	case reflect.Interface:
		s.indirect = true
	case reflect.Pointer:
		s.indirect = true
		return s.visit(t.Elem(), seen)
	case reflect.Map:
		if err := s.visit(t.Key(), seen); err != nil {
			return err
		}
		return s.visit(t.Elem(), seen)
	case reflect.Slice, reflect.Array:
		return s.visit(t.Elem(), seen)
	case reflect.Struct:
		return s.visitFields(t, seen)
	}
	return nil
}

func (s *survey) visitFields(t reflect.Type, seen map[reflect.Type]bool) error {
	for f := range t.Fields() {
		if f.IsExported() {
			if err := s.visit(f.Type, seen); err != nil {
				return fmt.Errorf("field %s of %v: %w", f.Name, t, err)
			}
		} else if f.Name != "_" && f.Type.Size() > 0 {
			return fmt.Errorf("gob would drop the unexported field %s of %v: export it, or give the type MarshalBinary and UnmarshalBinary; "+
				"if the type is not yours, send a wrapper that has those methods, or send its encoding as a []byte", f.Name, t)
		}
	}
	return nil
}

// marshalers are the pairs of interfaces that gob honours, in its order.
var marshalers = [][2]reflect.Type{
	{reflect.TypeFor[gob.GobEncoder](), reflect.TypeFor[gob.GobDecoder]()},
	{reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler]()},
}

// marshals reports whether t encodes itself, with an error if it cannot decode itself too.
func marshals(t reflect.Type) (bool, error) {
	if t.Kind() == reflect.Interface {
		return false, nil
	}
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	for _, pair := range marshalers {
		if !t.Implements(pair[0]) {
			continue
		}
		if !t.Implements(pair[1]) {
			return true, fmt.Errorf("%v has %s but no %s", t.Elem(), pair[0].Method(0).Name, pair[1].Method(0).Name)
		}
		return true, nil
	}
	return false, nil
}

// maxDepth stops at a cycle, which would overflow the stack in gob.
const maxDepth = 10_000

// inspect looks for what gob would lose of v, which may be the field of a struct.
func inspect(v reflect.Value, field bool, depth int) error {
	s := surveyOf(v.Type())
	if s.err != nil || !s.indirect {
		return s.err
	}
	depth++
	if depth > maxDepth {
		return fmt.Errorf("the message has a cycle, or is more than %d levels deep", maxDepth)
	}
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
		if field {
			return nil // gob leaves it out, so it stays nil
		}
		return fmt.Errorf("gob cannot carry a nil %v in a slice, array, map or interface: leave it out, or make it the field of a struct", v.Type())
	case s.embeds:
		return tryEmbedded(reflect.Indirect(v))
	case s.marshals:
		return nil
	}
	switch v.Kind() {
	case reflect.Interface:
		if v.IsNil() {
			return nil
		}
		if err := inspect(v.Elem(), false, depth); err != nil {
			return err
		}
		return tryInterface(v.Elem())
	case reflect.Pointer:
		if field && omitted(v.Elem()) {
			return fmt.Errorf("gob would turn a %v that points to a zero value into nil: send the value, or point to a struct", v.Type())
		}
		return inspect(v.Elem(), field, depth)
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Field(i); f.CanInterface() {
				if err := inspect(f, true, depth); err != nil {
					return err
				}
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if err := inspect(v.Index(i), false, depth); err != nil {
				return err
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			if err := cmp.Or(inspect(key, false, depth), inspect(value, false, depth)); err != nil {
				return err
			}
		}
	}
	return nil
}

// omitted reports whether gob leaves out a field that leads to v.
func omitted(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Struct, reflect.Array:
		return false
	case reflect.Slice:
		return v.Len() == 0
	default:
		return v.IsZero()
	}
}
