package states_test

import (
	"cmp"
	"errors"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// Single-decree Paxos on three servers, as a register. Each client writes its own number
// at one server, and then reads at the next. It has the states of Stateright's example.

type verb uint8

const (
	write verb = iota + 1
	written
	read
	readBack
	prepare
	promise
	propose
	vote
	chosen
)

const servers = 3

type ballot struct{ Count, Node int }

func (a ballot) less(b ballot) bool { return cmp.Or(a.Count-b.Count, a.Node-b.Node) < 0 }

// An entry is a value, which is a client's number, with the ballot that proposed it.
type entry struct {
	At    ballot
	Value int
}

type packet struct {
	Verb   verb
	Ballot ballot
	Entry  entry
}

// inert has the methods that a machine does not need.
type inert[M any] struct{}

func (inert[M]) Start(*machine.Turn[M]) error                      { return nil }
func (inert[M]) Receive(*machine.Turn[M], netsim.Message[M]) error { return nil }
func (inert[M]) Timeout(*machine.Turn[M]) error                    { return nil }

// content has the methods that a monitor does not need.
type content struct{}

func (content) Observe(int, any) error { return nil }
func (content) Owed([]int) error       { return nil }

func paxos(clients int, adoptsOldest bool) explore.System[packet] {
	s := explore.System[packet]{
		Graph:   topology.Complete(servers + clients),
		Links:   explore.AnyOrder,
		Monitor: &register{clients: make([]progress, clients)},
	}
	for range servers {
		s.Nodes = append(s.Nodes, &server{adoptsOldest: adoptsOldest})
	}
	for range clients {
		s.Nodes = append(s.Nodes, new(client))
	}
	return s
}

type client struct {
	inert[packet]
	awaits verb
}

func (c *client) Start(t *machine.Turn[packet]) error {
	c.awaits = written
	t.SendTo(t.Index()%servers, packet{Verb: write, Entry: entry{Value: t.Index()}})
	return nil
}

func (c *client) Receive(t *machine.Turn[packet], m netsim.Message[packet]) error {
	if m.Body.Verb != c.awaits {
		return nil
	}
	t.Tell(m.Body.Entry.Value)
	if c.awaits == readBack {
		c.awaits = 0
		return nil
	}
	c.awaits = readBack
	t.SendTo((t.Index()+1)%servers, packet{Verb: read})
	return nil
}

type server struct {
	inert[packet]
	adoptsOldest bool // a bug that takes three clients to show

	ballot       ballot
	wish         int
	heard, voted [servers]bool
	promises     [servers]entry
	accepted     entry
	decided      bool
}

func (s *server) Receive(t *machine.Turn[packet], m netsim.Message[packet]) error {
	switch p, self := m.Body, t.Index(); {
	case s.decided:
		if p.Verb == read {
			t.Send(m.Port, packet{Verb: readBack, Entry: entry{Value: s.accepted.Value}})
		}
	case p.Verb == write && s.wish == 0:
		s.wish, s.ballot = p.Entry.Value, ballot{s.ballot.Count + 1, self}
		s.heard[self], s.promises[self] = true, s.accepted
		toPeers(t, packet{Verb: prepare, Ballot: s.ballot})
	case p.Verb == prepare && s.ballot.less(p.Ballot):
		s.ballot = p.Ballot
		t.Send(m.Port, packet{Verb: promise, Ballot: p.Ballot, Entry: s.accepted})
	case p.Verb == promise && p.Ballot == s.ballot:
		s.heard[m.From], s.promises[m.From] = true, p.Entry
		if justMajority(s.heard) {
			s.propose(t)
		}
	case p.Verb == propose && !p.Entry.At.less(s.ballot):
		s.ballot, s.accepted = p.Entry.At, p.Entry
		t.Send(m.Port, packet{Verb: vote, Ballot: s.ballot})
	case p.Verb == vote && p.Ballot == s.ballot:
		s.voted[m.From] = true
		if justMajority(s.voted) {
			s.decided = true
			toPeers(t, packet{Verb: chosen, Entry: entry{s.ballot, s.wish}})
			t.SendTo(s.wish, packet{Verb: written})
		}
	case p.Verb == chosen:
		s.ballot, s.accepted, s.decided = p.Entry.At, p.Entry, true
	}
	return nil
}

func (s *server) propose(t *machine.Turn[packet]) {
	var best entry
	for _, e := range s.promises {
		if e.Value != 0 && (best.Value == 0 || best.At.less(e.At) != s.adoptsOldest) {
			best = e
		}
	}
	s.wish = cmp.Or(best.Value, s.wish)
	s.accepted, s.voted[t.Index()] = entry{s.ballot, s.wish}, true
	toPeers(t, packet{Verb: propose, Entry: s.accepted})
}

func justMajority(flags [servers]bool) bool {
	count := 0
	for _, set := range flags {
		if set {
			count++
		}
	}
	return count == servers/2+1
}

func toPeers(t *machine.Turn[packet], p packet) {
	for peer := range servers {
		if peer != t.Index() {
			t.SendTo(peer, p)
		}
	}
}

// A register is the monitor that the clients' history is linearizable. All writes begin
// at the start, and a read as its client's write ends.
type register struct {
	content
	clients []progress
}

type progress struct {
	done  int   // operations, of the two
	got   int   // by the read
	after []int // every client's done when the read began
}

var errNotLinearizable = errors.New("the history is not linearizable")

func (r *register) Observe(node int, fact any) error {
	own := &r.clients[node-servers]
	own.done++
	if own.done == 2 {
		own.got = fact.(int)
	} else {
		for _, c := range r.clients {
			own.after = append(own.after, c.done)
		}
	}
	if !r.completes(make([]int, len(r.clients)), 0) {
		return errNotLinearizable
	}
	return nil
}

// completes reports whether an order can go on to hold every finished operation, when it
// has placed so many of each client's, and the register holds value.
func (r *register) completes(placed []int, value int) bool {
	whole := true
	for i, c := range r.clients {
		whole = whole && placed[i] >= c.done
	}
	for i := 0; i < len(placed) && !whole; i++ {
		c, fits, next := r.clients[i], placed[i] == 0, servers+i
		if placed[i] == 1 && c.done == 2 && c.got == value {
			fits, next = true, value
			for j, before := range c.after {
				fits = fits && placed[j] >= before
			}
		}
		placed[i]++
		whole = fits && r.completes(placed, next)
		placed[i]--
	}
	return whole
}
