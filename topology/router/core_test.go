package router

// This file checks the core in every state that it can reach on a one-way ring where
// every node sends. explore.Exhaust cannot: it counts schedules, which are far more.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// A model has each node of a one-way ring send so many messages to the node before
// it, which is the farthest. A message's body is its number.
type model struct {
	nodes, messages, buffer, window int
	ends                            bool // the nodes close too, which multiplies the states
	batches                         bool // a node may handle several frames before it returns credits, which does too

	// These make a broken variant.
	onePool bool
	tamper  func(*frame[int])
	early   bool // a node forgets that it lacks receipts
}

// A world is one state of the whole ring. Worlds share whatever a step did not change.
type world struct {
	cores      []*core[int]
	wires      [][]frame[int] // by 2·node + the port at which they will arrive
	sent, read []int
	keys       []key // of the cores; nil until needed
}

func (m model) start() world {
	ring, _ := topology.NewCube(m.nodes, 1, topology.OneWay)
	a := newAtlas(ring)
	w := world{wires: make([][]frame[int], 2*m.nodes), sent: make([]int, m.nodes), read: make([]int, m.nodes), keys: make([]key, m.nodes)}
	for node := range m.nodes {
		s := settings{graph: ring, self: node, buffer: m.buffer, window: m.window, next: ring.NextPort, lastClass: int32(m.nodes)}
		s.up, s.down = a.place(node)
		if m.onePool {
			s.lastClass = 0
		}
		w.cores = append(w.cores, newCore[int](s, nil))
	}
	return w
}

// fork returns a copy of w in which one node may take a step.
func (m model) fork(w world, node int) (*world, *core[int]) {
	next := &world{slices.Clone(w.cores), slices.Clone(w.wires), slices.Clone(w.sent), slices.Clone(w.read), slices.Clone(w.keys)}
	c := cloneCore(w.cores[node])
	c.emit = func(p topology.Port, sent *frame[int]) {
		f := *sent
		if m.tamper != nil {
			m.tamper(&f)
		}
		peer, back := c.graph.Peer(node, p)
		wire := &next.wires[2*peer+int(back)]
		*wire = append(slices.Clip(*wire), f)
	}
	next.cores[node], next.keys[node] = c, nil
	return next, c
}

func cloneCore(old *core[int]) *core[int] {
	c := *old
	c.inbox, c.due, c.links, c.pairs.low = cloneRing(old.inbox), slices.Clone(old.due), slices.Clone(old.links), slices.Clone(old.pairs.low)
	for p, l := range c.links {
		if l != nil {
			l = new(*l)
			c.links[p], l.classes.low = l, slices.Clone(l.classes.low)
			for _, k := range l.classes.all {
				k.queue = cloneRing(k.queue)
			}
		}
	}
	return &c
}

func cloneRing[T any](old queue.Ring[T]) (r queue.Ring[T]) {
	for i := range old.Len() {
		r.Push(*old.At(i))
	}
	return r
}

// steps returns the worlds that can follow w: a node sends, closes, reads, or gets a frame.
func (m model) steps(w world) (after []*world, err error) {
	for node, old := range w.cores {
		step := func(do func(next *world, c *core[int]) error) {
			next, c := m.fork(w, node)
			err, after = errors.Join(err, do(next, c)), append(after, next)
		}
		to := (node + m.nodes - 1) % m.nodes
		if w.sent[node] < m.messages && old.hasWindow(to) && old.hasCredit(0) {
			step(func(next *world, c *core[int]) error {
				c.send(to, 0, next.sent[node])
				next.sent[node]++
				return nil
			})
		}
		if m.ends && w.sent[node] == m.messages && !old.closed {
			step(func(_ *world, c *core[int]) error {
				if m.early {
					c.unconfirmed = 0
				}
				c.close()
				return nil
			})
		}
		if old.inbox.Len() > 0 {
			step(func(next *world, c *core[int]) error {
				want := Message[int]{From: (node + 1) % m.nodes, Hops: m.nodes - 1, Body: next.read[node]}
				next.read[node]++
				if c.read() != want {
					return fmt.Errorf("node %d did not read %+v", node, want)
				}
				return nil
			})
		}
		for port := range 2 {
			wire := w.wires[2*node+port]
			if len(wire) == 0 || old.ended {
				continue
			}
			receive := func(next *world, c *core[int]) error {
				next.wires[2*node+port] = wire[1:]
				return c.handle(topology.Port(port), new(wire[0]))
			}
			step(func(next *world, c *core[int]) error {
				defer c.returnDueCredits()
				return receive(next, c)
			})
			if m.batches && len(w.wires[2*node])+len(w.wires[2*node+1]) > 1 { // the batch may go on
				step(receive)
			}
		}
	}
	return after, err
}

// safe checks what must hold in every state.
func (m model) safe(w world) error {
	allRead := slices.Min(w.read) == m.messages
	for node, c := range w.cores {
		switch {
		case c.ended && !allRead:
			return fmt.Errorf("node %d ended early", node)
		case c.transit > m.buffer*(m.nodes-1):
			return fmt.Errorf("node %d holds %d packets in transit", node, c.transit)
		case c.inbox.Len() > m.window:
			return fmt.Errorf("node %d has %d unread messages", node, c.inbox.Len())
		}
	}
	// However slowly nodes read, once the network is at rest a pair is a channel.
	if !slices.ContainsFunc(w.wires, func(wire []frame[int]) bool { return len(wire) > 0 }) {
		for node, c := range w.cores {
			to := (node + m.nodes - 1) % m.nodes
			if unread := w.sent[node] - w.read[to]; unread < m.window && (!c.hasWindow(to) || !c.hasCredit(0)) {
				return fmt.Errorf("deadlock: nothing moves, and node %d cannot send, with %d unread", node, unread)
			}
		}
	}
	return nil
}

