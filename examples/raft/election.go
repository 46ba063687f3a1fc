package main

import (
	"context"
	"time"
)

func (s *server) postponeElection() {
	s.deadline = s.node.Now() + patience + time.Duration(s.node.Rand().Int64N(int64(patience)))
}

// campaign starts a new term, and asks the others for their votes.
func (s *server) campaign(ctx context.Context) (err error) {
	self := s.node.Index()
	s.role, s.votes = candidate, map[int]bool{self: true}
	s.postponeElection()
	s.setBallot(s.ballot.Term+1, self)
	for to := 0; to < servers && err == nil; to++ {
		if to != self {
			err = s.send(ctx, to, message{Kind: voteRequest, Index: s.last(), IndexTerm: s.log[s.last()].Term})
		}
	}
	return err
}

// onVoteRequest grants one vote in a term, to a candidate whose log is no older.
func (s *server) onVoteRequest(ctx context.Context, from int, m message) error {
	free := s.ballot.Vote == nobody || s.ballot.Vote == int64(from)
	lastTerm := s.log[s.last()].Term
	upToDate := m.IndexTerm > lastTerm || m.IndexTerm == lastTerm && m.Index >= s.last()
	grant := m.Term == s.ballot.Term && free && upToDate
	if grant {
		s.postponeElection()
		s.setBallot(m.Term, from)
	}
	return s.send(ctx, from, message{Kind: voteReply, OK: grant})
}

func (s *server) onVoteReply(ctx context.Context, from int, m message) error {
	if s.role != candidate || m.Term != s.ballot.Term || !m.OK {
		return nil
	}
	s.votes[from] = true
	if len(s.votes) < majority {
		return nil
	}
	s.role = leader
	for i := range servers {
		s.next[i], s.match[i] = s.last()+1, 0
	}
	if err := s.check.elected(s.node, s.ballot.Term, s.log); err != nil {
		return err
	}
	return s.replicateToAll(ctx)
}
