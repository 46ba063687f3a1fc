package wire

import "reflect"

// A gob stream is a series of blocks, each after its length. Those that describe types
// come before the first value that needs them. This file reads such blocks, as "Encoding
// Details" in package gob lays them out. It reads no values.

// descriptions returns the part of a gob stream before its first value.
func descriptions(stream []byte) []byte {
	r := gobReader(stream)
	for {
		rest := len(r)
		block := r.bytes()
		if block.uint()%2 == 0 { // a description begins with its negated number, which is odd
			return stream[:len(stream)-rest]
		}
	}
}

// A gobReader reads numbers and strings. Past its end it gives zeros.
type gobReader []byte

// uint reads one byte below 128, or a negated count of bytes and then those bytes.
func (r *gobReader) uint() (n uint64) {
	first := r.take(1)
	if len(first) == 0 {
		return 0
	}
	if first[0] < 0x80 {
		return uint64(first[0])
	}
	for _, digit := range r.take(uint64(-first[0])) {
		n = n<<8 | uint64(digit)
	}
	return n
}

func (r *gobReader) bytes() gobReader { return r.take(r.uint()) }

func (r *gobReader) take(n uint64) (b gobReader) {
	if n > uint64(len(*r)) {
		*r = nil
		return nil
	}
	b, *r = (*r)[:n], (*r)[n:]
	return b
}

// A part is a field of a described type, or without a name its key or its element.
type part struct {
	name string
	id   uint64
}

// part reads a struct of a name, which may be left out, and the number of a type.
func (r *gobReader) part() (p part) {
	if r.uint() == 1 {
		p.name = string(r.bytes())
		r.uint()
	}
	p.id = r.uint() / 2
	r.uint() // the end of the struct
	return p
}

// parts reads the rest of a description, after its number. The element comes last.
func (r *gobReader) parts() (parts []part) {
	const arrayType, sliceType, structType, mapType = 1, 2, 3, 4
	form := r.uint()
	r.uint()
	r.part() // the type itself
	r.uint()
	switch form {
	case arrayType, sliceType:
		parts = []part{{id: r.uint() / 2}}
	case mapType:
		key := part{id: r.uint() / 2}
		r.uint()
		parts = []part{key, {id: r.uint() / 2}}
	case structType:
		for range min(r.uint(), uint64(len(*r))) {
			parts = append(parts, r.part())
		}
	}
	return parts
}

// checkFields refuses the gob of a type with a field that c's type lacks, which gob would
// skip. It cannot see the fields of what an interface holds.
func (c *codec) checkFields(stream []byte) error {
	r, types := gobReader(stream), describedTypes{parts: map[uint64][]part{}, checked: map[match]bool{}}
	for {
		block := r.bytes()
		id := block.uint()
		if id%2 == 0 {
			return types.check(id/2, c.box)
		}
		types.parts[id/2+1] = block.parts()
	}
}

// describedTypes are the sender's.
type describedTypes struct {
	parts   map[uint64][]part // by number
	checked map[match]bool
}

type match struct {
	id    uint64
	local reflect.Type
}

// check compares a type of the sender with the one that it is read into. It leaves other
// differences than a missing field to gob.
func (d describedTypes) check(id uint64, local reflect.Type) error {
	if d.checked[match{id, local}] {
		return nil
	}
	d.checked[match{id, local}] = true
	if local.Kind() == reflect.Pointer {
		return d.check(id, local.Elem())
	}
	for i, p := range d.parts[id] {
		var into reflect.Type
		switch kind := local.Kind(); {
		case kind == reflect.Struct && p.name != "":
			f, found := local.FieldByName(p.name)
			if !found {
				return refuse(ErrWrongType, "the sender's type has the field %q, which %v lacks here: do all run the same build?", p.name, local)
			}
			into = f.Type
		case kind == reflect.Map && i == 0:
			into = local.Key()
		case kind == reflect.Map || kind == reflect.Slice || kind == reflect.Array:
			into = local.Elem()
		default:
			continue
		}
		if err := d.check(p.id, into); err != nil {
			return err
		}
	}
	return nil
}
