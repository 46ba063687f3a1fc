package serve

import (
	"fmt"
	"reflect"
)

// gob believes what it reads. Twenty bytes can make it allocate a map of gigabytes
// or loop for years, and a megabyte can overflow the stack, which no recover
// catches. So every message is first read here, as gob would read it, but building
// nothing. Where gob is lenient this is strict, so the two cannot read one stream
// in two ways.

const (
	maxWeight = 16 << 20 // bytes of memory for one decoded message
	maxDepth  = 10_000
)

var (
	errHeavy = fmt.Errorf("the message would take more than %d MiB of memory", maxWeight>>20)
	errDeep  = fmt.Errorf("the message is more than %d levels deep", maxDepth)
)

// A scale adds up the memory of one value.
type scale struct {
	gobReader
	schema *schema
	weight int
	depth  int
}

// weigh returns about how many bytes gob would allocate to decode value as a local.
// What a type's own unmarshaler allocates is taken to be the size of its data.
func (s *schema) weigh(value []byte, local reflect.Type) (int, error) {
	w := scale{gobReader: gobReader{rest: value}, schema: s}
	w.nextBlock()
	w.whole(w.int(), local)
	if w.left() > 0 {
		w.fail(errMalformed)
	}
	return w.weight, w.err
}

// add counts count things of the given size.
func (w *scale) add(count, size int) {
	if size > 0 && count > (maxWeight-w.weight)/size {
		w.fail(errHeavy)
		return
	}
	w.weight += count * size
}

// whole reads the value of a stream or of an interface.
func (w *scale) whole(id int, local reflect.Type) {
	p, err := w.schema.planWhole(id, local)
	if err != nil {
		w.fail(err)
		return
	}
	if p.form != structure {
		w.upTo(0) // as if it were the one field of a struct
	}
	w.add(1, p.size)
	w.value(p)
}

func (w *scale) value(p part) {
	w.depth++
	if w.depth > maxDepth {
		w.fail(errDeep)
	}
	w.add(1, p.pointee)
	if w.err != nil {
		return
	}
	switch p.form {
	case number:
		w.uint()
	case complexNumber:
		w.uint()
		w.uint()
	case text, marshaled:
		w.add(1, len(w.bytes()))
	case iface:
		w.iface(p.local != nil)
	case structure:
		for i := w.field(-1, len(p.fields)); i >= 0; i = w.field(i, len(p.fields)) {
			w.value(p.fields[i])
		}
	default:
		w.elements(p.step)
	}
	w.depth--
}

func (w *scale) elements(s *step) {
	count := w.upTo(w.left()) // each takes at least a byte
	switch {
	case s.form == array && count != s.length:
		w.fail(errMalformed)
	case s.form == slice:
		w.add(count, s.elem.size)
	case s.form == dictionary && s.local != nil:
		// A map has a header, at least eight slots, and up to twice as many as it needs.
		w.add(1, 64)
		w.add(max(2*count, 10), s.key.size+s.elem.size+1)
	}
	for ; count > 0 && w.err == nil; count-- {
		if s.form == dictionary {
			w.value(s.key)
		}
		w.value(s.elem)
	}
}

// iface reads the name of a type, descriptions of new types, the type's number,
// the value's length, and the value.
func (w *scale) iface(decoded bool) {
	name := w.bytes()
	if len(name) == 0 && decoded { // gob does not expect nil in what it skips
		return
	}
	for w.err == nil {
		if len(w.block) == 0 {
			w.nextBlock()
		}
		if ahead := w.gobReader; ahead.int() >= 0 {
			break
		}
		w.schema.extended = true
		w.schema.describe(&w.gobReader)
		if len(w.block) > 0 {
			w.uint() // the length of what follows, within an outer interface
		}
	}
	id := w.int()
	if !decoded {
		w.bytes()
		return
	}
	data := w.gobReader
	w.uint()
	if w.err != nil {
		return
	}
	local, err := w.schema.registered(name, id, data)
	if err != nil {
		w.fail(err)
		return
	}
	w.add(1, int(local.Size())) // gob builds the value, and then copies it
	w.whole(id, local)
}
