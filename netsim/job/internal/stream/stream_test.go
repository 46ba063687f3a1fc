package stream

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

const (
	timeout = time.Second
	tick    = timeout / Ticks
)

// A pair is two ends, and the packets that are on their way to each.
type pair struct {
	now       time.Duration
	ends      [2]*Stream
	bound     [2][]Packet
	sent, got [2][]string // by the end that receives
}

func newPair() *pair {
	p := new(pair)
	for i := range p.ends {
		p.ends[i] = New(timeout, 0, func(packet Packet) { p.bound[1-i] = append(p.bound[1-i], packet) })
	}
	return p
}

func (p *pair) send(from, count int) {
	for range count {
		if p.ends[from].HasRoom() {
			text := fmt.Sprint(len(p.sent[1-from]))
			p.sent[1-from] = append(p.sent[1-from], text)
			p.ends[from].Send([]byte(text), p.now)
		}
	}
}

func (p *pair) arrive(to int, packet Packet) {
	for _, data := range p.ends[to].Receive(packet, p.now, nil) {
		p.got[to] = append(p.got[to], string(data))
	}
}

// step lets a tick pass, and delivers the packets that pass the filter. It counts those with data.
func (p *pair) step(passes func(to int, packet Packet) bool) (segments int) {
	p.now += tick
	for to, end := range p.ends {
		end.Tick(p.now)
		packets := p.bound[to]
		p.bound[to] = nil
		for _, packet := range packets {
			segments += min(len(packet.Data), 1)
			if passes(to, packet) {
				p.arrive(to, packet)
			}
		}
	}
	return segments
}

func all(int, Packet) bool { return true }

func TestSegmentsArriveOnceAndInOrder(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		p := newPair()
		for range rapid.IntRange(0, 80).Draw(t, "steps") {
			end, act := rapid.IntRange(0, 1).Draw(t, "end"), rapid.IntRange(0, 5).Draw(t, "act")
			switch {
			case act == 0:
				p.send(end, rapid.IntRange(1, 40).Draw(t, "count"))
			case act == 1:
				p.now += tick
				p.ends[end].Tick(p.now)
			case len(p.bound[end]) > 0:
				i := rapid.IntRange(0, len(p.bound[end])-1).Draw(t, "packet")
				packet := p.bound[end][i]
				if act != 2 { // or it comes again
					p.bound[end] = slices.Delete(p.bound[end], i, i+1)
				}
				if act != 3 { // or it is lost
					p.arrive(end, packet)
				}
			}
		}
		for range Ticks / 2 {
			p.step(all)
		}
		testenv.Same(t, "the segments", p.got, p.sent)
		if !p.ends[0].Idle(p.now) || !p.ends[1].Idle(p.now) || len(p.bound[0])+len(p.bound[1]) > 0 {
			t.Error("the healed stream has not come to rest")
		}
	})
}

func TestOnlyWhatIsLostIsSentAgain(t *testing.T) {
	for _, lost := range [][]uint64{nil, {1}, {1, 7, 8, 30}, {Window}} {
		p := newPair()
		p.send(0, 2*Window)
		segments := 0
		for range 10 {
			segments += p.step(func(_ int, packet Packet) bool { return !slices.Contains(lost, packet.Sending) })
		}
		testenv.Same(t, fmt.Sprint("sendings, with the loss of ", lost), segments, Window+len(lost))
		testenv.Same(t, "the segments", p.got, p.sent)
	}
}

// The link keeps order and loses nothing, but takes a third of the time-out for a segment.
func TestASlowLinkGetsNoRepeats(t *testing.T) {
	const count = Window + 10
	p := newPair()
	var queue []Packet
	for busy := 0; len(p.got[1]) < count; busy-- {
		p.send(0, count-len(p.sent[1]))
		p.step(func(to int, packet Packet) bool {
			if to == 1 {
				queue = append(queue, packet)
			}
			return to == 0
		})
		for ; len(queue) > 0 && (busy <= 0 || len(queue[0].Data) == 0); queue = queue[1:] {
			if len(queue[0].Data) > 0 {
				busy = Ticks / 3
				testenv.Same(t, "the next segment on the link", int(queue[0].Seq), len(p.got[1]))
			}
			p.arrive(1, queue[0])
		}
		if p.ends[0].Stuck(p.now) || t.Failed() {
			t.Fatalf("it went wrong after %d segments", len(p.got[1]))
		}
	}
}

func TestAStreamIsStuckAfterExactlyItsTimeout(t *testing.T) {
	for name, passes := range map[string]func(to int, packet Packet) bool{
		"nothing arrives":          func(int, Packet) bool { return false },
		"nothing comes back":       func(to int, _ Packet) bool { return to == 1 },
		"one segment never passes": func(to int, packet Packet) bool { return to == 0 || string(packet.Data) != "0" },
	} {
		p := newPair()
		p.now = time.Hour // the time before it had anything to send does not count
		p.send(0, 3)
		ticks := 0
		for ; !p.ends[0].Stuck(p.now) && ticks < 2*Ticks; ticks++ {
			p.send(1, 1)
			p.step(passes)
		}
		testenv.Same(t, name+": ticks", ticks, Ticks)
	}
}

func TestNumbersOutOfRangeChangeNothing(t *testing.T) {
	p := newPair()
	p.send(0, 3)
	p.send(1, 3)
	p.arrive(0, Packet{Ack: 4, Held: ^uint64(0), Echo: 99})
	p.arrive(0, Packet{Seq: Window, Data: []byte("far ahead")})
	for range Ticks / 2 {
		p.step(all)
		p.send(1, 2)
	}
	p.step(all)
	testenv.Same(t, "the segments", p.got, p.sent)
}

func Example() {
	var packets []Packet
	from := New(time.Second, 0, func(p Packet) { packets = append(packets, p) })
	to := New(time.Second, 0, func(Packet) {})
	from.Send([]byte("first"), 0)
	from.Send([]byte("second"), 0)
	fmt.Printf("%s\n", to.Receive(packets[1], 0, nil))
	fmt.Printf("%s\n", to.Receive(packets[0], 0, nil))
	// Output:
	// []
	// [first second]
}
