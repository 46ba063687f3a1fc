package explore_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// A plantedBug is a program with a bug that can be switched off.
type plantedBug struct {
	name    string
	program func(broken bool) (nodes int, p netsim.Process, check func() error)
	options []explore.Option
}

var plantedBugs = []plantedBug{
	{"commit on a time-out", twoPhaseCommit(false), nil},
	{"abort after a crash", twoPhaseCommit(true), []explore.Option{explore.MaxCrashes(1), explore.MaxTimeouts(0)}},
	{"stale cache", staleCache, nil},
	{"unsaved vote", raftElection, nil},
	{"eleventh request", eleventhRequest, nil},
	{"eleventh request, lost", eleventhRequest, []explore.Option{explore.MaxDrops(1), explore.MaxTimeouts(0)}},
	{"sixth retry", sixthRetry, nil},
}

var errPlanted = errors.New("the planted bug")

func (b plantedBug) scenario(broken bool, more ...netsim.Option) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		nodes, p, check := b.program(broken)
		if _, err := netsim.Run(ctx, topology.Complete(nodes), p, append([]netsim.Option{opt}, more...)...); err != nil {
			return err
		}
		return check()
	}
}

// recvWithin reports false if d passes first.
func recvWithin[M any](ctx context.Context, n *netsim.Node, c *netsim.Conn[M], d time.Duration) (msg netsim.Message[M], ok bool, err error) {
	limited, cancel := n.WithTimeout(ctx, d)
	defer cancel()
	msg, err = c.Recv(limited)
	if errors.Is(err, context.DeadlineExceeded) {
		return msg, false, nil
	}
	return msg, err == nil, err
}

const patience = 100 * time.Millisecond

// twoPhaseCommit has node 0 ask three others for their votes. The bug is that one who
// has voted yes and hears nothing does not stay in doubt. If all vote yes it aborts,
// and otherwise it commits.
func twoPhaseCommit(allAgree bool) func(bool) (int, netsim.Process, func() error) {
	return func(broken bool) (int, netsim.Process, func() error) {
		decided := make([]string, 4)
		coordinate := func(ctx context.Context, n *netsim.Node, c *netsim.Conn[string]) error {
			err := errors.Join(c.SendTo(1, "prepare"), c.SendTo(2, "prepare"), c.SendTo(3, "prepare"))
			decision := "commit"
			for i := 0; i < 3 && err == nil; i++ {
				var vote netsim.Message[string]
				vote, _, err = recvWithin(ctx, n, c, patience)
				if vote.Body != "yes" {
					decision = "abort"
				}
			}
			return errors.Join(err, c.SendTo(1, decision), c.SendTo(2, decision), c.SendTo(3, decision))
		}
		process := func(ctx context.Context, n *netsim.Node) error {
			c, me := netsim.Open[string](n, "2pc"), n.Index()
			if me == 0 {
				return coordinate(ctx, n, c)
			}
			_, asked, err := recvWithin(ctx, n, c, 10*patience)
			if err != nil {
				return err
			}
			if !asked || me == 3 && !allAgree {
				decided[me] = "abort"
				return c.SendTo(0, "no")
			}
			if err := c.SendTo(0, "yes"); err != nil {
				return err
			}
			msg, told, err := recvWithin(ctx, n, c, 4*patience)
			decided[me] = msg.Body
			if err == nil && !told && broken {
				decided[me] = map[bool]string{true: "abort", false: "commit"}[allAgree]
			}
			return err
		}
		return 4, process, func() error {
			if slices.Contains(decided, "commit") && slices.Contains(decided, "abort") {
				return fmt.Errorf("%w: some commit and some abort", errPlanted)
			}
			return nil
		}
	}
}

// staleCache has a reader fill a cache while a writer updates the store and then
// invalidates the cache. The bug is that the cache takes a fill that comes too late.
func staleCache(broken bool) (int, netsim.Process, func() error) {
	const reader, cache, primary, replica, writer = 0, 1, 2, 3, 4
	type message struct {
		verb    string
		version int
	}
	next := map[string]struct {
		to   int
		verb string
	}{
		"read": {primary, "get"}, "get": {reader, "value"}, "value": {cache, "fill"},
		"write": {primary, "put"}, "put": {replica, "copy"}, "copy": {primary, "copied"}, "copied": {writer, "stored"}, "stored": {cache, "invalidate"},
	}
	stored, cached, floor := 1, 0, 0
	handle := func(c *netsim.Conn[message], m message) error {
		switch m.verb {
		case "get":
			m.version = stored
		case "put":
			stored = m.version
		case "fill":
			if broken || m.version >= floor {
				cached = m.version
			}
			return nil
		case "invalidate":
			cached, floor = 0, m.version
			return nil
		}
		return c.SendTo(next[m.verb].to, message{next[m.verb].verb, m.version})
	}
	process := func(ctx context.Context, n *netsim.Node) (err error) {
		c := netsim.Open[message](n, "kv")
		if first, starts := map[int]message{reader: {"read", 0}, writer: {"write", 2}}[n.Index()]; starts {
			err = handle(c, first)
		}
		for left := []int{1, 2, 3, 1, 1}[n.Index()]; err == nil && left > 0; left-- {
			var msg netsim.Message[message]
			msg, err = c.Recv(ctx)
			if err == nil {
				err = handle(c, msg.Body)
			}
		}
		return err
	}
	return 5, process, func() error {
		if cached != 0 && cached != stored {
			return fmt.Errorf("%w: the cache is stale", errPlanted)
		}
		return nil
	}
}

// A request is one attempt at an operation, or the answer to it.
type request struct{ op, attempt int }

