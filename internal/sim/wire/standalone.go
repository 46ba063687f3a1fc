package wire

import (
	"bytes"
	"math"
	"reflect"
	"slices"
)

// A message that stands alone is a whole gob stream: the descriptions of its types,
// and then its value. Most of the cost of such a stream is in the descriptions. So a
// sender keeps an encoder that has written them, and copies them into each message,
// and a receiver keeps a decoder that has read them.
//
// The type of a value behind an interface is described in the midst of the value, and
// only once. An encoder that has done so is thrown away, and a decoder that refuses to
// hear of it twice is replaced.

// Marshal encodes a value that stands alone. It refuses one that would not arrive
// whole, or that takes more than limit bytes.
func Marshal[T any](v T, limit int) ([]byte, error) {
	b := budget{bytes: limit, name: "the limit", memory: math.MaxInt}
	data, err := appendStandalone(nil, reflect.ValueOf(&v).Elem(), b)
	if err == nil && len(data) > limit {
		return nil, b.exceeded(len(data))
	}
	return data, err
}

// Unmarshal decodes what [Marshal] returned, or the body of a packet.
func Unmarshal[T any](data []byte) (v T, err error) {
	err = codecOf(reflect.TypeFor[T]()).decodeStandalone(data, reflect.ValueOf(&v).Elem())
	return v, err
}

// A Native is a pointer to one of Parley's own messages that has a format of its own,
// which takes the place of gob where the message stands alone.
type Native interface {
	// AppendWire appends the message.
	AppendWire(b Buffer) Buffer
	// ParseWire sets the message, and may keep b.
	ParseWire(b Buffer) error
}

// A Buffer is bytes under a name that users cannot spell, so no type of theirs is a [Native].
type Buffer []byte

type primedEncoder struct {
	*encoder
	types []byte // the descriptions that it has written
}

// appendStandalone appends an addressable message, and leaves room for a checksum.
func appendStandalone(b []byte, message reflect.Value, limit budget) ([]byte, error) {
	c := codecOf(message.Type())
	if c.native {
		return message.Addr().Interface().(Native).AppendWire(b), nil
	}
	found, err := c.inspect(message, limit)
	if err != nil {
		return nil, err
	}
	e, primed := c.encoders.Get().(*primedEncoder)
	if !primed {
		e = &primedEncoder{encoder: c.newEncoder()}
	}
	value, err := e.encode(message)
	if err != nil {
		return nil, err
	}
	if !primed {
		e.types = bytes.Clone(descriptions(value))
		value = value[len(e.types):]
	}
	b = slices.Grow(b, len(e.types)+len(value)+checksumSize)
	b = append(append(b, e.types...), value...)
	if !found.describes {
		c.encoders.Put(e)
	}
	return b, nil
}

// primedDecoders has a decoder for each text of the descriptions, whose numbers differ
// from one process to another.
type primedDecoders map[string]*decoder

const maxPrimedDecoders = 64

func (c *codec) decodeStandalone(stream []byte, into reflect.Value) error {
	if c.native {
		if err := into.Addr().Interface().(Native).ParseWire(stream); err != nil {
			return refusal{ErrUndecodable, err}
		}
		return nil
	}
	primed, _ := c.decoders.Get().(primedDecoders)
	if primed == nil || len(primed) > maxPrimedDecoders {
		primed = primedDecoders{}
	}
	defer c.decoders.Put(primed)
	types := descriptions(stream)
	if d := primed[string(types)]; d != nil {
		if err := d.decode(stream[len(types):], into); err == nil {
			return nil
		}
		delete(primed, string(types))
	}
	d := c.newDecoder()
	if err := d.decode(stream, into); err != nil {
		return err
	}
	primed[string(types)] = d
	return nil
}
