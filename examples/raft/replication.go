package main

import (
	"context"
	"slices"
)

// batch is the most entries that one message carries.
const batch = 4

// propose appends a client's call to a leader's log. Other servers ignore it.
func (s *server) propose(ctx context.Context, client int, c call) error {
	if s.role != leader {
		return nil
	}
	if err := s.write(s.last()+1, entry{s.ballot.Term, int64(client), c}); err != nil {
		return err
	}
	return s.replicateToAll(ctx)
}

func (s *server) write(index int, e entry) error {
	s.setEntry(index, e)
	return s.check.written(s.node, s.log)
}

// replicateToAll is also the heartbeat.
func (s *server) replicateToAll(ctx context.Context) (err error) {
	s.deadline = s.node.Now() + heartbeat
	for to := 0; to < servers && err == nil; to++ {
		if to != s.node.Index() {
			err = s.replicate(ctx, to)
		}
	}
	return err
}

// replicate does not wait for a reply before it moves on to later entries. If these
// are lost, the follower refuses the next ones, and says where to start again.
func (s *server) replicate(ctx context.Context, to int) error {
	prev := s.next[to] - 1
	s.next[to] = min(prev+batch, s.last()) + 1
	entries := slices.Clone(s.log[prev+1 : s.next[to]]) // Send copies nothing, and the log may change
	return s.send(ctx, to, message{Kind: appendRequest, Index: prev, IndexTerm: s.log[prev].Term, Entries: entries, Commit: s.commit})
}

func (s *server) onAppendRequest(ctx context.Context, from int, m message) error {
	if m.Term < s.ballot.Term {
		return s.send(ctx, from, message{Kind: appendReply})
	}
	s.role = follower
	s.postponeElection()
	if m.Index > s.last() || s.log[m.Index].Term != m.IndexTerm {
		return s.send(ctx, from, message{Kind: appendReply, Index: min(m.Index-1, s.last())})
	}
	index := m.Index
	for _, e := range m.Entries {
		index++
		if index > s.last() || s.log[index].Term != e.Term {
			if err := s.write(index, e); err != nil {
				return err
			}
		}
	}
	if err := s.apply(min(m.Commit, index)); err != nil {
		return err
	}
	return s.send(ctx, from, message{Kind: appendReply, Index: index, OK: true})
}

func (s *server) onAppendReply(ctx context.Context, from int, m message) error {
	if s.role != leader || m.Term != s.ballot.Term {
		return nil
	}
	if !m.OK {
		if m.Index+1 >= s.next[from] { // an earlier refusal has already taken it that far back
			return nil
		}
		s.next[from] = m.Index + 1
		return s.replicate(ctx, from)
	}
	s.match[from] = max(s.match[from], m.Index)
	s.match[s.node.Index()] = s.last() // synced when it was first sent
	held := s.match
	slices.Sort(held[:])

	// A majority is not enough for an entry of an older term: a server that lacks it
	// could still be elected. It commits along with the first entry of this term.
	if index := held[servers-majority]; s.log[index].Term == s.ballot.Term || s.bug == oldTermCommit {
		if err := s.apply(index); err != nil {
			return err
		}
	}
	if s.next[from] <= s.last() {
		return s.replicate(ctx, from)
	}
	return nil
}
