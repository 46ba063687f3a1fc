package job

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parley/parley/internal/field"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/netsim/job/internal/stream"
)

// version is that of packets and records together. docs/internals/jobs.md describes them.
const version = 1

type kind uint8

const (
	kindCall kind = iota // who is there?
	kindHere             // the answer
	kindData             // part of a stream
	kindEnd              // the attempt is over
)

// A packet is all that members send each other.
type packet struct {
	Kind    kind
	Attempt uint64
	Ticket  uint64        // of kindHere, the sender's, or 0 if it is busy; of kindData, the receiver's
	Stream  stream.Packet // of kindData
	Verdict verdict       // of kindEnd
}

// String leaves out the bytes of a segment, which differ between two runs of one seed.
func (p packet) String() string {
	id := p.Attempt >> 48
	switch {
	case p.Kind == kindCall:
		return fmt.Sprintf("call %04x", id)
	case p.Kind == kindHere && p.Ticket == 0:
		return fmt.Sprintf("busy %04x", id)
	case p.Kind == kindHere:
		return fmt.Sprintf("here %04x", id)
	case p.Kind == kindEnd:
		return fmt.Sprintf("end %04x: %s", id, p.Verdict.String())
	case len(p.Stream.Data) == 0 && p.Stream.Sending > 0:
		return fmt.Sprintf("probe %04x", id)
	case len(p.Stream.Data) == 0:
		return fmt.Sprintf("ack %04x below %d", id, p.Stream.Ack)
	}
	return fmt.Sprintf("segment %04x no. %d", id, p.Stream.Seq)
}

// WireSize is for netsim.Bandwidth.
func (p packet) WireSize() int64 { return int64(len(p.Stream.Data)) }

// AppendWire encodes p. Its segment is gob already, and a second gob would copy that many times.
func (p packet) AppendWire(b wire.Buffer) wire.Buffer {
	b = append(b, version, byte(p.Kind))
	b = binary.BigEndian.AppendUint64(b, p.Attempt)
	b = binary.BigEndian.AppendUint64(b, p.Ticket)
	switch s, v := &p.Stream, &p.Verdict; p.Kind {
	case kindData:
		return field.AppendBytes(appendUints(b, s.Seq, s.Sending, s.Ack, s.Held, s.Echo), s.Data)
	case kindEnd:
		return field.AppendBytes(field.AppendInts(b, int(v.Outcome), v.Silent, v.Witness), v.Text)
	}
	return b
}

// packetHeader is the bytes that packets of all kinds begin with.
const packetHeader = 18

// ParseWire is the reverse of AppendWire. It keeps b.
func (p *packet) ParseWire(b wire.Buffer) error {
	if len(b) > 0 && b[0] != version {
		return fmt.Errorf("the job's packet is of version %d, and this member reads version %d", b[0], version)
	}
	if len(b) < packetHeader || kind(b[1]) > kindEnd {
		return errors.New("the job's packet is malformed")
	}
	*p = packet{Kind: kind(b[1]), Attempt: binary.BigEndian.Uint64(b[2:]), Ticket: binary.BigEndian.Uint64(b[10:])}
	s := field.Scanner{Rest: b[packetHeader:]}
	switch p.Kind {
	case kindData:
		for _, number := range [...]*uint64{&p.Stream.Seq, &p.Stream.Sending, &p.Stream.Ack, &p.Stream.Held, &p.Stream.Echo} {
			*number = s.Uint(math.MaxUint64)
		}
		p.Stream.Data = s.Bytes()
	case kindEnd:
		p.Verdict = verdict{Outcome: outcome(s.Int(int(succeeded))), Silent: s.Int(sim.MaxNodes), Witness: s.Int(sim.MaxNodes), Text: string(s.Bytes())}
	}
	return s.Finish()
}
