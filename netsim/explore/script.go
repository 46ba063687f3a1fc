package explore

import (
	"errors"
	"slices"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim/explore/internal/states"
	"github.com/parley/parley/topology"
)

// A script is the strategy that follows a failure of States. A turn is one step there,
// but in a run it pauses at a Sync and before it tells its facts. The script lets each
// turn finish before it takes the next cue.
type script struct {
	guide // for its answers
	cues  []cue

	drops, duplicates int  // how many messages meet each fate
	endless           bool // the last cues are a cycle
	cycleCues         int

	turnOf      int // the node of the last cue
	taken       int // steps of the run, besides the nodes' starts
	beforeCycle int // how many of those came before the cycle
}

// A cue picks a step out of an offer.
type cue struct {
	kind choice.Kind
	node int
	port topology.Port // of an arrival
	rank int           // how many older messages on its link it overtakes
}

var errOffScript = errors.New("a step that the search took is not on offer")

func (s *script) over() bool { return len(s.cues) == 0 }

func (s *script) choose(offer []choice.Choice) (int, error) {
	if offer[0].Kind == choice.Start {
		return 0, nil
	}
	i, err := s.next(offer)
	s.taken++
	return i, err
}

func (s *script) next(offer []choice.Choice) (int, error) {
	for {
		if i := (cue{kind: choice.Resume, node: s.turnOf}).find(offer); i >= 0 {
			return i, nil
		}
		switch {
		case s.over() && s.endless:
			return 0, choice.ErrCycle
		case s.over():
			return schedule.FixedOrder(offer), nil
		case len(s.cues) == s.cycleCues:
			s.beforeCycle = s.taken
		}
		c := s.cues[0]
		i := c.find(offer)
		if i < 0 && c.kind != choice.Start {
			return 0, errOffScript
		}
		s.cues, s.turnOf = s.cues[1:], c.node
		if c.kind != choice.Start { // which the run has begun by itself
			return i, nil
		}
	}
}

// find returns the index of the cue's step in an offer, or -1.
func (c cue) find(offer []choice.Choice) int {
	skip := c.rank
	for i, o := range offer {
		if o.Kind != c.kind || o.Node != c.node || o.Port != c.port {
			continue
		}
		if skip == 0 {
			return i
		}
		skip--
	}
	return -1
}

// A scriptWriter counts what each node does, as a run will, to name the run's questions.
type scriptWriter struct {
	*script
	nodes  [states.MaxNodes]nodeCounts
	copies []*states.Parcel // those on their way, oldest first
}

type nodeCounts struct {
	started                        bool
	sends, effects, picks, crashes int
}

func newScript(f *states.Failure) *script {
	w := scriptWriter{script: &script{guide: *newGuide(nil, nil), turnOf: -1, endless: len(f.Cycle) > 0}}
	for _, step := range f.Steps {
		w.add(step)
	}
	before := len(w.cues)
	for _, step := range f.Cycle {
		w.add(step)
	}
	w.cycleCues = len(w.cues) - before
	return w.script
}

func (w *scriptWriter) answer(kind choice.FaultKind, node, seq, value int) {
	w.answers[schedule.Question{Kind: kind, Node: node, Seq: seq}] = value
}

func (w *scriptWriter) add(step states.Step) {
	n := &w.nodes[step.Node]
	w.addCue(step, n)
	n.started = true
	for _, pick := range step.Picks {
		n.picks++
		w.answer(choice.Number, step.Node, n.picks, pick)
	}
	for _, parcel := range step.Sent {
		n.sends++
		w.send(parcel, n.sends)
	}
	n.effects += step.Effects
	if !step.Crashes {
		return
	}
	w.answer(choice.Mortal, step.Node, n.crashes, 1)
	n.crashes++
	if step.Effects > 0 {
		w.answer(choice.Crash, step.Node, n.effects, 1)
		w.answer(choice.Prefix, step.Node, n.crashes, step.Effects) // the disk keeps every store so far
	}
}

func (w *scriptWriter) addCue(step states.Step, n *nodeCounts) {
	c := cue{node: step.Node}
	switch step.Kind {
	case states.Start:
		c.kind = choice.Start
	case states.Restart:
		c.kind = choice.Boot
		w.answer(choice.Return, step.Node, n.crashes, 1)
	case states.Deliver:
		c.kind, c.port, c.rank = choice.Arrive, step.Parcel.Port, w.arrive(step.Parcel)
	case states.Fire:
		c.kind = choice.Fire
	case states.Crash:
		if !n.started {
			w.answer(choice.Crash, step.Node, 0, 1)
			return
		}
		c.kind = choice.Kill
	}
	w.cues = append(w.cues, c)
}

// send puts on their way the copies of a parcel, which is its sender's seq-th message.
func (w *scriptWriter) send(p *states.Parcel, seq int) {
	switch {
	case p.Copies == 0:
		w.drops++
		w.answer(choice.Drop, p.From, seq, 1)
	case p.Copies > 1:
		w.duplicates++
		w.answer(choice.Duplicate, p.From, seq, 1)
		w.answer(choice.Extra, p.From, seq, p.Copies-2)
	}
	for range p.Copies {
		w.copies = append(w.copies, p)
	}
}

// arrive takes a copy of a parcel off its link, and returns how many were ahead of it.
func (w *scriptWriter) arrive(p *states.Parcel) (ahead int) {
	at := slices.Index(w.copies, p)
	for _, other := range w.copies[:at] {
		if other.To == p.To && other.Port == p.Port {
			ahead++
		}
	}
	w.copies = slices.Delete(w.copies, at, at+1)
	return ahead
}
