package join

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parley/parley/netsim"
)

// A Frame is a protocol's message. Its fields must be exported, to reach other hosts.
type Frame interface {
	fmt.Stringer
	netsim.Sizer
}

// An envelope holds a frame, a notice that a node has given up, or a bundle of frames.
type envelope[F Frame] struct {
	Frame  F
	Abort  *abort
	Bundle *bundle[F] // never on a link that is observed, weighed or encoded
}

func (e envelope[F]) String() string {
	if e.Abort != nil {
		return fmt.Sprintf("abort by node %d: %v", e.Abort.node, e.Abort.err)
	}
	return e.Frame.String()
}

// WireSize implements [netsim.Sizer].
func (e envelope[F]) WireSize() int64 {
	if e.Abort != nil {
		return 0
	}
	return e.Frame.WireSize()
}

// An abort says which node gave up, and why. Only the error's text reaches another host.
type abort struct {
	node int
	err  error
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (a *abort) MarshalBinary() ([]byte, error) {
	return append(binary.AppendUvarint(nil, uint64(a.node)), a.err.Error()...), nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (a *abort) UnmarshalBinary(data []byte) error {
	node, length := binary.Uvarint(data)
	if length <= 0 {
		return errors.New("the notice names no node")
	}
	a.node, a.err = int(node), errors.New(string(data[length:]))
	return nil
}
