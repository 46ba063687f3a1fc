package natsnet

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/parley/parley/internal/sim"
)

// The wire format is laid out in docs/hosts.md, and pinned by testdata/v1.txt.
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
	envelopes []byte // data: see readEnvelopes

	cursor uint64   // beat, done: how far the sender has read the stream
	stored []uint64 // beat, done: its data frames that the broker has taken, by recipient

	lost bool   // fail: the cause is ErrHostLost
	text string // fail
}

// A claim is what a host brings to a run.
type claim struct {
	size      int // of the graph
	graph     fingerprint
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
		b = append(appendInts(b, c.size), c.graph[:]...)
		b = appendBool(binary.AppendUvarint(b, c.seed), c.chosen)
		b = appendInts(binary.AppendUvarint(b, uint64(c.lostAfter)), len(c.nodes))
		end := 0
		for _, s := range c.nodes {
			b, end = appendInts(b, s.first-end, s.end-s.first), s.end
		}
	case kindData:
		b = append(b, f.envelopes...)
	case kindBeat, kindDone:
		b = appendInts(binary.AppendUvarint(b, f.cursor), len(f.stored))
		for _, n := range f.stored {
			b = binary.AppendUvarint(b, n)
		}
	case kindFail:
		b = appendBytes(appendBool(b, f.lost), f.text)
	}
	return b
}

// decodeFrame reads a frame, which shares b. Of another version it reads just the header.
func decodeFrame(b []byte) (frame, error) {
	if len(b) < headerSize || string(b[:len(magic)]) != magic {
		return frame{}, errors.New("it lacks the header")
	}
	s := scanner{rest: b[len(magic):]}
	f := frame{version: s.take(1)[0], kind: kind(s.take(1)[0]), from: hostID(s.take(len(hostID{})))}
	f.number = binary.BigEndian.Uint64(s.take(8))
	if f.version != version {
		return f, nil
	}
	switch f.kind {
	case kindJoin:
		f.claim = s.claim()
	case kindData:
		f.envelopes = s.take(len(s.rest))
	case kindBeat, kindDone:
		f.cursor = s.uint(math.MaxUint64)
		f.stored = make([]uint64, s.count())
		for i := range f.stored {
			f.stored[i] = s.uint(math.MaxUint64)
		}
	case kindFail:
		f.lost, f.text = s.bool(), string(s.bytes())
	case kindStop, kindBye:
	default:
		return f, fmt.Errorf("its kind, %d, is unknown", f.kind)
	}
	return f, s.finish()
}

func (s *scanner) claim() (c claim) {
	c.size = s.int(sim.MaxNodes)
	copy(c.graph[:], s.take(len(c.graph)))
	c.seed, c.chosen = s.uint(math.MaxUint64), s.bool()
	c.lostAfter = time.Duration(s.uint(math.MaxInt64))
	end := 0
	for range s.count() {
		first := end + s.int(c.size-end)
		end = first + s.int(c.size-first)
		if end == first {
			s.fail(errRange)
			break
		}
		c.nodes = append(c.nodes, span{first, end})
	}
	if len(c.nodes) == 0 || c.lostAfter < minLostAfter {
		s.fail(errRange)
	}
	return c
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendBytes[T string | []byte](b []byte, v T) []byte {
	return append(appendInts(b, len(v)), v...)
}

var (
	errShort = errors.New("it is cut short")
	errRange = errors.New("a number is out of range")
)

// A scanner reads fields. After the first error it gives zeros.
type scanner struct {
	rest []byte
	err  error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.rest, s.err = nil, err
	}
}

func (s *scanner) finish() error {
	if len(s.rest) > 0 {
		return fmt.Errorf("%d bytes are left over", len(s.rest))
	}
	return s.err
}

func (s *scanner) take(n int) (b []byte) {
	if n > len(s.rest) {
		s.fail(errShort)
		return nil
	}
	b, s.rest = s.rest[:n], s.rest[n:]
	return b
}

func (s *scanner) uint(most uint64) uint64 {
	v, n := binary.Uvarint(s.rest)
	switch {
	case n == 0:
		s.fail(errShort)
	case n < 0 || v > most:
		s.fail(errRange)
	default:
		s.rest = s.rest[n:]
		return v
	}
	return 0
}

func (s *scanner) int(most int) int { return int(s.uint(uint64(most))) }

func (s *scanner) bool() bool { return s.uint(1) == 1 }

// count reads how many things follow, each of at least a byte.
func (s *scanner) count() int {
	n := s.int(math.MaxInt32)
	if n > len(s.rest) {
		s.fail(errShort)
		return 0
	}
	return n
}

func (s *scanner) bytes() []byte { return s.take(s.count()) }
