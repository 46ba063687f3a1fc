package election

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// A reading is one way to understand Capture's rules.
type reading uint8

const (
	rightly reading = iota
	deadNodeIgnoresHelp
	deadNodeCountsAccept
	deadNodeResumesOnAccept
	capturesDroppedWhileWaiting
	helpSentAtOnce
)

// A reader is a captor under some reading, which tells its standing after each message.
type reader struct {
	captor[int]
	reading reading
}

// A standing is what the lemmas say something about.
type standing struct {
	status       status
	level, owner int
}

func (r *reader) Receive(t *turn[int], in netsim.Message[message[int]]) (err error) {
	before := r.standing(t)
	if !r.misreads(t, in.Port, in.Body) {
		err = r.captor.Receive(t, in)
	}
	if after := r.standing(t); after != before {
		t.Tell(after)
	}
	return err
}

func (r *reader) standing(t *turn[int]) standing {
	s := standing{status: r.status, level: r.level}
	if r.status == captured {
		s.owner, _ = t.Graph().Peer(t.Index(), r.parent)
	}
	return s
}

// misreads handles a message wrongly, and reports true, if the reading is wrong about it.
func (r *reader) misreads(t *turn[int], from topology.Port, m message[int]) bool {
	dead := r.status != active
	switch {
	case r.reading == deadNodeIgnoresHelp && dead && m.Kind == help:
	case r.reading == deadNodeCountsAccept && dead && m.Kind == accept:
		r.level++
	case r.reading == deadNodeResumesOnAccept && dead && m.Kind == accept:
		r.level++
		r.advance(t)
	case r.reading == capturesDroppedWhileWaiting && len(r.queue) > 0 && m.Kind == capture:
	case r.reading == helpSentAtOnce && r.status == captured && m.Kind == capture:
		r.queue = append(r.queue, challenge[int]{from, m})
		t.Send(r.parent, message[int]{help, m.Who, m.N})
	case r.reading == helpSentAtOnce && (m.Kind == victory || m.Kind == defeat):
		if m.Kind == defeat {
			r.submit(t, r.queue[0].from)
		}
		r.queue = r.queue[1:]
	default:
		return false
	}
	return true
}

// lemmas is the monitor of what Capture's bound rests on, and of the result.
type lemmas struct {
	agreement
	ownership, crowding bool // which are checked
	nodes               []standing
}

func (l *lemmas) Observe(node int, fact any) error {
	s, ok := fact.(standing)
	if !ok {
		return l.agreement.Observe(node, fact)
	}
	l.nodes[node] = s
	return errors.Join(l.ownsItsLevel(), l.fewReachEachLevel())
}

// An active node of level l owns l others.
func (l *lemmas) ownsItsLevel() error {
	owned := make([]int, len(l.nodes))
	for _, s := range l.nodes {
		if s.status == captured {
			owned[s.owner]++
		}
	}
	for node, s := range l.nodes {
		if l.ownership && s.status == active && owned[node] < s.level {
			return fmt.Errorf("ownership: node %d is active at level %d, and owns %d", node, s.level, owned[node])
		}
	}
	return nil
}

// At most N/(l+1) nodes ever reach level l.
func (l *lemmas) fewReachEachLevel() error {
	at := make([]int, len(l.nodes))
	for _, s := range l.nodes {
		at[s.level]++
	}
	for level, reached := len(l.nodes)-1, 0; level > 0; level-- {
		reached += at[level]
		if l.crowding && reached > len(l.nodes)/(level+1) {
			return fmt.Errorf("crowding: %d nodes reached level %d", reached, level)
		}
	}
	return nil
}

func audited(nodes int, ports uint64, r reading, l lemmas) explore.System[message[int]] {
	s := captureSystem(topology.Shuffle(topology.Complete(nodes), ports), everyone)
	for node, c := range s.Nodes {
		s.Nodes[node] = &reader{*c.(*captor[int]), r}
	}
	l.agreement, l.nodes = *s.Monitor.(*agreement), make([]standing, nodes)
	s.Monitor = &l
	return s
}

func TestCaptureKeepsItsLemmas(t *testing.T) {
	t.Parallel()
	both := lemmas{ownership: true, crowding: true}
	explore.CheckStates(t, audited(testenv.Quick(4, 5), 1, rightly, both))
	for seed := range uint64(testenv.Quick(10, 40)) {
		run := audited(5+int(seed), seed, rightly, both).Scenario(netsim.Virtual(), netsim.Jitter(0, time.Second))
		testenv.Check(t, run(t.Context(), netsim.Seed(seed)))
	}
}

func TestWrongReadingsOfCaptureAreCaught(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, symptom string
		nodes         int
		ports         uint64 // some orders of the ports hide the mistake
		reading       reading
		lemmas        lemmas
	}{
		{"a dead node ignores help", "stall", 3, 5, deadNodeIgnoresHelp, lemmas{}},
		{"a dead node counts accept", "crowding", 3, 5, deadNodeCountsAccept, lemmas{crowding: true}},
		{"a dead node resumes on accept", "two leaders", 4, 1, deadNodeResumesOnAccept, lemmas{}},
		{"captures are dropped while waiting", "stall", 4, 1, capturesDroppedWhileWaiting, lemmas{}},
		{"help is sent at once for every capture", "ownership", 4, 1, helpSentAtOnce, lemmas{ownership: true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := explore.States(t.Context(), audited(c.nodes, c.ports, c.reading, c.lemmas))
			testenv.Same(t, "the verdict", r.Verdict, explore.Fails)
			testenv.WantError(t, r.Err, c.symptom)
		})
	}
}
