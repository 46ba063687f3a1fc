package main

import (
	"context"
	"errors"
	"time"

	"github.com/parley/parley/netsim"
)

const (
	servers  = 3 // nodes 0 to 2; the rest are clients
	majority = servers/2 + 1

	heartbeat = 50 * time.Millisecond
	patience  = 100 * time.Millisecond // a server stands for election after 1 to 2 times this
)

type role uint8

const (
	follower role = iota
	candidate
	leader
)

// A server is one life of a Raft server. Only its storage outlasts a crash.
type server struct {
	storage
	peers   *netsim.Conn[message]
	clients *netsim.Conn[call]
	check   *checker
	bug     bug

	role        role
	deadline    time.Duration // of the next heartbeat or election
	votes       map[int]bool  // as a candidate
	next, match [servers]int  // as a leader: what to send each server, and what it is known to hold
	commit      int           // the last entry that has been applied
	counter     counter
}

func newServer(n *netsim.Node, check *checker, b bug) (s *server, err error) {
	s = &server{peers: netsim.Listen[message](n, "raft"), clients: netsim.Listen[call](n, "counter"), check: check, bug: b}
	s.storage, err = load(n)
	s.postponeElection()
	return s, err
}

// run serves until the node crashes or the run ends.
func (s *server) run(ctx context.Context) (err error) {
	for err == nil {
		// Select prefers a message to a time-out, so a busy server must watch the clock.
		if wait := s.deadline - s.node.Now(); wait > 0 {
			err = s.receive(ctx, wait)
		} else if s.role == leader {
			err = s.replicateToAll(ctx)
		} else {
			err = s.campaign(ctx)
		}
	}
	return err
}

// receive handles one message or call, if any comes in time.
func (s *server) receive(ctx context.Context, wait time.Duration) error {
	waiting, cancel := s.node.WithTimeout(ctx, wait)
	ready, err := s.node.Select(waiting, s.peers, s.clients)
	cancel()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return ctx.Err() // nil, unless the deadline was the whole run's
	case err != nil:
		return err
	case ready == 0:
		msg, err := s.peers.Recv(ctx)
		if err != nil {
			return err
		}
		return s.handle(ctx, msg.From, msg.Body)
	default:
		msg, err := s.clients.Recv(ctx)
		if err != nil {
			return err
		}
		return s.propose(ctx, msg.From, msg.Body)
	}
}

func (s *server) handle(ctx context.Context, from int, m message) error {
	if m.Term > s.ballot.Term {
		if s.role == leader {
			s.postponeElection()
		}
		s.role = follower
		s.setBallot(m.Term, nobody)
	}
	switch m.Kind {
	case voteRequest:
		return s.onVoteRequest(ctx, from, m)
	case voteReply:
		return s.onVoteReply(ctx, from, m)
	case appendRequest:
		return s.onAppendRequest(ctx, from, m)
	default:
		return s.onAppendReply(ctx, from, m)
	}
}

// send syncs first: what a server has told another, it must still know after a crash.
func (s *server) send(ctx context.Context, to int, m message) error {
	m.Term = s.ballot.Term
	switch {
	case s.bug == unsyncedVote && m.Kind == voteReply:
		return s.peers.SendTo(to, m)
	case s.bug == earlyReply && m.Kind == appendReply:
		return errors.Join(s.peers.SendTo(to, m), s.sync(ctx))
	}
	if err := s.sync(ctx); err != nil {
		return err
	}
	return s.peers.SendTo(to, m)
}