// retrying has node 0 do operations on node 1, one after another. It gives up, and
// stops the run, when one has used all its attempts.
func retrying(ops, attempts int, serve func(request)) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[request](n, "rpc")
		for n.Index() == 1 {
			msg, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			serve(msg.Body)
			if err := c.SendTo(0, msg.Body); err != nil {
				return err
			}
		}
		for r := (request{}); r.op < ops && r.attempt < attempts; {
			if err := c.SendTo(1, r); err != nil {
				return err
			}
			answer, ok, err := recvWithin(ctx, n, c, patience)
			for ok && answer.Body.op != r.op {
				answer, ok, err = recvWithin(ctx, n, c, patience)
			}
			r.attempt++
			if err != nil {
				return err
			} else if ok {
				r = request{op: r.op + 1}
			}
		}
		n.Stop()
		return nil
	}
}

// eleventhRequest has a server that must not apply a repeated request. After ten
// requests with no repeat it takes a fast path, and the bug is that this does not look.
func eleventhRequest(broken bool) (int, netsim.Process, func() error) {
	applied, repeats := map[int]int{}, 0
	serve := func(r request) {
		if fast := broken && repeats == 0 && r.op == 10; applied[r.op] == 0 || fast {
			applied[r.op]++
		}
		if r.attempt > 0 {
			repeats++
		}
	}
	return 2, retrying(12, 3, serve), func() error {
		if applied[10] > 1 {
			return fmt.Errorf("%w: an operation was applied twice", errPlanted)
		}
		return nil
	}
}

// sixthRetry has a server that goes wrong only if one request times out six times running.
func sixthRetry(broken bool) (int, netsim.Process, func() error) {
	var err error
	serve := func(r request) {
		if broken && r.attempt == 6 {
			err = fmt.Errorf("%w: the table of attempts overflowed", errPlanted)
		}
	}
	return 2, retrying(2, 8, serve), func() error { return err }
}

type raftMessage struct {
	verb string
	term int // or the number of a client's operation
}

// A raftServer takes part in Raft's elections. When it leads, it answers the client.
type raftServer struct {
	c                         *netsim.Conn[raftMessage]
	me, term, votedFor, votes int
	leads, savesVote          bool
	led                       []int // the terms in which it did
}

const (
	raftClient = 3
	noVote     = -1
)

// raftElection has three servers and a client, which does twelve operations and
// reboots the servers after every fourth. The bug is that a reboot forgets the vote.
func raftElection(broken bool) (int, netsim.Process, func() error) {
	var servers [raftClient]raftServer
	process := func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[raftMessage](n, "raft")
		if n.Index() == raftClient {
			return useRaft(ctx, n, c)
		}
		servers[n.Index()] = raftServer{c: c, me: n.Index(), votedFor: noVote, savesVote: !broken}
		return servers[n.Index()].run(ctx, n)
	}
	return 4, process, func() error {
		terms := slices.Sorted(slices.Values(slices.Concat(servers[0].led, servers[1].led, servers[2].led)))
		if len(slices.Compact(slices.Clone(terms))) < len(terms) {
			return fmt.Errorf("%w: two leaders in one term", errPlanted)
		}
		return nil
	}
}

func toServers(c *netsim.Conn[raftMessage], but int, m raftMessage) (err error) {
	for server := range raftClient {
		if server != but {
			err = errors.Join(err, c.SendTo(server, m))
		}
	}
	return err
}

func useRaft(ctx context.Context, n *netsim.Node, c *netsim.Conn[raftMessage]) error {
	for op, tries := 0, 0; op < 12 && tries < 24; tries++ {
		if err := toServers(c, raftClient, raftMessage{"do", op}); err != nil {
			return err
		}
		answer, ok, err := recvWithin(ctx, n, c, 3*patience)
		if ok && answer.Body.term == op {
			op++
			if op%4 == 0 {
				err = toServers(c, raftClient, raftMessage{verb: "reboot"})
			}
		}
		if err != nil {
			return err
		}
	}
	n.Stop()
	return nil
}

func (s *raftServer) run(ctx context.Context, n *netsim.Node) error {
	for s.term < 12 {
		wait := 2*patience + time.Duration(s.me)*patience/5
		if s.leads {
			wait = patience
		}
		msg, ok, err := recvWithin(ctx, n, s.c, wait)
		switch {
		case ok:
			err = s.handle(msg.From, msg.Body)
		case err == nil && s.leads:
			err = toServers(s.c, s.me, raftMessage{"heartbeat", s.term})
		case err == nil:
			s.term, s.votedFor, s.votes = s.term+1, s.me, 1
			err = toServers(s.c, s.me, raftMessage{"ask", s.term})
		}
		if err != nil {
			return err
		}
	}
	n.Stop()
	return nil
}

func (s *raftServer) handle(from int, m raftMessage) error {
	if from != raftClient && m.term > s.term {
		s.term, s.votedFor, s.votes, s.leads = m.term, noVote, 0, false
	}
	switch {
	case m.verb == "do" && s.leads:
		return s.c.SendTo(from, raftMessage{"done", m.term})
	case m.verb == "reboot":
		s.votes, s.leads = 0, false
		if !s.savesVote {
			s.votedFor = noVote
		}
	case m.verb == "ask" && m.term == s.term && s.votedFor == noVote:
		s.votedFor = from
		return s.c.SendTo(from, raftMessage{"vote", s.term})
	case m.verb == "vote" && m.term == s.term && s.votes == 1:
		s.votes, s.leads, s.led = 2, true, append(s.led, s.term)
		return toServers(s.c, s.me, raftMessage{"heartbeat", s.term})
	}
	return nil
}
