package wire

import (
	"bytes"
	"encoding/gob"
	"reflect"
)

// An encoder writes a gob stream of messages of one type, each in its box. After an
// error the stream has a hole, and nothing can follow.
type encoder struct {
	box reflect.Value
	out bytes.Buffer
	gob *gob.Encoder
}

func (c *codec) newEncoder() *encoder {
	e := &encoder{box: reflect.New(c.box)}
	e.gob = gob.NewEncoder(&e.out)
	return e
}

// encode returns the next part of the stream, which is valid until the next call.
// The message must have passed its inspection.
func (e *encoder) encode(message reflect.Value) ([]byte, error) {
	e.out.Reset()
	e.box.Elem().Field(0).Set(message)
	defer e.box.Elem().SetZero()
	if err := e.gob.EncodeValue(e.box); err != nil {
		return nil, refusal{ErrUnsendable, err}
	}
	return e.out.Bytes(), nil
}

// A decoder reads what an encoder wrote.
type decoder struct {
	box reflect.Value
	in  bytes.Reader
	gob *gob.Decoder
}

func (c *codec) newDecoder() *decoder {
	d := &decoder{box: reflect.New(c.box)}
	d.gob = gob.NewDecoder(&d.in)
	return d
}

// decode reads the next part of the stream. It may run on no process's goroutine, so it
// catches a panic in the type's own unmarshaler.
func (d *decoder) decode(part []byte, into reflect.Value) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = refuse(ErrUndecodable, "decoding it panicked: %v", v)
		}
		d.in.Reset(nil)
		d.box.Elem().SetZero()
	}()
	d.in.Reset(part)
	if err := d.gob.DecodeValue(d.box); err != nil {
		return refusal{ErrUndecodable, err}
	}
	if d.in.Len() > 0 {
		return refuse(ErrUndecodable, "%d bytes are left over", d.in.Len())
	}
	into.Set(d.box.Elem().Field(0))
	return nil
}
