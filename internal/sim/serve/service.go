package serve

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/roster"
	"github.com/parley/parley/internal/roster/folder"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
)

// Other releases rely on these names of conversations. An election's name follows the
// first three.
const (
	// FixedLead is for members that have no roster. Under Serve, those are of an older release.
	FixedLead = "election.Lead/v1/"
	// LeadRequests is for the messages of a candidate.
	LeadRequests = "election.Lead/v2/request/"
	// LeadReplies is for those of a voter.
	LeadReplies = "election.Lead/v2/reply/"

	cardName = "parley.roster/v1"
	pingName = "parley.status/v1/ping"
	pongName = "parley.status/v1/pong"
)

// isControl reports whether a name is one of Parley's own. Each of its packets makes the
// one before it stale.
func isControl(name string) bool {
	return isElection(name) || name == cardName || name == pingName || name == pongName
}

// isUnaddressed reports whether a packet is taken in whatever its sender's list is.
func isUnaddressed(name string) bool { return isControl(name) || strings.HasPrefix(name, FixedLead) }

func isElection(name string) bool {
	return strings.HasPrefix(name, LeadRequests) || strings.HasPrefix(name, LeadReplies)
}

// A service is the [Node] that a member's links lead to. It hands each packet to the
// process, the roster or the pinger.
type service struct {
	run         *sim.Run
	life        *sim.Life
	self, size  int
	links       *Links
	hasTwins    bool // other processes may have its index
	hearsItself bool
	keeper      Keeper
	pinger      pinger
	lastLoss    atomic.Pointer[datedLoss]
}

type datedLoss struct {
	err error
	at  time.Time
}

// A transport has this method if several processes can have one index, and a packet for
// the member's own index reaches the others. It says whether that also comes back.
type indexSharer interface{ SharesIndexes() (echoes bool) }

func openService(ctx context.Context, r *sim.Run, t Transport, self int) (*service, error) {
	s := &service{run: r, self: self, size: r.Graph.Len()}
	if sharer, ok := t.(indexSharer); ok {
		s.hasTwins, s.hearsItself = true, sharer.SharesIndexes()
	}
	s.pinger = pinger{life: rand.Uint64(), answered: map[int]uint64{}}
	s.keeper = Keeper{service: s, born: time.Now()}
	if r.StateDir != "" {
		f, err := folder.Open(r.StateDir, self, s.size)
		if err != nil {
			return nil, err
		}
		s.keeper.folder = f
	}
	s.links = New(ctx, t, self, s.size, s)
	return s, nil
}

func (s *service) close() {
	s.keeper.stop()
	s.links.Close()
	if f := s.keeper.folder; f != nil {
		_ = f.Close() // all that it holds has been synced
	}
}

// serviceOf returns nil unless t runs under Serve.
func serviceOf(t *sim.Task) *service {
	if e, ok := t.Engine().(*Engine); ok {
		return e.service
	}
	return nil
}

// KeeperOf returns the keeper of the service that t belongs to, or nil if there is none.
func KeeperOf(t *sim.Task) *Keeper {
	if s := serviceOf(t); s != nil {
		return &s.keeper
	}
	return nil
}

func (s *service) Deliver(h wire.Header, body []byte) error {
	switch {
	case h.Name == cardName:
		return s.receiveCard(h, body)
	case h.Name == pingName:
		return s.answerPing(h, body)
	case h.Name == pongName:
		return s.pinger.receive(body)
	case strings.HasPrefix(h.Name, FixedLead):
		s.keeper.step((*roster.Member).OldRelease)
		return nil
	case isElection(h.Name):
		// The message names its sender's seat. The index may not be one of this list.
		h.From, h.To = min(h.From, s.size-1), s.self
	}
	return wire.DeliverPacket(s.run, h, body)
}

func (s *service) Lost(peer int, name string, why error) {
	s.lastLoss.Store(&datedLoss{why, time.Now()})
	s.life.Lost(peer, name, why)
}

func (s *service) Fail(err error) { s.run.Fail(s.self, err) }

// refused reports a message that no packet can carry.
func (s *service) refused(peer int, name string, why error) {
	s.Lost(peer, name, ErrBadMessage.with(why))
}

func (s *service) receiveCard(h wire.Header, body []byte) error {
	card, err := wire.Unmarshal[roster.Card](body)
	if err != nil {
		return err
	}
	s.keeper.step(func(m *roster.Member, now time.Duration) roster.Output { return m.Receive(now, h.To, &card) })
	return nil
}

func (s *service) sendCard(card *roster.Card) {
	for to := range s.size {
		if to != s.self || s.hasTwins {
			sendControl(s, to, cardName, *card)
		}
	}
}

func sendControl[M any](s *service, to int, name string, message M) {
	packet, err := wire.Pack(wire.Header{Size: s.size, From: s.self, To: to, Name: name}, message)
	if err != nil {
		s.refused(to, name, err)
		return
	}
	s.links.Send(to, name, packet)
}
