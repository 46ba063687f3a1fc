package sim

import "github.com/parley/parley/topology"

// A lane is one direction of one link of one conversation.
type lane struct {
	sent   uint64
	busy   bool  // its first message is among the moves
	landed int32 // the step of its last arrival
	behind ring[move]
}

// post puts a message on its way, under a Chooser. One for a closed end travels
// too: the search must see that it could have come before the closing.
//
// A message to Self arrives at once, but another may have arrived earlier in the
// same step. So it gets a step of its own, and until that is taken the node's
// timers and later messages wait.
func (c *chosen) post(f flight, conversation uint64, from, to int, port topology.Port) {
	name := Mix(conversation, uint64(port))
	key := Mix(name, uint64(to))
	l := c.lanes[key]
	if l == nil {
		l = &lane{landed: noStep}
		c.lanes[key] = l
	}
	l.sent++
	mv := move{Choice: choiceAt(Arrive, to, Mix(name, l.sent)), flight: f}
	mv.From, mv.Port = from, port
	if !c.run.Reorder && port != Self {
		mv.lane = l
	}
	outbox := &c.nodes[from].outbox
	if outbox.push(mv); outbox.size == 1 {
		c.flush(outbox)
	}
}

// flush lets messages leave a node, as far as the first to Self.
func (c *chosen) flush(outbox *ring[move]) {
	for ; outbox.size > 0; outbox.pop() {
		mv := outbox.peek()
		mv.cause = c.index
		if l := mv.lane; l != nil && l.busy {
			l.behind.push(mv)
			continue
		} else if l != nil {
			l.busy = true
		}
		if c.moves = append(c.moves, mv); mv.Port == Self {
			return
		}
	}
}

func (c *chosen) arrive(mv move) {
	if l := mv.lane; l != nil {
		c.because(l.landed)
		l.landed = c.index
		if l.busy = l.behind.size > 0; l.busy {
			c.moves = append(c.moves, l.behind.pop())
		}
	}
	switch n, gone := &c.nodes[mv.Node], mv.flight.to.gone(); {
	case mv.Port == Self:
		n.outbox.pop()
		c.flush(&n.outbox)
	case gone.closed:
		c.step.Void, c.step.Closer = true, int(gone.step)
		return
	default:
		n.epoch++
	}
	mv.flight.to.land(mv.flight.cell)
	if t := c.run.turns; t.ready.size == 1 {
		t.give(t.ready.pop())
	}
}
