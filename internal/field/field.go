// Package field writes and reads the fields of Parley's binary formats. A number is
// an unsigned varint, as in encoding/binary, and a string begins with its length.
package field

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// AppendUint appends a number.
func AppendUint(b []byte, v uint64) []byte { return binary.AppendUvarint(b, v) }

// AppendInts appends numbers that are not negative.
func AppendInts(b []byte, values ...int) []byte {
	for _, v := range values {
		b = AppendUint(b, uint64(v))
	}
	return b
}

// AppendBool appends 1 or 0.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// AppendBytes appends v after its length.
func AppendBytes[T ~string | ~[]byte](b []byte, v T) []byte {
	return append(AppendUint(b, uint64(len(v))), v...)
}

// The errors of a [Scanner].
var (
	ErrShort = errors.New("it is cut short")
	ErrRange = errors.New("a number is out of range")
)

// A Scanner reads fields. After the first error it gives zeros. The slices that it
// returns share its input.
type Scanner struct {
	Rest []byte // what is still to be read
	Err  error  // the first error
}

// Fail ends the reading with err, unless it has failed already.
func (s *Scanner) Fail(err error) {
	if s.Err == nil {
		s.Rest, s.Err = nil, err
	}
}

// Finish returns the first error, or one for bytes that are left over.
func (s *Scanner) Finish() error {
	if len(s.Rest) > 0 {
		return fmt.Errorf("%d bytes are left over", len(s.Rest))
	}
	return s.Err
}

// Take reads n bytes.
func (s *Scanner) Take(n int) (b []byte) {
	if n > len(s.Rest) {
		s.Fail(ErrShort)
		return nil
	}
	b, s.Rest = s.Rest[:n], s.Rest[n:]
	return b
}

// Uint reads a number that may not exceed most.
func (s *Scanner) Uint(most uint64) uint64 {
	v, n := binary.Uvarint(s.Rest)
	switch {
	case n == 0:
		s.Fail(ErrShort)
	case n < 0 || v > most:
		s.Fail(ErrRange)
	default:
		s.Rest = s.Rest[n:]
		return v
	}
	return 0
}

// Int reads a number that may not exceed most.
func (s *Scanner) Int(most int) int { return int(s.Uint(uint64(most))) }

// Bool reads what [AppendBool] wrote.
func (s *Scanner) Bool() bool { return s.Uint(1) == 1 }

// Count reads how many things follow, each of at least a byte.
func (s *Scanner) Count() int {
	n := s.Int(math.MaxInt32)
	if n > len(s.Rest) {
		s.Fail(ErrShort)
		return 0
	}
	return n
}

// Bytes reads what [AppendBytes] wrote.
func (s *Scanner) Bytes() []byte { return s.Take(s.Count()) }
