package exchange

import (
	"errors"
	"fmt"

	"github.com/parley/parley/transfer"
)

// An Option changes how one node pulls the items that are offered to it. Of repeats
// the last wins. The zero Option changes nothing.
type Option struct{ apply func(*settings) error }

type settings struct {
	policy  transfer.Policy
	budget  int64
	streams int
}

// Policy says how long to leave an unrequested item with its sender. The default is
// [transfer.Eager]. In the policy's view, an item's Age counts from the arrival of
// its offer or from the last [Conn.Expect], and its Wire is learned from earlier
// pulls from the same sender. The policy must not call the [Conn].
func Policy(p transfer.Policy) Option {
	return Option{func(s *settings) error {
		s.policy = p
		if p == nil {
			return errors.New("exchange: Policy: the function is nil")
		}
		return nil
	}}
}

// Budget caps the bytes that this node has pulled and not requested, over all its
// senders. The default is 0, which is no limit. Requests bypass it, so it cannot
// deadlock, and an item larger than the budget waits for its request.
func Budget(bytes int64) Option {
	return Option{func(s *settings) error {
		s.budget = bytes
		if bytes < 0 {
			return fmt.Errorf("exchange: Budget(%d) is negative; use 0 for no limit", bytes)
		}
		return nil
	}}
}

// Streams lets the node have n pulls unanswered at once at each producer, so one that
// does not answer takes no stream from another. n must be at least 1. The default is 2,
// so that a link is not idle between two items.
func Streams(n int) Option {
	return Option{func(s *settings) error {
		s.streams = n
		if n < 1 {
			return fmt.Errorf("exchange: Streams(%d) would let nothing be pulled; it must be at least 1", n)
		}
		return nil
	}}
}

func configure(opts []Option) (settings, error) {
	s := settings{policy: transfer.Eager(), streams: 2}
	for _, o := range opts {
		if o.apply == nil {
			continue
		}
		if err := o.apply(&s); err != nil {
			return s, err
		}
	}
	return s, nil
}
