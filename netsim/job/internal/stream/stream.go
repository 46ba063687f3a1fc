// Package stream carries segments each way between two members, once each and in
// order, over packets that may be lost, repeated or reordered. A [Stream] has no
// goroutine, lock or clock: its caller passes in the packets and the time.
package stream

import "time"

// Window is how many segments may be unconfirmed. It is the width of [Packet].Held.
const Window = 64

// Ticks is how often in each time-out [Stream.Tick] is to be called.
const Ticks = 100

// A Packet carries at most one segment, and confirms those that came the other way.
type Packet struct {
	Seq     uint64 // the number of the segment, from 0
	Sending uint64 // counts the sendings of segments and probes, from 1; 0 in a bare confirmation
	Data    []byte // the segment; empty in a probe, which only asks for a confirmation

	Ack  uint64 // all segments below this number have come
	Held uint64 // bit i says that segment Ack+i has come
	Echo uint64 // the highest Sending that has come
}

// A Stream is one member's end.
type Stream struct {
	timeout  time.Duration
	transmit func(Packet)
	sender
	receiver
}

type sender struct {
	base     uint64    // the number of flight[0]
	flight   []segment // sent, and not yet confirmed by an Ack
	sendings uint64
	echoed   uint64
	lastSent time.Duration // of a segment or a probe
	rtt      time.Duration // smoothed
	progress time.Duration // when base last moved, or flight began
}

type segment struct {
	data    []byte
	first   uint64 // its first sending
	sending uint64 // its latest
	sent    time.Duration
	held    bool // it has come, behind a gap
}

type receiver struct {
	next    uint64 // the first segment that has not come
	held    uint64
	early   [Window][]byte // those in held, by number modulo Window
	highest uint64         // Sending
	owed    int            // sendings that have come since the last packet left
	arrived time.Duration  // when next last moved
}

// New returns a stream that begins at now, and gives its packets to transmit.
func New(timeout, now time.Duration, transmit func(Packet)) *Stream {
	return &Stream{timeout: timeout, transmit: transmit, sender: sender{progress: now}}
}

// HasRoom reports whether Send may be called.
func (s *Stream) HasRoom() bool { return len(s.flight) < Window }

// Send sends a segment, which must not be empty. It keeps data until that is confirmed.
func (s *Stream) Send(data []byte, now time.Duration) {
	if len(s.flight) == 0 {
		s.progress = now
	}
	s.flight = append(s.flight, segment{data: data, first: s.sendings + 1})
	s.emit(len(s.flight)-1, now)
}

// Idle reports whether all is confirmed, and has been for a quarter of the time-out.
// Only a stream with something to confirm can tell that its peer is gone.
func (s *Stream) Idle(now time.Duration) bool {
	return len(s.flight) == 0 && now-s.progress >= s.timeout/4
}

// Stuck reports whether the oldest segment has gone unconfirmed for the whole time-out.
// Other packets do not count: a link may carry small ones and lose all large ones.
func (s *Stream) Stuck(now time.Duration) bool {
	return len(s.flight) > 0 && now-s.progress >= s.timeout && !s.draining(now)
}

// draining reports whether the confirmation may be queued behind the peer's own segments,
// on a slow link: those keep coming, and all left before the peer heard of our oldest.
// That cannot go on for ever, since a peer that hears nothing is soon stuck itself.
func (s *Stream) draining(now time.Duration) bool {
	return s.echoed < s.flight[0].first && now-s.arrived < s.timeout
}

// Receive takes in a packet, and appends to ready the segments that are next in order.
func (s *Stream) Receive(p Packet, now time.Duration, ready [][]byte) [][]byte {
	s.measure(p.Echo, now)
	s.confirm(p, now)
	urgent := false
	if p.Sending > 0 {
		urgent = len(p.Data) == 0 || p.Seq != s.next || s.held != 0 // a probe, a repeat, or a gap
		s.highest = max(s.highest, p.Sending)
		s.owed++
	}
	if len(p.Data) > 0 {
		ready = s.accept(p, now, ready)
	}
	s.repair(now)
	if s.owed >= Window/4 || urgent && s.owed > 0 {
		s.reply(Packet{})
	}
	return ready
}

// Tick sends what is overdue.
func (s *Stream) Tick(now time.Duration) {
	s.repair(now)
	tick := s.timeout / Ticks
	if len(s.flight) > 0 && now-max(s.lastSent, s.progress) >= min(2*tick+2*s.rtt, 3*tick) {
		s.probe(now)
	}
	if s.owed > 0 {
		s.reply(Packet{})
	}
}

// probe asks what has come. Its echo shows which segments were lost. Sending the oldest
// again instead would add to the queue of a link that is only slow, until it stuck.
func (s *Stream) probe(now time.Duration) {
	s.sendings++
	s.lastSent = now
	s.reply(Packet{Sending: s.sendings})
}

// measure times the round trip of a sending that is echoed for the first time.
func (s *Stream) measure(echo uint64, now time.Duration) {
	if echo <= s.echoed || echo > s.sendings {
		return
	}
	s.echoed = echo
	for _, g := range s.flight {
		if g.sending == echo {
			s.rtt += (now - g.sent - s.rtt) / 4
			return
		}
	}
}

// confirm forgets the segments that p acknowledges, and marks those that it holds.
func (s *Stream) confirm(p Packet, now time.Duration) {
	if p.Ack < s.base || p.Ack-s.base > uint64(len(s.flight)) {
		return
	}
	if count := int(p.Ack - s.base); count > 0 {
		kept := copy(s.flight, s.flight[count:])
		clear(s.flight[kept:])
		s.base, s.flight, s.progress = p.Ack, s.flight[:kept], now
	}
	for i := 0; i < len(s.flight) && p.Held>>i != 0; i++ {
		if p.Held>>i&1 == 1 {
			s.flight[i].held = true
		}
	}
}

// accept keeps the segment of p unless it is a repeat, and hands on all that are in order.
func (s *Stream) accept(p Packet, now time.Duration, ready [][]byte) [][]byte {
	if p.Seq < s.next || p.Seq-s.next >= Window {
		return ready
	}
	s.early[p.Seq%Window] = p.Data
	s.held |= 1 << (p.Seq - s.next)
	for s.held&1 == 1 {
		ready = append(ready, s.early[s.next%Window])
		s.early[s.next%Window] = nil
		s.held >>= 1
		s.next++
		s.arrived = now
	}
	return ready
}

// repair sends again what a later sending has overtaken by more than jitter explains.
func (s *Stream) repair(now time.Duration) {
	patience := min(s.rtt+s.rtt/2, s.timeout/4)
	for i := range s.flight {
		if g := &s.flight[i]; g.sending < s.echoed && !g.held && now-g.sent > patience {
			s.emit(i, now)
		}
	}
}

// emit sends flight[i].
func (s *Stream) emit(i int, now time.Duration) {
	s.sendings++
	g := &s.flight[i]
	g.sending, g.sent, s.lastSent = s.sendings, now, now
	s.reply(Packet{Seq: s.base + uint64(i), Sending: g.sending, Data: g.data})
}

// reply sends p, with all that there is to confirm.
func (s *Stream) reply(p Packet) {
	p.Ack, p.Held, p.Echo = s.next, s.held, s.highest
	s.owed = 0
	s.transmit(p)
}
