package wire

import (
	"encoding"
	"encoding/gob"
	"fmt"
	"math"
	"reflect"
)

// maxDepth stops at a cycle, which would overflow the stack in gob.
const maxDepth = 10_000

// A budget limits the size of a message.
type budget struct {
	bytes  int    // when it is encoded
	name   string // of that limit, for errors
	memory int    // when it is decoded
}

func (b budget) exceeded(bytes int) error {
	return fmt.Errorf("%w: it takes at least %d bytes, and %s is %d", ErrTooLarge, bytes, b.name, b.bytes)
}

// An inspection walks a message as gob would, once for each pointer to a part, but
// builds nothing. It looks for what gob would change, and stops when the budget is spent.
type inspection struct {
	budget    budget
	decoded   bool // the message came out of gob, so it is only measured
	bytes     int  // at most the size of its encoding, in which a number may take nine times as much
	memory    int  // about what it takes when decoded
	describes bool // gob may describe a type in the midst of the value
}

// inspect refuses a message that would not arrive whole, or is sure to exceed b.
func (c *codec) inspect(message reflect.Value, b budget) (inspection, error) {
	in := inspection{budget: b, memory: int(message.Type().Size())}
	if c.err != nil {
		return in, refusal{ErrUnsendable, c.err}
	}
	err := in.visit(c.shape, message, true, 0)
	return in, err
}

// memoryOf returns about how many bytes a decoded message takes, but for what its unmarshalers made.
func (c *codec) memoryOf(message reflect.Value) int {
	in := inspection{budget: budget{bytes: math.MaxInt, memory: math.MaxInt}, decoded: true, memory: int(message.Type().Size())}
	if c.err == nil {
		_ = in.visit(c.shape, message, true, 0) // what was counted up to an error will do
	}
	return in.memory
}

// spend counts things that each take at least a byte when encoded, and size bytes of memory.
func (in *inspection) spend(count int, size uintptr) error {
	if count > in.budget.bytes-in.bytes {
		return in.budget.exceeded(max(count, in.bytes+count)) // the sum may overflow
	}
	in.bytes += count
	return in.allocate(count, size)
}

func (in *inspection) allocate(count int, size uintptr) error {
	in.memory += count * int(size)
	if in.memory > in.budget.memory {
		return fmt.Errorf("%w: it would take more than %d MiB of memory", ErrTooLarge, in.budget.memory>>20)
	}
	return nil
}

// visit looks at v, which may be the field of a struct.
func (in *inspection) visit(s *shape, v reflect.Value, field bool, depth int) error {
	switch {
	case s.scalar:
		return nil
	case depth >= maxDepth:
		return refuse(ErrUnsendable, "the message has a cycle, or is more than %d levels deep", maxDepth)
	case v.Kind() == reflect.Pointer && v.IsNil():
		if field {
			return nil // gob leaves it out, so it stays nil
		}
		return refuse(ErrUnsendable, "gob cannot carry a nil %v in a slice, array, map or interface: leave it out, or make it the field of a struct", v.Type())
	case s.marshals:
		return in.visitMarshaler(s, reflect.Indirect(v))
	}
	switch v.Kind() {
	case reflect.String:
		return in.spend(v.Len(), 1)
	case reflect.Interface:
		return in.visitInterface(v.Elem(), depth+1)
	case reflect.Pointer:
		return in.visitPointer(s, v, field, depth+1)
	case reflect.Struct:
		return in.visitFields(s, v, depth+1)
	case reflect.Map:
		return in.visitEntries(s, v, depth+1)
	default:
		return in.visitElements(s, v, depth+1)
	}
}

func (in *inspection) visitPointer(s *shape, v reflect.Value, field bool, depth int) error {
	if field && omitted(v.Elem()) {
		return refuse(ErrUnsendable, "gob would turn a %v that points to a zero value into nil: send the value, or point to a struct", v.Type())
	}
	if err := in.allocate(1, v.Type().Elem().Size()); err != nil {
		return err
	}
	return in.visit(s.elem, v.Elem(), field, depth)
}

func (in *inspection) visitFields(s *shape, v reflect.Value, depth int) (err error) {
	for i := 0; i < len(s.fields) && err == nil; i++ {
		if s.fields[i] == nil {
			continue
		}
		f := v.Field(i)
		if !f.IsZero() && !omitted(f) {
			err = in.spend(1, 0)
		}
		if err == nil {
			err = in.visit(s.fields[i], f, true, depth)
		}
	}
	return err
}

func (in *inspection) visitElements(s *shape, v reflect.Value, depth int) error {
	var size uintptr // an array's elements are counted with what holds it
	if v.Kind() == reflect.Slice {
		size = v.Type().Elem().Size()
	}
	err := in.spend(v.Len(), size)
	for i := 0; i < v.Len() && !s.elem.scalar && err == nil; i++ {
		err = in.visit(s.elem, v.Index(i), false, depth)
	}
	return err
}

func (in *inspection) visitEntries(s *shape, v reflect.Value, depth int) error {
	// A map has about two slots for each entry.
	err := in.spend(2*v.Len(), v.Type().Key().Size()+v.Type().Elem().Size())
	if err != nil || s.key.scalar && s.elem.scalar {
		return err
	}
	for entries := v.MapRange(); entries.Next(); { // Seq2 would move every inspection to the heap
		if err := in.visit(s.key, entries.Key(), false, depth); err != nil {
			return err
		}
		if err := in.visit(s.elem, entries.Value(), false, depth); err != nil {
			return err
		}
	}
	return nil
}

// visitInterface looks at the value that an interface holds.
func (in *inspection) visitInterface(v reflect.Value, depth int) error {
	if !v.IsValid() {
		return nil
	}
	c := codecOf(v.Type())
	if c.err != nil {
		return refusal{ErrUnsendable, c.err}
	}
	builtIn := c.shape.scalar || v.Type() == reflect.TypeFor[string]() || v.Type() == reflect.TypeFor[[]byte]()
	in.describes = in.describes || !builtIn
	if err := in.allocate(1, v.Type().Size()); err != nil {
		return err
	}
	if err := in.visit(c.shape, v, false, depth); err != nil || in.decoded {
		return err
	}
	return tryInterface(v)
}

// visitMarshaler has v encode itself, since nothing else tells its size.
func (in *inspection) visitMarshaler(s *shape, v reflect.Value) error {
	if in.decoded || v.IsZero() { // gob does not call the marshaler of a zero field
		return nil
	}
	if !v.CanAddr() {
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	var data []byte
	switch m := v.Addr().Interface().(type) { // gob will report an error
	case gob.GobEncoder:
		data, _ = m.GobEncode()
	case encoding.BinaryMarshaler:
		data, _ = m.MarshalBinary()
	}
	if err := in.spend(len(data), 1); err != nil || !s.embeds {
		return err
	}
	return tryEmbedded(v)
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
