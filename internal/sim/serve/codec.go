package serve

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"reflect"
	"sync"
)

// Any packet may be lost, so each holds a whole gob stream: the descriptions of
// its types, and then its value. Most of the cost of such a stream is in the
// descriptions. So a sender keeps an encoder that has written them, and copies
// them into each packet, and a receiver keeps a decoder that has read them.
//
// The type of a value behind an interface is described in the midst of the value,
// and only once. An encoder or decoder that has met one cannot be used again.

// boxOf returns struct{ Body M }. The box lets gob carry what it refuses at the
// top level: interfaces and nil pointers. Its field's name is part of the format.
func boxOf(m reflect.Type) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "Body", Type: m}})
}

type encoder struct {
	box    reflect.Value
	out    bytes.Buffer
	gob    *gob.Encoder
	types  []byte
	schema *schema // nil before the first message
}

var encoders sync.Map // the type of a message, to a *sync.Pool of *encoder

// encode makes a packet. It refuses a message that decode would.
func encode(h header, body reflect.Value) ([]byte, error) {
	found, ok := encoders.Load(body.Type())
	if !ok {
		found, _ = encoders.LoadOrStore(body.Type(), new(sync.Pool))
	}
	pool := found.(*sync.Pool)
	e, _ := pool.Get().(*encoder)
	if e == nil {
		e = &encoder{box: reflect.New(boxOf(body.Type()))}
		e.gob = gob.NewEncoder(&e.out)
	}

	e.out.Reset()
	e.box.Elem().Field(0).Set(body)
	err := e.gob.EncodeValue(e.box)
	e.box.Elem().SetZero()
	if err != nil {
		return nil, err
	}
	value := e.out.Bytes()
	if e.schema == nil {
		e.types, value = splitTypes(value)
		e.types = bytes.Clone(e.types)
		e.schema, err = newSchema(e.types)
		if err != nil {
			return nil, err
		}
	}
	packet, err := h.packet(e.types, value)
	if err != nil {
		return nil, err
	}
	if _, err := e.schema.weigh(value, e.box.Type().Elem()); err != nil {
		return nil, err
	}
	if !e.schema.extended {
		pool.Put(e)
	}
	return packet, nil
}

// maxDecoders is roughly the bytes that kept decoders may hold.
const maxDecoders = 8 << 20

// decoders keeps the decoders of one goroutine. The zero value is empty.
type decoders struct {
	kept  map[decoderKey]*decoder
	last  *decoder // one of those, or nil
	bytes int
}

type decoderKey struct {
	message reflect.Type
	types   string // their numbers differ from one process to another
}

type decoder struct {
	key    decoderKey
	box    reflect.Value
	in     bytes.Reader
	gob    *gob.Decoder
	schema *schema
	bytes  int // its share of decoders.bytes; 0 until it is kept
}

// decode sets into to the message in stream, and returns about how many bytes of
// memory that takes.
func (ds *decoders) decode(stream []byte, into reflect.Value) (weight int, err error) {
	types, value := splitTypes(stream)
	d := ds.find(into.Type(), types)
	if d != nil {
		stream = value
	} else {
		d, err = newDecoder(into.Type(), types)
		if err != nil {
			return 0, err
		}
	}
	weight, err = d.decode(stream, value, into)
	if err != nil || d.schema.extended {
		ds.remove(d)
	} else {
		// gob holds on to its last message.
		ds.keep(d, d.schema.footprint()+len(value)+int(into.Type().Size()))
	}
	return weight, err
}

func newDecoder(message reflect.Type, types []byte) (d *decoder, err error) {
	d = &decoder{key: decoderKey{message, string(types)}, box: reflect.New(boxOf(message))}
	d.gob = gob.NewDecoder(&d.in)
	d.schema, err = newSchema(types)
	return d, err
}

// decode reads stream, which ends with value.
func (d *decoder) decode(stream, value []byte, into reflect.Value) (weight int, err error) {
	weight, err = d.schema.weigh(value, d.box.Type().Elem())
	if err != nil {
		return 0, err
	}
	d.in.Reset(stream)
	if err := decodeValue(d.gob, d.box); err != nil {
		return 0, err
	}
	d.in.Reset(nil)
	into.Set(d.box.Elem().Field(0))
	d.box.Elem().SetZero()
	return weight, nil
}

func (ds *decoders) find(message reflect.Type, types []byte) *decoder {
	if d := ds.last; d != nil && d.key.message == message && d.key.types == string(types) {
		return d
	}
	return ds.kept[decoderKey{message, string(types)}]
}

// keep adds d if it is new, notes its size, and drops any decoders to make room.
func (ds *decoders) keep(d *decoder, size int) {
	if ds.kept == nil {
		ds.kept = map[decoderKey]*decoder{}
	}
	if d.bytes == 0 {
		ds.kept[d.key] = d
	}
	ds.bytes += size - d.bytes
	ds.last, d.bytes = d, size
	if ds.bytes <= maxDecoders {
		return
	}
	for _, victim := range ds.kept {
		ds.remove(victim)
		if ds.bytes <= maxDecoders {
			return
		}
	}
}

func (ds *decoders) remove(d *decoder) {
	delete(ds.kept, d.key)
	ds.bytes -= d.bytes
	ds.last = nil
}

// decodeValue catches a panic in a type's own unmarshaler, or in gob.
func decodeValue(d *gob.Decoder, into reflect.Value) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("decoding it panicked: %v", v)
		}
	}()
	return d.DecodeValue(into)
}
