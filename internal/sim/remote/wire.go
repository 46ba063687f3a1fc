package remote

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"reflect"
	"time"

	"github.com/parley/parley/internal/sim"
)

// wires is the [sim.Remote] of a Host. Each link is a gob stream of its own, so that a
// type is described once, and an endpoint that has closed can drop its envelopes unread.
type wires struct{ host Host }

func (wires) Carries(conversation string, message reflect.Type) error {
	return Carries(conversation, message)
}

func (ws wires) Dial(address Envelope, message reflect.Type) sim.Wire {
	w := &wire{host: ws.host, address: address, inspect: Inspector(message)}
	w.encoder = gob.NewEncoder(&w.buffer)
	return w
}

func (wires) NewDecoder() sim.Decoder {
	d := new(decoder)
	d.decoder = gob.NewDecoder(&d.buffer)
	return d
}

type wire struct {
	host    Host
	address Envelope
	inspect func(reflect.Value) error // nil if every value arrives whole
	buffer  bytes.Buffer
	encoder *gob.Encoder
	broken  error // the stream has a hole, so nothing can follow
}

func (w *wire) Send(box any, id uint64, delay time.Duration) error {
	if w.broken == nil {
		if err := w.forward(box, id, delay); err != nil {
			w.broken = fmt.Errorf("sending to node %d on %q: %w", w.address.To, w.address.Path[len(w.address.Path)-1].Name, err)
		}
	}
	return w.broken
}

func (w *wire) forward(box any, id uint64, delay time.Duration) error {
	if w.inspect != nil {
		if err := w.inspect(reflect.ValueOf(box).Elem().Field(0)); err != nil {
			return err
		}
	}
	w.buffer.Reset()
	if err := w.encoder.Encode(box); err != nil {
		return err
	}
	v := w.address
	v.ID, v.Delay, v.Body = id, delay, w.buffer.Bytes()
	return w.host.Forward(v)
}

type decoder struct {
	buffer  bytes.Buffer
	decoder *gob.Decoder
}

// Decode may run on no process's goroutine, so it catches a panic in the type's own unmarshaler.
func (d *decoder) Decode(body []byte, box any) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
		}
	}()
	d.buffer.Write(body)
	if err = d.decoder.Decode(box); err == nil && d.buffer.Len() > 0 {
		err = fmt.Errorf("%d bytes are left over", d.buffer.Len())
	}
	return err
}
