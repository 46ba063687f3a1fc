package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/parley/parley/netsim"
)

const (
	ballotKey = "ballot"
	nobody    = -1
)

func entryKey(index int) string { return "log/" + strconv.Itoa(index) }

// A ballot is the latest term that a server knows of, and its vote in that term.
// The two share a key, so that a crash cannot keep one and lose the other.
type ballot struct{ Term, Vote int64 }

// A storage is what a server must remember through a crash. A crash may keep just
// the first few of the stores since the last sync, so each store leaves a valid state.
type storage struct {
	node   *netsim.Node
	ballot ballot
	log    []entry // log[0] is a placeholder, so that entries count from 1
	dirty  bool    // something has been stored, and not synced
}

// load reads what the node's earlier lives have left.
func load(n *netsim.Node) (storage, error) {
	s := storage{node: n, ballot: ballot{Vote: nobody}, log: make([]entry, 1)}
	_, err := s.get(ballotKey, &s.ballot.Term, &s.ballot.Vote)
	for found := true; found && err == nil; {
		var e entry
		found, err = s.get(entryKey(len(s.log)), &e.Term, &e.Client, &e.Call.Session, &e.Call.Seq)
		if found {
			s.log = append(s.log, e)
		}
	}
	return s, err
}

// get reads the numbers that put has stored.
func (s *storage) get(key string, numbers ...*int64) (found bool, err error) {
	data := s.node.Load(key)
	if data == nil {
		return false, nil
	}
	if len(data) != 8*len(numbers) {
		return false, fmt.Errorf("the disk has %d bytes under %q, and should have %d", len(data), key, 8*len(numbers))
	}
	for i, number := range numbers {
		*number = int64(binary.BigEndian.Uint64(data[8*i:]))
	}
	return true, nil
}

func (s *storage) put(key string, numbers ...int64) {
	data := make([]byte, 0, 32)
	for _, number := range numbers {
		data = binary.BigEndian.AppendUint64(data, uint64(number))
	}
	s.node.Store(key, data)
	s.dirty = true
}

func (s *storage) last() int { return len(s.log) - 1 }

func (s *storage) setBallot(term int64, vote int) {
	s.ballot = ballot{term, int64(vote)}
	s.put(ballotKey, s.ballot.Term, s.ballot.Vote)
}

// setEntry makes e the entry at index, and the last. It deletes from the end
// backwards, so that a crash cannot leave a hole with old entries behind it.
func (s *storage) setEntry(index int, e entry) {
	for i := s.last(); i > index; i-- {
		s.node.Store(entryKey(i), nil)
	}
	s.log = append(s.log[:index], e)
	s.put(entryKey(index), e.Term, e.Client, e.Call.Session, e.Call.Seq)
}

func (s *storage) sync(ctx context.Context) error {
	if !s.dirty {
		return nil
	}
	s.dirty = false
	return s.node.Sync(ctx)
}
