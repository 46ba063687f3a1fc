package serve

import (
	"fmt"
	"go/token"
	"reflect"
)

// Limits on the types of one message. Compiling them is where gob would otherwise
// spend time and memory in proportion to the square of their length.
const (
	maxDescriptions = 64 << 10 // bytes
	maxSteps        = 8 << 10
)

var errComplex = fmt.Errorf("the message's types are too complex: the limits are %d bytes of description and %d fields and elements", maxDescriptions, maxSteps)

// A form is how a value is laid out in a gob.
type form int

const (
	number form = iota + 1
	complexNumber
	text // a string or a []byte
	marshaled
	iface
	array
	slice
	dictionary
	structure
)

// A wireType is a type as a gob describes it.
type wireType struct {
	form          form
	keyID, elemID int
	length        int
	wireFields    []wireField
}

type wireField struct {
	name string
	id   int
}

const (
	interfaceID = 8
	firstUserID = 64
)

// builtin has the types that need no description: bool, int, uint, float, []byte,
// string, complex and interface.
var builtin = [...]wireType{1: {form: number}, {form: number}, {form: number}, {form: number},
	{form: text}, {form: text}, {form: complexNumber}, interfaceID: {form: iface}}

// A schema is the types that a stream has described, and the steps by which gob
// would decode them. After an error it cannot be used again.
type schema struct {
	types        map[int]wireType
	descriptions []byte // of all of them, as a stream
	extended     bool   // one was described in the midst of a value

	wholes  map[pairing]part
	decoded map[reflect.Type]*step
	skipped map[int]*step // structs
	steps   int
}

type pairing struct {
	id    int
	local reflect.Type
}

// A step is a wireType, with the Go type that receives it.
type step struct {
	wireType
	id        int
	local     reflect.Type // never a pointer; nil if the receiver lacks the field, and gob skips it
	key, elem part
	fields    []part
}

// A part is a field, key or element.
type part struct {
	*step
	size    int // in its container
	pointee int // allocated for it, if it is a pointer
}

func newSchema(types []byte) (*schema, error) {
	s := &schema{types: map[int]wireType{}, wholes: map[pairing]part{}, decoded: map[reflect.Type]*step{}, skipped: map[int]*step{}}
	r := gobReader{rest: types}
	for r.left() > 0 {
		r.nextBlock()
		s.describe(&r)
		if len(r.block) > 0 {
			r.fail(errMalformed)
		}
	}
	return s, r.err
}

// footprint is a generous guess at the memory of s, and of a decoder that matches it.
func (s *schema) footprint() int { return 2048 + 64*len(s.descriptions) + 512*s.steps }

func (s *schema) lookUp(id int) wireType {
	if id >= 0 && id < len(builtin) {
		return builtin[id]
	}
	return s.types[id]
}

// describe reads a type's number, negated, and its description.
func (s *schema) describe(r *gobReader) {
	whole := r.block
	id := -r.int()
	if _, known := s.types[id]; known || id < firstUserID {
		r.fail(errMalformed)
	}
	// The description is a struct with one field for each form, of which one is set.
	forms := [...]form{0, array, slice, structure, dictionary, marshaled, marshaled, marshaled}
	t := wireType{form: forms[r.upTo(len(forms)-1)]}
	for i := r.field(-1, 3); i >= 0; i = r.field(i, 3) {
		switch {
		case i == 0:
			readField(r) // the type's own name and number
		case i == 1 && t.form == structure:
			count := r.upTo(len(r.block))
			if count > maxSteps {
				r.fail(errComplex)
			}
			for ; count > 0 && r.err == nil; count-- {
				t.wireFields = append(t.wireFields, readField(r))
			}
		case i == 1 && t.form == dictionary:
			t.keyID = r.int()
		case i == 1 && (t.form == array || t.form == slice), i == 2 && t.form == dictionary:
			t.elemID = r.int()
		case i == 2 && t.form == array:
			t.length = r.int()
		default:
			r.fail(errMalformed)
		}
	}
	r.upTo(0)
	if t.form == 0 || t.length < 0 {
		r.fail(errMalformed)
	}
	whole = whole[:len(whole)-len(r.block)]
	if len(s.descriptions)+len(whole) > maxDescriptions {
		r.fail(errComplex)
	}
	if r.err == nil {
		s.types[id], s.descriptions = t, appendBytes(s.descriptions, whole)
	}
}

