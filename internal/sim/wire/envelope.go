package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/parley/parley/internal/field"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// An Envelope is a message between hosts. Its Body is the next part of its link's gob stream.
type Envelope = sim.Envelope

// AppendAddress encodes the conversation that an envelope belongs to.
func AppendAddress(b []byte, v *Envelope) []byte {
	b = field.AppendBytes(b, v.Type)
	b = field.AppendInts(b, len(v.Path))
	for _, s := range v.Path {
		b = field.AppendBytes(b, s.Name)
		b = field.AppendUint(b, s.Seq)
	}
	return b
}

// AppendEnvelope encodes an envelope. An empty address stands for that of the one before it.
func AppendEnvelope(b, address []byte, v *Envelope) []byte {
	b = field.AppendBytes(b, address)
	b = field.AppendInts(b, v.From, v.To, int(v.Port))
	b = field.AppendUint(b, uint64(v.Delay))
	b = field.AppendUint(b, v.ID)
	return field.AppendBytes(b, v.Body)
}

// EnvelopeOverhead is the most that [AppendEnvelope] adds to the address and the body.
const EnvelopeOverhead = 5*binary.MaxVarintLen32 + 2*binary.MaxVarintLen64

// An EnvelopeReader reads what [AppendEnvelope] wrote. It keeps the last address from
// one call to the next. The zero value has none.
type EnvelopeReader struct{ last Envelope }

// Read passes the whole envelopes in b to deliver, until either fails. Their bodies share b.
func (r *EnvelopeReader) Read(b []byte, deliver func(Envelope) error) error {
	s, v := field.Scanner{Rest: b}, &r.last
	defer func() { v.Body = nil }()
	for len(s.Rest) > 0 {
		if err := r.readAddress(s.Bytes()); err != nil {
			s.Fail(err)
		}
		v.From, v.To, v.Port = s.Int(sim.MaxNodes), s.Int(sim.MaxNodes), topology.Port(s.Int(math.MaxInt32))
		v.Delay, v.ID = time.Duration(s.Uint(math.MaxInt64)), s.Uint(math.MaxUint64)
		v.Body = s.Bytes()
		if s.Err != nil {
			return fmt.Errorf("an envelope is malformed: %w", s.Err)
		}
		if err := deliver(*v); err != nil {
			return err
		}
	}
	return nil
}

func (r *EnvelopeReader) readAddress(b []byte) error {
	if len(b) == 0 {
		if r.last.Path == nil {
			return errors.New("a message has no address")
		}
		return nil
	}
	s := field.Scanner{Rest: b}
	r.last.Type = string(s.Bytes())
	path := make([]sim.Segment, s.Count())
	for i := range path {
		path[i] = sim.Segment{Name: string(s.Bytes()), Seq: s.Uint(math.MaxUint64), Child: i < len(path)-1}
	}
	r.last.Path = path
	return s.Finish()
}
