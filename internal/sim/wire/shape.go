package wire

import (
	"cmp"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// Gob drops some data without a word. What a type alone shows is refused here, when a
// conversation opens. The rest is refused at Send, by inspect.go.

// Carries refuses a type of message that would not arrive whole.
func Carries(conversation string, message reflect.Type) error {
	if err := codecOf(message).err; err != nil {
		return refuse(ErrUnsendable, "conversation %q cannot cross hosts: %w", conversation, err)
	}
	return nil
}

// A codec is all that is kept about one type of message.
type codec struct {
	shape  *shape
	err    error        // every value may lose something
	native bool         // the type is a [Native]
	box    reflect.Type // struct{ Body M }

	encoders, decoders sync.Pool // see standalone.go
}

var codecs sync.Map // reflect.Type to *codec

func codecOf(t reflect.Type) *codec {
	if c, ok := codecs.Load(t); ok {
		return c.(*codec)
	}
	c := &codec{native: reflect.PointerTo(t).Implements(reflect.TypeFor[Native]())}
	// The box lets gob carry what it refuses at the top level: interfaces and nil
	// pointers. The name of its field is part of the format.
	c.box = reflect.StructOf([]reflect.StructField{{Name: "Body", Type: t}})
	if c.native {
		c.shape = &shape{scalar: true} // it has no parts to inspect
	} else {
		c.shape, c.err = shapes{}.of(t)
	}
	kept, _ := codecs.LoadOrStore(t, c)
	return kept.(*codec)
}

// A shape is how gob treats the values of a type.
type shape struct {
	scalar    bool     // a number or a bool
	marshals  bool     // it encodes itself
	embeds    bool     // it is a struct whose marshaler may be that of just one of its fields
	key, elem *shape   // of a map, slice, array or pointer
	fields    []*shape // of a struct; nil for one that gob leaves out
}

// shapes holds those that are made or being made, since a type may hold itself.
type shapes map[reflect.Type]*shape

func (all shapes) of(t reflect.Type) (s *shape, err error) {
	if known := all[t]; known != nil {
		return known, nil
	}
	s = &shape{embeds: embeddedMarshaler(t) >= 0}
	all[t] = s
	s.marshals, err = marshals(t)
	if s.marshals || err != nil {
		return s, err
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer:
		err = fmt.Errorf("gob cannot encode %v", t)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		s.elem, err = all.of(t.Elem())
	case reflect.Map:
		var keyErr error
		s.key, keyErr = all.of(t.Key())
		s.elem, err = all.of(t.Elem())
		err = cmp.Or(keyErr, err)
	case reflect.Struct:
		s.fields, err = all.ofFields(t)
	case reflect.Interface, reflect.String:
	default:
		s.scalar = true
	}
	return s, err
}

func (all shapes) ofFields(t reflect.Type) (fields []*shape, err error) {
	fields = make([]*shape, t.NumField())
	for i := range fields {
		f := t.Field(i)
		if f.IsExported() {
			fields[i], err = all.of(f.Type)
			if err != nil {
				return nil, fmt.Errorf("field %s of %v: %w", f.Name, t, err)
			}
		} else if f.Name != "_" && f.Type.Size() > 0 {
			return nil, fmt.Errorf("gob would drop the unexported field %s of %v: export it, or give the type MarshalBinary and UnmarshalBinary; "+
				"if the type is not yours, send a wrapper that has those methods, or send its encoding as a []byte", f.Name, t)
		}
	}
	return fields, nil
}

// Gob uses the first of each list that a type implements, without regard to the other list.
var (
	marshalers   = []reflect.Type{reflect.TypeFor[gob.GobEncoder](), reflect.TypeFor[encoding.BinaryMarshaler]()}
	unmarshalers = []reflect.Type{reflect.TypeFor[gob.GobDecoder](), reflect.TypeFor[encoding.BinaryUnmarshaler]()}
)

// marshals reports whether t encodes itself, with an error if gob would decode it in another way.
func marshals(t reflect.Type) (bool, error) {
	if t.Kind() == reflect.Interface {
		return false, nil
	}
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	out, in := slices.IndexFunc(marshalers, t.Implements), slices.IndexFunc(unmarshalers, t.Implements)
	if out == in {
		return out >= 0, nil
	}
	if out >= 0 && (in < 0 || out < in) {
		return true, fmt.Errorf("%v has %s but no %s", t.Elem(), marshalers[out].Method(0).Name, unmarshalers[out].Method(0).Name)
	}
	return false, fmt.Errorf("%v has %s but no %s", t.Elem(), unmarshalers[in].Method(0).Name, marshalers[in].Method(0).Name)
}
