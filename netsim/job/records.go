package job

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/parley/parley/internal/field"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/netsim/job/internal/stream"
)

// What members say within an attempt travels on their streams, as records. Each has a
// byte for its kind, four for its length, and a body.
type record byte

const (
	recordPing    record = iota // gives an idle stream something to confirm
	recordStart                 // from the caller, before all else
	recordMessage               // from one node to another
	recordStop                  // a node has called Stop
	recordResults               // to the caller: the nodes of this member have returned
	recordPoll                  // from the caller: are they idle?
	recordStatus                // the answer
	recordHalt                  // from the caller: cancel them, and report
	recordReport                // the answer
)

const (
	recordHeader = 5
	maxRecord    = math.MaxInt32 - recordHeader
)

// A peer is another member of an attempt.
type peer struct {
	stream    *stream.Stream
	out       outbox
	ready     [][]byte // reused for the segments that a packet releases
	in        []byte   // what has come, and is not yet a whole record
	envelopes wire.EnvelopeReader
	finished  bool // its results have come
}

func (a *attempt) peer(member int) *peer {
	m := a.member
	if a.peers[member] == nil {
		p := &peer{stream: stream.New(m.timeout, m.now, func(p stream.Packet) { a.transmit(member, p) })}
		p.out.init(m.task.TakesTurns())
		a.peers[member] = p
	}
	return a.peers[member]
}

func (a *attempt) transmit(member int, segment stream.Packet) {
	p := packet{Kind: kindData, Attempt: a.id, Stream: segment}
	if rank := slices.Index(a.Members, member); rank >= 0 {
		p.Ticket = a.Tickets[rank]
	}
	a.member.send(member, p)
}

// write sends a record of the protocol's own.
func (a *attempt) write(member int, kind record, body []byte) {
	p := a.peer(member)
	p.out.write(kind, body)
	a.flushTo(p)
}

// broadcast writes a record from the caller to every other member.
func (a *attempt) broadcast(kind record, body []byte) {
	for _, member := range a.Members[1:] {
		a.write(member, kind, body)
	}
}

func (a *attempt) flush() {
	for _, p := range a.peers {
		if p != nil {
			a.flushTo(p)
		}
	}
}

// flushTo sends as much of what waits for p as its window allows.
func (a *attempt) flushTo(p *peer) {
	for !a.over && p.stream.HasRoom() {
		segment := p.out.take()
		if len(segment) == 0 {
			return
		}
		p.stream.Send(segment, a.member.now)
	}
}

// receive takes in a packet of the stream from a member.
func (a *attempt) receive(from int, packet stream.Packet) {
	p, started := a.peer(from), a.nest != nil
	a.prompt.Store(true)
	p.ready = p.stream.Receive(packet, a.member.now, p.ready[:0])
	for _, segment := range p.ready {
		a.read(from, segment)
	}
	clear(p.ready)
	a.flushTo(p)
	if started || a.nest == nil {
		return
	}
	for member, p := range a.peers { // a fast peer's records may have overtaken the start
		if p != nil {
			a.read(member, nil)
		}
	}
}

// read obeys the records that a segment completes, and keeps the rest.
func (a *attempt) read(from int, segment []byte) {
	p := a.peers[from]
	if len(p.in) == 0 {
		p.in = append(p.in, a.obeyAll(from, segment)...)
		return
	}
	p.in = append(p.in, segment...)
	rest := a.obeyAll(from, p.in)
	switch {
	case len(rest) == len(p.in):
	case cap(p.in) > maxBacklog: // one large record is no reason to keep its room
		p.in = bytes.Clone(rest)
	default:
		p.in = append(p.in[:0], rest...)
	}
}

// obeyAll returns what follows the last record that it could obey.
func (a *attempt) obeyAll(from int, in []byte) (rest []byte) {
	for !a.over && len(in) >= recordHeader {
		kind, size := record(in[0]), binary.BigEndian.Uint32(in[1:])
		if kind > recordReport || size > maxRecord {
			a.fail(malformed(from))
			break
		}
		end := recordHeader + int(size)
		if len(in) < end || a.nest == nil && kind != recordStart {
			break
		}
		if err := a.obey(from, kind, in[recordHeader:end]); err != nil {
			a.fail(err)
		}
		in = in[end:]
	}
	return in
}

func malformed(from int) error { return fmt.Errorf("a record from member %d is malformed", from) }

// obey acts on one record. It does not keep the body.
func (a *attempt) obey(from int, kind record, body []byte) error {
	switch {
	case kind == recordMessage:
		a.received++
		return a.peers[from].envelopes.Read(body, a.deliver)
	case kind == recordStart:
		return a.follow(from, body)
	case kind == recordPing:
	case !slices.Contains(a.Members, from):
		return malformed(from)
	case kind == recordStop:
		a.nest.Stop()
	case a.leads():
		return a.obeyMember(from, kind, body)
	case kind == recordPoll:
		a.write(from, recordStatus, appendStatus(nil, a.status()))
	case kind == recordHalt:
		a.halt()
	default:
		return malformed(from)
	}
	return nil
}

func (a *attempt) deliver(v sim.Envelope) error { return wire.Deliver(a.nest.Run, v) }

// obeyMember acts on the records that only the caller gets.
func (a *attempt) obeyMember(from int, kind record, body []byte) error {
	switch p := a.peers[from]; {
	case kind == recordResults && !p.finished:
		first, end := a.block(from)
		if results, ok := readResults(bytes.Clone(body), end-first); ok {
			p.finished = true
			a.collect(from, results)
			return nil
		}
	case kind == recordStatus:
		if s, ok := readStatus(body); ok {
			a.hearStatus(from, s)
			return nil
		}
	case kind == recordReport && a.inquest != nil:
		if r, err := wire.Unmarshal[report](body); err == nil {
			a.inquest.hear(r)
			return nil
		}
	}
	return malformed(from)
}

func appendResults(b []byte, results [][]byte) []byte {
	for _, result := range results {
		b = field.AppendBytes(b, result)
	}
	return b
}

func readResults(body []byte, count int) (results [][]byte, ok bool) {
	s := field.Scanner{Rest: body}
	for range count {
		results = append(results, s.Bytes())
	}
	return results, s.Finish() == nil
}

func appendStatus(b []byte, s status) []byte {
	return appendUints(field.AppendBool(b, s.idle), s.steps, s.sent, s.received)
}

func readStatus(body []byte) (status, bool) {
	s := field.Scanner{Rest: body}
	read := status{idle: s.Bool(), steps: s.Uint(math.MaxUint64), sent: s.Uint(math.MaxUint64), received: s.Uint(math.MaxUint64)}
	return read, s.Finish() == nil
}

func appendUints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = field.AppendUint(b, v)
	}
	return b
}