func readField(r *gobReader) (f wireField) {
	for i := r.field(-1, 2); i >= 0; i = r.field(i, 2) {
		if i == 0 {
			f.name = string(r.bytes())
		} else {
			f.id = r.int()
		}
	}
	return f
}

// containers gives the kind of Go type that each form with parts needs.
var containers = map[form]reflect.Kind{array: reflect.Array, slice: reflect.Slice, dictionary: reflect.Map, structure: reflect.Struct}

// planWhole is plan for the value of a stream or of an interface.
func (s *schema) planWhole(id int, local reflect.Type) (p part, err error) {
	p, ok := s.wholes[pairing{id, local}]
	if !ok {
		p, err = s.plan(id, local, map[int]*step{})
		s.wholes[pairing{id, local}] = p
	}
	return p, err
}

// plan returns the part in which the type id is decoded as local, or skipped if
// that is nil. gob compiles the skipping of each field anew, except for structs;
// skipping has those steps of the present field.
func (s *schema) plan(id int, local reflect.Type, skipping map[int]*step) (p part, err error) {
	s.steps++
	if s.steps > maxSteps {
		return p, errComplex
	}
	wire := s.lookUp(id)
	if wire.form == 0 {
		return p, errMalformed
	}
	if local != nil {
		p.size = int(local.Size())
		for depth := 0; local.Kind() == reflect.Pointer && depth < maxDepth; depth++ { // type P *P has no end
			local = local.Elem()
			p.pointee += int(local.Size())
		}
	}
	kind, hasParts := containers[wire.form]
	if wire.form == structure {
		skipping = s.skipped
	}
	switch {
	case !hasParts:
	case local == nil:
		p.step = skipping[id]
	case local.Kind() != kind:
		return p, fmt.Errorf("the message has a type of kind %v where this member has %v", kind, local)
	default:
		// gob may read the second by the description of the first, and so not as we do.
		p.step = s.decoded[local]
		if p.step != nil && p.id != id {
			return p, fmt.Errorf("the message has two types where this member has only %v", local)
		}
	}
	if p.step != nil {
		return p, nil
	}
	p.step = &step{wireType: wire, id: id, local: local}
	switch {
	case !hasParts:
		return p, nil
	case local == nil:
		skipping[id] = p.step
	default:
		s.decoded[local] = p.step
	}
	return p, s.planParts(p.step, skipping)
}

func (s *schema) planParts(st *step, skipping map[int]*step) (err error) {
	if st.form == structure {
		for _, f := range st.wireFields {
			p, err := s.plan(f.id, fieldOf(st.local, f.name), map[int]*step{})
			if err != nil {
				return err
			}
			st.fields = append(st.fields, p)
		}
		return nil
	}
	var key, elem reflect.Type
	if st.local != nil {
		elem = st.local.Elem()
		if st.form == dictionary {
			key = st.local.Key()
		}
	}
	if st.form == dictionary {
		st.key, err = s.plan(st.keyID, key, skipping)
		if err != nil {
			return err
		}
	}
	st.elem, err = s.plan(st.elemID, elem, skipping)
	return err
}

// fieldOf returns the type of the field that gob would fill, or nil.
func fieldOf(t reflect.Type, name string) reflect.Type {
	if t == nil || !token.IsExported(name) {
		return nil
	}
	f, _ := t.FieldByName(name)
	return f.Type
}
