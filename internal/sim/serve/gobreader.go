package serve

import (
	"errors"
	"math"
)

var errMalformed = errors.New("the message is not a well-formed gob")

// A gobReader reads the numbers and strings of a gob stream, which is a series of
// blocks that each begin with their length. After an error it returns zeros.
type gobReader struct {
	block []byte // what is left of the present block
	rest  []byte // the blocks after it
	err   error
}

func (r *gobReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.block, r.rest = nil, nil
}

func (r *gobReader) left() int { return len(r.block) + len(r.rest) }

// nextBlock needs the present block to be used up.
func (r *gobReader) nextBlock() {
	r.block = r.rest
	block := r.bytes()
	r.block, r.rest = block, r.block
}

// uint reads one byte below 128, or a negated count of bytes and then those bytes.
func (r *gobReader) uint() (n uint64) {
	if len(r.block) > 0 && r.block[0] < 0x80 {
		n, r.block = uint64(r.block[0]), r.block[1:]
		return n
	}
	if len(r.block) == 0 || r.block[0] < 0xf8 || int(-r.block[0]) >= len(r.block) {
		r.fail(errMalformed)
		return 0
	}
	end := 1 + int(-r.block[0])
	for _, b := range r.block[1:end] {
		n = n<<8 | uint64(b)
	}
	r.block = r.block[end:]
	return n
}

// upTo reads a number that may not exceed limit.
func (r *gobReader) upTo(limit int) int {
	n := r.uint()
	if n > uint64(limit) {
		r.fail(errMalformed)
		return 0
	}
	return int(n)
}

// int reads a signed number, such as that of a type. Its lowest bit is its sign.
func (r *gobReader) int() int {
	n := r.upTo(math.MaxInt32)
	if n&1 != 0 {
		return ^(n >> 1)
	}
	return n >> 1
}

func (r *gobReader) bytes() (b []byte) {
	if n := r.uint(); n <= uint64(len(r.block)) {
		b, r.block = r.block[:n], r.block[n:]
	} else {
		r.fail(errMalformed)
	}
	return b
}

// field returns the number of the struct's field that follows last, or -1 at its
// end. The first follows -1. The struct has count fields.
func (r *gobReader) field(last, count int) int {
	if step := r.upTo(count - 1 - last); step > 0 {
		return last + step
	}
	return -1
}

func appendUint(b []byte, n int) []byte {
	if n < 0x80 {
		return append(b, byte(n))
	}
	return append(b, 0xfc, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
}

func appendBytes(b, s []byte) []byte { return append(appendUint(b, len(s)), s...) }

// splitTypes divides a stream after the blocks that describe types.
func splitTypes(stream []byte) (types, value []byte) {
	for r := (gobReader{rest: stream}); ; {
		value = r.rest
		r.nextBlock()
		if r.int() >= 0 {
			return stream[:len(stream)-len(value)], value
		}
	}
}
