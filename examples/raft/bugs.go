package main

import (
	"errors"
	"slices"
)

// A bug is a mistake planted in the server, to show that the search finds it.
type bug string

const (
	correct       bug = ""
	unsyncedVote  bug = "vote"   // a vote is granted without a sync
	earlyReply    bug = "reply"  // entries are acknowledged before the sync
	oldTermCommit bug = "commit" // an entry of an older term is committed by counting its copies
)

var bugs = []bug{unsyncedVote, earlyReply, oldTermCommit}

func (b *bug) String() string { return string(*b) }

// Set implements [flag.Value].
func (b *bug) Set(name string) error {
	if !slices.Contains(bugs, bug(name)) {
		return errors.New("it must be vote, reply or commit")
	}
	*b = bug(name)
	return nil
}
