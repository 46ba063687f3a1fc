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
	_, err := get(n, ballotKey, &s.ballot)
	for found := true; found && err == nil; {
		var e entry
		if found, err = get(n, entryKey(len(s.log)), &e); found {
			s.log = append(s.log, e)
		}
	}
	return s, err
}

func get[T ballot | entry](n *netsim.Node, key string, value *T) (found bool, err error) {
	data := n.Load(key)
	if data == nil {
		return false, nil
	}
	if _, err := binary.Decode(data, binary.BigEndian, value); err != nil {
		return false, fmt.Errorf("reading %s from the disk: %w", key, err)
	}
	return true, nil
}

func put[T ballot | entry](s *storage, key string, value T) error {
	data, err := binary.Append(nil, binary.BigEndian, value)
	if err != nil {
		return fmt.Errorf("writing %s to the disk: %w", key, err)
	}
	s.node.Store(key, data)
	s.dirty = true
	return nil
}

func (s *storage) last() int { return len(s.log) - 1 }

func (s *storage) setBallot(term int64, vote int) error {
	s.ballot = ballot{term, int64(vote)}
	return put(s, ballotKey, s.ballot)
}

// setEntry makes e the entry at index, and the last. It deletes from the end
// backwards, so that a crash cannot leave a hole with old entries behind it.
func (s *storage) setEntry(index int, e entry) error {
	for i := s.last(); i > index; i-- {
		s.node.Store(entryKey(i), nil)
	}
	s.log = append(s.log[:index], e)
	return put(s, entryKey(index), e)
}

func (s *storage) sync(ctx context.Context) error {
	if !s.dirty {
		return nil
	}
	s.dirty = false
	return s.node.Sync(ctx)
}
