package main

import "fmt"

// A call goes from a client to the servers, and comes back with its result.
type call struct {
	Session int64 // one life of one client
	Seq     int64 // counts the session's calls, from 1
	Count   int64 // in the answer: the counter's new value
}

func (c call) String() string {
	if c.Count == 0 {
		return fmt.Sprintf("call %04x.%d", uint16(c.Session), c.Seq)
	}
	return fmt.Sprintf("answer %04x.%d is %d", uint16(c.Session), c.Seq, c.Count)
}

// An entry of the log adds one to the counter, unless it repeats an earlier call.
type entry struct {
	Term   int64
	Client int64
	Call   call
}

type kind uint8

const (
	voteRequest kind = iota
	voteReply
	appendRequest
	appendReply
)

// A message goes from one server to another.
type message struct {
	Kind kind
	Term int64

	// In a voteRequest, these two describe the candidate's last entry, and in an
	// appendRequest the entry before Entries. In an appendReply, Index is how far
	// the two logs match if OK, and otherwise how far they might.
	Index     int
	IndexTerm int64

	Entries []entry // appendRequest
	Commit  int     // appendRequest
	OK      bool    // replies
}

// String begins with the kind of message, which gives it its colour in a diagram.
func (m message) String() string {
	switch m.Kind {
	case voteRequest:
		return fmt.Sprintf("vote for me in term %d, my log ends at %d of term %d", m.Term, m.Index, m.IndexTerm)
	case voteReply:
		return fmt.Sprintf("voted %t in term %d", m.OK, m.Term)
	case appendRequest:
		return fmt.Sprintf("append %d after %d in term %d, commit %d", len(m.Entries), m.Index, m.Term, m.Commit)
	default:
		return fmt.Sprintf("appended %t up to %d in term %d", m.OK, m.Index, m.Term)
	}
}
