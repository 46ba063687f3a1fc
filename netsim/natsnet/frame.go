package natsnet

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/parley/parley/internal/field"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
)

// The wire format is laid out in docs/internals/wire.md, and pinned by testdata/v1.txt.
// Every version must keep the header, so that hosts can tell that they differ.
const (
	magic      = "PRLY"
	version    = 1
	headerSize = len(magic) + 1 + 1 + len(hostID{}) + 8
)

// A hostID is drawn afresh for each start, so that a restarted host is a stranger.
type hostID [8]byte

func (id hostID) String() string { return hex.EncodeToString(id[:]) }

type kind byte

const (
	kindJoin kind = iota + 1 // these nodes run here
	kindData                 // envelopes for one host; every other kind is for all
	kindBeat                 // this host is alive
	kindStop                 // a process called Stop
	kindFail                 // the run has failed
	kindDone                 // the processes here have returned, and their envelopes are stored
	kindBye                  // this host has seen that all are done
)

// A frame is one message in the stream.
type frame struct {
	version byte
	kind    kind
	from    hostID
	number  uint64 // from 1, counted for each recipient: one host, or all

	claim     claim  // join
	envelopes []byte // data: see wire.EnvelopeReader

	cursor uint64   // beat, done: how far the sender has read the stream
	stored []uint64 // beat, done: its data frames that the broker has taken, by recipient

	lost bool   // fail: the cause is ErrHostLost
	text string // fail
}

// A claim is what a host brings to a run.
type claim struct {
	size      int // of the graph
	graph     wire.Fingerprint
	seed      uint64
	chosen    bool // the user gave the seed
	lostAfter time.Duration
	nodes     spans
}

func (f *frame) encode() []byte {
	b := append([]byte(magic), version, byte(f.kind))
	b = binary.BigEndian.AppendUint64(append(b, f.from[:]...), f.number)
	switch f.kind {
	case kindJoin:
		c := f.claim
		b = append(field.AppendInts(b, c.size), c.graph[:]...)
		b = field.AppendBool(field.AppendUint(b, c.seed), c.chosen)
		b = field.AppendInts(field.AppendUint(b, uint64(c.lostAfter)), len(c.nodes))
		end := 0
		for _, s := range c.nodes {
			b, end = field.AppendInts(b, s.first-end, s.end-s.first), s.end
		}
	case kindData:
		b = append(b, f.envelopes...)
	case kindBeat, kindDone:
		b = field.AppendInts(field.AppendUint(b, f.cursor), len(f.stored))
		for _, n := range f.stored {
			b = field.AppendUint(b, n)
		}
	case kindFail:
		b = field.AppendBytes(field.AppendBool(b, f.lost), f.text)
	}
	return b
}

// decodeFrame reads a frame, which shares b. Of another version it reads just the header.
func decodeFrame(b []byte) (frame, error) {
	if len(b) < headerSize || string(b[:len(magic)]) != magic {
		return frame{}, errors.New("it lacks the header")
	}
	s := field.Scanner{Rest: b[len(magic):]}
	f := frame{version: s.Take(1)[0], kind: kind(s.Take(1)[0]), from: hostID(s.Take(len(hostID{})))}
	f.number = binary.BigEndian.Uint64(s.Take(8))
	if f.version != version {
		return f, nil
	}
	switch f.kind {
	case kindJoin:
		f.claim = scanClaim(&s)
	case kindData:
		f.envelopes = s.Take(len(s.Rest))
	case kindBeat, kindDone:
		f.cursor = s.Uint(math.MaxUint64)
		f.stored = make([]uint64, s.Count())
		for i := range f.stored {
			f.stored[i] = s.Uint(math.MaxUint64)
		}
	case kindFail:
		f.lost, f.text = s.Bool(), string(s.Bytes())
	case kindStop, kindBye:
	default:
		return f, fmt.Errorf("its kind, %d, is unknown", f.kind)
	}
	return f, s.Finish()
}

func scanClaim(s *field.Scanner) (c claim) {
	c.size = s.Int(sim.MaxNodes)
	copy(c.graph[:], s.Take(len(c.graph)))
	c.seed, c.chosen = s.Uint(math.MaxUint64), s.Bool()
	c.lostAfter = time.Duration(s.Uint(math.MaxInt64))
	end := 0
	for range s.Count() {
		first := end + s.Int(c.size-end)
		end = first + s.Int(c.size-first)
		if end == first {
			s.Fail(field.ErrRange)
			break
		}
		c.nodes = append(c.nodes, span{first, end})
	}
	if len(c.nodes) == 0 || c.lostAfter < minLostAfter {
		s.Fail(field.ErrRange)
	}
	return c
}
