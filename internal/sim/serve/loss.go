package serve

import (
	"errors"

	"github.com/parley/parley/internal/sim/wire"
)

// A Loss is a netsim.Loss.
type Loss string

// Package netsim documents these.
const (
	ErrBadMessage   Loss = "bad message"
	ErrQueueFull    Loss = "queue full"
	ErrUnreachable  Loss = "unreachable"
	ErrMisaddressed Loss = "misaddressed"
	ErrBadPacket    Loss = "bad packet"
	ErrUnread       Loss = "unread"
)

func (l Loss) Error() string { return string(l) }

// with returns an error that has the words of cause, and matches both.
func (l Loss) with(cause error) error { return lossError{l, cause} }

type lossError struct {
	kind  Loss
	cause error
}

func (e lossError) Error() string   { return e.cause.Error() }
func (e lossError) Unwrap() []error { return []error{e.kind, e.cause} }

// refusal gives its kind to the error for a packet that arrived.
func refusal(err error) error {
	switch {
	case errors.Is(err, wire.ErrClusterSize), errors.Is(err, wire.ErrMisaddressed):
		return ErrMisaddressed.with(err)
	case errors.Is(err, wire.ErrUnread):
		return ErrUnread.with(err)
	default:
		return ErrBadPacket.with(err)
	}
}
