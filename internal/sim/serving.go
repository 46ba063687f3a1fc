package sim

import (
	"fmt"
	"reflect"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/topology"
)

// This file has what only a run that is Serving needs.

const (
	maxUnread  = 8 << 20 // bytes from one peer that wait at one listener, before it takes no more
	perMessage = 128     // counted for a message's place in the inbox and the ledger
)

var errUnread = fmt.Errorf("the listener has %d MiB of unread messages from this peer, so the packet was dropped", maxUnread>>20)

// An Arrival is a message from another member of a service, not yet decoded.
type Arrival struct {
	From       int
	Name, Type string
	// Decode sets into, and returns about how many bytes of memory the value takes.
	Decode func(into reflect.Value) (size int, err error)
}

// Offer gives a message to a local node's listener, or discards it if there is none.
// Calls must not overlap. An error says why the listener could not take it.
func (r *Run) Offer(to int, a Arrival) error {
	n := &r.nodes[to]
	l := &n.first
	l.mu.Lock()
	relay, _ := n.mailScope().contents.get(Segment{Name: a.Name, Seq: Listening}).(interface{ offer(Arrival) (bool, error) })
	l.mu.Unlock()
	if relay != nil {
		if heard, err := relay.offer(a); heard {
			return err
		}
	}
	l.discardEnvelopes([]Envelope{{Path: []Segment{{Name: a.Name}}, From: a.From}})
	return nil
}

// offer is called on a relay. It reports false if nobody listens.
func (e *Endpoint[M]) offer(a Arrival) (heard bool, err error) {
	l := e.life
	l.mu.Lock()
	box := e.extra.mailbox
	listener := box.listener
	if listener == nil {
		l.mu.Unlock()
		return false, nil
	}
	if box.unread == nil {
		box.unread = &ledger{bytes: map[int]int{}}
	}
	unread, read := box.unread, listener.received
	l.mu.Unlock()

	if want := reflect.TypeFor[M]().String(); a.Type != want {
		return true, fmt.Errorf("the packet holds a %.200q, and the listener takes a %q", a.Type, want)
	}
	unread.settle(read)
	if unread.bytes[a.From] >= maxUnread {
		return true, errUnread
	}
	body := new(M)
	size, err := a.Decode(reflect.ValueOf(body).Elem())
	if err != nil {
		return true, fmt.Errorf("the packet's message cannot be decoded: %w", err)
	}
	port, _ := topology.PortTo(l.run.Graph, l.Index(), a.From) // the graph is complete

	l.mu.Lock()
	defer l.mu.Unlock()
	if !listener.deliver(header[M]{from: int32(a.From), port: int32(port)}, *body) {
		return false, nil
	}
	unread.add(entry{listener.received + int64(listener.inbox.size), a.From, size + perMessage})
	return true, nil
}

// A ledger counts the memory of a listener's unread messages, for each peer, so
// that a busy peer cannot crowd out another. Only the caller of Offer uses it.
type ledger struct {
	entries queue.Ring[entry]
	bytes   map[int]int
}

type entry struct {
	place      int64 // the message has been read once the listener has read so many
	from, size int
}

func (g *ledger) add(e entry) {
	g.entries.Push(e)
	g.bytes[e.from] += e.size
}

// settle forgets the messages that are among the first read.
func (g *ledger) settle(read int64) {
	for g.entries.Len() > 0 && g.entries.First().place <= read {
		e := g.entries.Pop()
		g.bytes[e.from] -= e.size
	}
}

// Lost reports a packet that a member of a service has lost. No node's lock may be held.
func (l *Life) Lost(peer int, name string, why error) {
	if o := l.run.observer; o != nil {
		o.emit(l, Event{Kind: Faulted, Peer: peer, Conn: name, Body: why})
	}
}
