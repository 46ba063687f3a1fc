package lease

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

// The range of a lease. Within it, no fraction in the rules is zero or overflows.
const (
	MinLease = time.Millisecond
	MaxLease = 24 * time.Hour
)

// A Record is all that a voter keeps on disk.
type Record struct {
	Token int64         // the highest claim that it has granted
	Lease time.Duration // for how long its grants bind it
}

// A stored record is its version in one byte, and then the token and the lease in
// nanoseconds, in eight bytes each, the most significant first.
const (
	recordVersion = 1
	recordSize    = 17
)

// Encode returns the record as it is stored.
func (r Record) Encode() []byte {
	b := binary.BigEndian.AppendUint64([]byte{recordVersion}, uint64(r.Token))
	return binary.BigEndian.AppendUint64(b, uint64(r.Lease))
}

// DecodeRecord reads what Encode wrote. No bytes give the zero Record.
func DecodeRecord(b []byte) (Record, error) {
	switch {
	case len(b) == 0:
		return Record{}, nil
	case b[0] != recordVersion:
		return Record{}, fmt.Errorf("it has version %d, and this release reads version %d", b[0], recordVersion)
	case len(b) != recordSize:
		return Record{}, fmt.Errorf("it has %d bytes, not %d", len(b), recordSize)
	}
	r := Record{int64(binary.BigEndian.Uint64(b[1:])), time.Duration(binary.BigEndian.Uint64(b[9:]))}
	if r.Token < 0 || r.Token == math.MaxInt64 || r.Lease < MinLease || r.Lease > MaxLease {
		return Record{}, fmt.Errorf("its token %d or its lease %v is out of range", r.Token, r.Lease)
	}
	return r, nil
}
