package election

import (
	"time"

	"github.com/parley/parley/election/internal/lease"
	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim/serve"
	"github.com/parley/parley/netsim"
)

// voters stands between a lease.Member, which knows the others by their seats, and the
// links, which lead to indexes.
type voters interface {
	// listen opens the conversations for a candidate's messages and a voter's. They may be one.
	listen() (requests, replies *netsim.Conn[lease.Message])
	// follow comes before each step.
	follow(m *lease.Member)
	// seatOf returns the seat of a message's sender.
	seatOf(msg netsim.Message[lease.Message]) int
	// route returns the index to which to send a message, or lease.Nobody to drop it.
	route(e lease.Envelope) int
	// indexOf returns the index of a seat's holder, or lease.Nobody.
	indexOf(m *lease.Member, seat int) int
	// ready is called after each step. It reports whether Watch may have its first call.
	ready(m *lease.Member) bool
	// addLoad changes the count of the terms that this node has under all names, and returns it.
	addLoad(terms int) int
}

// joinVoters returns the voters of an election in which n is about to take part.
func joinVoters(n *netsim.Node, name string, length time.Duration) voters {
	keeper := serve.KeeperOf(door.Task(n))
	if keeper == nil {
		return fixedVoters{n, name}
	}
	keeper.Join(length, func() serve.Record { return sumRecords(n) })
	return &rosterVoters{node: n, name: name, keeper: keeper}
}

// sumRecords covers every name on the disk, since the roster is for all of them.
func sumRecords(n *netsim.Node) (sum serve.Record) {
	for _, key := range door.Task(n).Keys(keyPrefix) {
		r, _ := lease.DecodeRecord(n.Load(key)) // its own election refuses a bad one
		sum = serve.Record{Token: max(sum.Token, r.Token), Lease: max(sum.Lease, r.Lease)}
	}
	return sum
}

// fixedVoters are the nodes of a run's graph. A seat is an index.
type fixedVoters struct {
	node *netsim.Node
	name string
}

func (v fixedVoters) listen() (requests, replies *netsim.Conn[lease.Message]) {
	conn := netsim.Listen[lease.Message](v.node, serve.FixedLead+v.name)
	return conn, conn
}

func (fixedVoters) follow(*lease.Member)                         {}
func (fixedVoters) seatOf(msg netsim.Message[lease.Message]) int { return msg.From }
func (fixedVoters) route(e lease.Envelope) int                   { return e.To }
func (fixedVoters) indexOf(_ *lease.Member, seat int) int        { return seat }
func (fixedVoters) ready(m *lease.Member) bool                   { return m.Votes() }
func (fixedVoters) addLoad(int) int                              { return 0 }

// rosterVoters are those of a service, which change with its roster.
type rosterVoters struct {
	node   *netsim.Node
	name   string
	keeper *serve.Keeper
	warnAt time.Duration // that there is no leader; zero while there is one
}

// listen keeps the two kinds apart, since a queue holds only the newest packet of each.
func (v *rosterVoters) listen() (requests, replies *netsim.Conn[lease.Message]) {
	requests = netsim.Listen[lease.Message](v.node, serve.LeadRequests+v.name)
	replies = netsim.Listen[lease.Message](v.node, serve.LeadReplies+v.name)
	return requests, replies
}

func (v *rosterVoters) follow(m *lease.Member) {
	seat := v.keeper.Seat()
	m.Follow(seat, v.node.Now())
}

func (v *rosterVoters) seatOf(msg netsim.Message[lease.Message]) int {
	from := msg.Body.Origin
	if from.Roster != v.keeper.Seat().Roster {
		v.keeper.Stray(from, msg.Body.Kind == lease.Renew)
	}
	return from.Seat
}

func (v *rosterVoters) route(e lease.Envelope) int {
	return v.keeper.Route(e.Origin, e.Term.Token, e.To)
}

func (v *rosterVoters) indexOf(m *lease.Member, seat int) int {
	return v.keeper.Index(m.Roster(), seat)
}

func (v *rosterVoters) addLoad(terms int) int { return int(v.keeper.Terms.Add(int64(terms))) }

// ready waits for a leader, which shows that a majority is reached and votes under this
// name. It logs if none comes. While the member cannot vote, the keeper logs why.
func (v *rosterVoters) ready(m *lease.Member) bool {
	_, led := m.Leader()
	switch now := v.node.Now(); {
	case led || !m.Votes():
		v.warnAt = 0
	case v.warnAt == 0:
		v.warnAt = now + 4*m.Lease
	case now >= v.warnAt:
		v.warnAt = now + max(time.Minute, 4*m.Lease)
		v.keeper.Warn("no leader: check that a majority is up, can be reached, and calls Lead with this name", "name", v.name)
	}
	return led && m.Votes()
}
