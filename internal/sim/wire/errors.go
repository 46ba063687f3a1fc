package wire

import (
	"errors"
	"fmt"
)

// Each error for a message or packet that is refused matches one of these.
var (
	ErrTooLarge     = errors.New("the message is too large")
	ErrUnsendable   = errors.New("the message would not arrive whole")
	ErrGarbled      = errors.New("the packet is cut or garbled")
	ErrVersion      = errors.New("the packet is of another version")
	ErrClusterSize  = errors.New("the packet is from a cluster of another size")
	ErrMisaddressed = errors.New("the packet is not from a peer to this member")
	ErrWrongType    = errors.New("the message is of another type")
	ErrUndecodable  = errors.New("the message cannot be decoded")
	ErrUnread       = errors.New("the listener has too many unread messages")
)

// A refusal has the words of its own case, and matches its kind.
type refusal struct{ kind, detail error }

func (r refusal) Error() string   { return r.detail.Error() }
func (r refusal) Unwrap() []error { return []error{r.kind, r.detail} }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}
