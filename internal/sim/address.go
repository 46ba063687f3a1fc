package sim

import "math"

// A Segment is one step of the path to a conversation: the Seq-th child or
// conversation, counting from 0, that a task started under Name.
type Segment struct {
	Name  string
	Seq   uint64
	Child bool
}

// Listening is the Seq of a name that is given to Listen, which counts no calls.
const Listening = math.MaxUint64

// hash extends the address of a scope by s.
func (s Segment) hash(scope uint64) uint64 {
	if s.Child {
		scope++
	}
	return Mix(MixString(scope, s.Name), s.Seq)
}
