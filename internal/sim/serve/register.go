package serve

import (
	"bytes"
	"encoding/gob"
	"reflect"
	"sync"
)

var register sync.Map // what is known of gob's: from name to reflect.Type

// registered returns the type that was given to gob.Register under a name. gob
// tells that only by decoding a value, so it is given a harmless one of the type
// id. The real value, after its length, is next in r.
func (s *schema) registered(name []byte, id int, r gobReader) (reflect.Type, error) {
	if t, ok := register.Load(string(name)); ok {
		return t.(reflect.Type), nil
	}
	// Planning to skip the type also limits the work of compiling it.
	p, err := s.planWhole(id, nil)
	if err != nil {
		return nil, err
	}
	value := harmless(p.step, &r)
	if r.err != nil {
		return nil, r.err
	}
	block := append(appendUint(nil, interfaceID<<1), 0)
	block = appendBytes(appendUint(appendBytes(block, name), id<<1), value)
	var got any
	decoder := gob.NewDecoder(bytes.NewReader(appendBytes(bytes.Clone(s.descriptions), block)))
	if err := decodeValue(decoder, reflect.ValueOf(&got)); err != nil {
		return nil, err
	}
	register.Store(string(name), reflect.TypeOf(got))
	return reflect.TypeOf(got), nil
}

// harmless returns a value of s that has no count for gob to believe.
func harmless(s *step, r *gobReader) []byte {
	leaf := s
	for depth := 0; leaf.form == array; depth++ {
		leaf = leaf.elem.step
		if depth > maxSteps { // an array of itself
			r.fail(errMalformed)
			return nil
		}
	}
	switch {
	case s.form == structure:
		return []byte{0}
	case leaf.form < iface: // an unmarshaler might refuse anything but the real value
		return r.bytes()
	}
	return appendEmpty([]byte{0}, s, r)
}

// appendEmpty appends an empty struct, slice, map or interface, or an array of those.
func appendEmpty(b []byte, s *step, r *gobReader) []byte {
	if len(b) > 5*r.left() { // in the real value, each of these counts takes a byte
		r.fail(errMalformed)
	}
	b = appendUint(b, s.length)
	for i := 0; i < s.length && r.err == nil; i++ {
		b = appendEmpty(b, s.elem.step, r)
	}
	return b
}
