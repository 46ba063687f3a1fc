package natsnet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/remote"
	"github.com/parley/parley/topology"
)

// appendAddress encodes the conversation that an envelope belongs to.
func appendAddress(b []byte, p *remote.Envelope) []byte {
	b = appendInts(appendBytes(b, p.Type), len(p.Path))
	for _, s := range p.Path {
		b = binary.AppendUvarint(appendBytes(b, s.Name), s.Seq)
	}
	return b
}

// appendEnvelope encodes an envelope. An empty address stands for that of the envelope
// before it in the frame.
func appendEnvelope(b, address []byte, p *remote.Envelope) []byte {
	b = appendInts(appendBytes(b, address), p.From, p.To, int(p.Port))
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(p.Delay)), p.ID)
	return appendBytes(b, p.Body)
}

// envelopeOverhead is the most that appendEnvelope adds to the address and the body.
const envelopeOverhead = 5*binary.MaxVarintLen32 + 2*binary.MaxVarintLen64

// readEnvelopes passes the envelopes of a data frame to deliver, until either fails.
func readEnvelopes(b []byte, deliver func(remote.Envelope) error) error {
	var p remote.Envelope
	for s := (scanner{rest: b}); len(s.rest) > 0; {
		if address := s.bytes(); len(address) > 0 {
			if err := readAddress(address, &p); err != nil {
				s.fail(err)
			}
		} else if p.Path == nil {
			s.fail(errors.New("a message has no address"))
		}
		p.From, p.To, p.Port = s.int(sim.MaxNodes), s.int(sim.MaxNodes), topology.Port(s.int(math.MaxInt32))
		p.Delay, p.ID = time.Duration(s.uint(math.MaxInt64)), s.uint(math.MaxUint64)
		p.Body = s.bytes()
		if s.err != nil {
			return fmt.Errorf("a frame is malformed: %w", s.err)
		}
		if err := deliver(p); err != nil {
			return err
		}
	}
	return nil
}

func readAddress(b []byte, p *remote.Envelope) error {
	s := scanner{rest: b}
	p.Type = string(s.bytes())
	p.Path = make([]sim.Segment, s.count())
	for i := range p.Path {
		p.Path[i] = sim.Segment{Name: string(s.bytes()), Seq: s.uint(math.MaxUint64), Child: i < len(p.Path)-1}
	}
	return s.finish()
}