// check visits every state, and returns how many there are. Every step uses
// something up, so a run that is never stuck ends.
func (m model) check() (states int, err error) {
	first := m.start()
	seen := map[string]bool{first.key(): true}
	for stack := []*world{&first}; len(stack) > 0; {
		w := *stack[len(stack)-1]
		after, err := m.steps(w)
		unended := slices.ContainsFunc(w.cores, func(c *core[int]) bool { return !c.ended })
		if len(after) == 0 && (slices.Min(w.read) < m.messages || m.ends && unended) {
			err = errors.New("deadlock: no step is left, and the work is not done")
		}
		if err = errors.Join(err, m.safe(w)); err != nil {
			return len(seen), err
		}
		stack = stack[:len(stack)-1]
		for _, next := range after {
			if key := next.key(); !seen[key] {
				seen[key], stack = true, append(stack, next)
			}
		}
	}
	return len(seen), nil
}

// A key spells out a world. Parts that were made and never used count as absent.
type key []byte

func (w world) key() string {
	k := make(key, 0, 512)
	for node, c := range w.cores {
		if w.keys[node] == nil {
			w.keys[node].core(c)
		}
		k = append(k, w.keys[node]...)
		k.add(w.sent[node], w.read[node])
	}
	for _, wire := range w.wires {
		k.add(len(wire))
		for _, f := range wire {
			k.frame(f)
			k.credits(f.Credits)
		}
	}
	return string(k)
}

func (k *key) core(c *core[int]) {
	k.add(c.unconfirmed, c.awaited, c.transit, flags(c.closed, c.quiet, c.ended), c.inbox.Len())
	for i := range c.inbox.Len() {
		m := c.inbox.At(i)
		k.add(m.From, m.Hops, m.Body)
	}
	for other := range int32(c.graph.Len()) {
		p := c.pairs.at(other)
		k.add(p.unconfirmed, int(p.back), p.unread, p.owed, flags(p.heard, p.opened, p.asked, p.full))
	}
	for port := range topology.Port(2) {
		k.credits(c.link(port).owed)
		k.add(flags(c.link(port).due))
		for i := range int32(c.nodes - 1) {
			class := c.link(port).classes.at(i)
			k.add(class.used, class.queue.Len())
			for j := range class.queue.Len() {
				q := class.queue.At(j)
				k.frame(q.packet)
				k.add(int(q.held.port), int(q.held.class), flags(q.held.asked))
			}
		}
	}
}

func (k *key) add(numbers ...int) {
	for _, n := range numbers {
		*k = append(*k, byte(n))
	}
}

func (k *key) frame(f frame[int]) {
	k.add(int(f.Kind), flags(f.First, f.AsksCredit, f.AsksReceipt, f.FillsWindow), int(f.From), int(f.To), int(f.Hops), f.Count, f.Body)
}

func (k *key) credits(b batch) { *k = binary.AppendUvarint(*k, b.Counts) }

func flags(all ...bool) (n int) {
	for _, set := range all {
		n *= 2
		if set {
			n++
		}
	}
	return n
}

// These two are quick, and are where the broken variants show.
var (
	crowded = model{nodes: 3, messages: 1, buffer: 1, window: 1}
	ending  = model{nodes: 2, messages: 3, buffer: 2, window: 2, ends: true, batches: true}
)

func TestEveryState(t *testing.T) {
	t.Parallel()
	models := []model{ending}
	if !testenv.Race {
		models = append(models, model{nodes: 3, messages: 1, buffer: 1, window: 1, batches: true})
	}
	if testenv.Long() {
		models = append(models,
			model{nodes: 2, messages: 5, buffer: 4, window: 4, batches: true},
			model{nodes: 3, messages: 1, buffer: 1, window: 1, ends: true, batches: true},
			model{nodes: 3, messages: 2, buffer: 1, window: 2},
			model{nodes: 4, messages: 1, buffer: 1, window: 1})
	}
	for _, m := range models {
		t.Run(fmt.Sprintf("nodes=%d,messages=%d,buffer=%d,window=%d,ends=%v", m.nodes, m.messages, m.buffer, m.window, m.ends), func(t *testing.T) {
			states, err := m.check()
			t.Log(states, "states")
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestBrokenVariantsFail(t *testing.T) {
	for name, c := range map[string]struct {
		model
		breakIt func(*model)
		want    string
	}{
		"one pool of credits":        {crowded, func(m *model) { m.onePool = true }, "deadlock"},
		"ending without receipts":    {ending, func(m *model) { m.early = true }, "ended early"},
		"never asking for credit":    {model{nodes: 2, messages: 2, buffer: 1, window: 2}, func(m *model) { m.tamper = func(f *frame[int]) { f.AsksCredit = false } }, "deadlock"},
		"never asking for a receipt": {ending, func(m *model) { m.tamper = func(f *frame[int]) { f.AsksReceipt, f.FillsWindow = false, false } }, "deadlock"},
		"a damaged body":             {ending, func(m *model) { m.tamper = func(f *frame[int]) { f.Body++ } }, "did not read"},
	} {
		c.breakIt(&c.model)
		states, err := c.check()
		t.Logf("%s: after %d states: %v", name, states, err)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
