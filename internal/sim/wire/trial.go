package wire

import (
	"bytes"
	"encoding/gob"
	"reflect"
	"sync"
)

// Reflection shows neither gob's register nor which type declares a method. What
// depends on those is learnt by passing a value through gob, until its type has
// been seen to come out whole.
var wholeInInterface, wholeThoughEmbedding sync.Map // sets of reflect.Type

// trial returns what gob makes of v. If gob fails it returns the zero Value, and
// leaves the error to the real encoding or decoding.
func trial(v reflect.Value) (got reflect.Value) {
	defer func() { _ = recover() }() // from the type's own methods
	var buffer bytes.Buffer
	sent, received := reflect.New(v.Type()), reflect.New(v.Type())
	sent.Elem().Set(v)
	if gob.NewEncoder(&buffer).EncodeValue(sent) != nil || gob.NewDecoder(&buffer).DecodeValue(received) != nil {
		return reflect.Value{}
	}
	return received.Elem()
}

// tryInterface refuses a pointer behind an interface if the type was registered
// as a value, and the reverse: each arrives as what was registered.
func tryInterface(v reflect.Value) error {
	if _, whole := wholeInInterface.Load(v.Type()); whole {
		return nil
	}
	boxed := v.Interface()
	got := trial(reflect.ValueOf(&boxed).Elem())
	if !got.IsValid() {
		return nil
	}
	got = got.Elem()
	if got.Type() != v.Type() {
		return refuse(ErrUnsendable, "gob would turn a %v behind an interface into a %v: send the form that was given to gob.Register", v.Type(), got.Type())
	}
	wholeInInterface.Store(v.Type(), true)
	return nil
}

// embeddedMarshaler returns the index of a field that may have lent its marshaler
// to the struct t, or *t. It returns -1 if there is none.
func embeddedMarshaler(t reflect.Type) int {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if own, _ := marshals(t); !own || t.Kind() != reflect.Struct {
		return -1
	}
	for f := range t.Fields() {
		if own, _ := marshals(f.Type); own && f.Anonymous {
			return f.Index[0]
		}
	}
	return -1
}

// tryEmbedded refuses a struct of which only the embedded marshaler would arrive.
func tryEmbedded(v reflect.Value) error {
	if _, whole := wholeThoughEmbedding.Load(v.Type()); whole {
		return nil
	}
	field, embedded := besideMarshaler(v)
	if field == "" {
		return nil
	}
	got := trial(v)
	if !got.IsValid() {
		return nil
	}
	if arrived, _ := besideMarshaler(got); arrived == "" {
		return refuse(ErrUnsendable, "gob would drop the field %s of %v, which has the marshaler of its embedded %s: make that a named field", field, v.Type(), embedded)
	}
	wholeThoughEmbedding.Store(v.Type(), true)
	return nil
}

// besideMarshaler names a field that holds something, and the embedded marshaler
// beside it, in the struct v or in one that it embeds. The names are empty if there is none.
func besideMarshaler(v reflect.Value) (field, embedded string) {
	for v.Kind() == reflect.Struct {
		t := v.Type()
		lender := embeddedMarshaler(t)
		if lender < 0 {
			break
		}
		for i := range v.NumField() {
			if f := v.Field(i); i != lender && !f.IsZero() && !omitted(f) {
				return t.Field(i).Name, t.Field(lender).Name
			}
		}
		v = v.Field(lender)
	}
	return "", ""
}
