package transporttest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

const (
	shortest = 16      // Serve sends nothing shorter
	promised = 60_000  // every transport carries this much
	longest  = 1 << 20 // Serve sends nothing longer
)

// A packet's bytes follow from its first few, so it can be verified even if it
// arrives late, in another check.
type packet struct {
	to, length int
	serial     uint64
}

func newPacket(to, length int) packet { return packet{to, length, rand.Uint64() | 1} }

func (p packet) bytes() []byte {
	b := make([]byte, p.length)
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], p.serial)
	_, _ = rand.NewChaCha8(seed).Read(b) // never fails
	binary.BigEndian.PutUint64(b, p.serial)
	binary.BigEndian.PutUint32(b[8:], uint32(p.length))
	b[12] = byte(p.to)
	copy(b[len(b)-2:], "\n\x00") // what a transport meant for text would trim
	return b
}

// verify returns the serial number of what arrived at a member, if it is as it was sent.
func verify(b []byte, at int) (serial uint64, err error) {
	if len(b) < shortest {
		return 0, fmt.Errorf("a packet of %d bytes arrived, and none so short was sent", len(b))
	}
	p := packet{int(b[12]), int(binary.BigEndian.Uint32(b[8:])), binary.BigEndian.Uint64(b)}
	switch {
	case p.serial == 0:
		return 0, fmt.Errorf("a packet of %d bytes arrived as its sender overwrote it after Send: copy it before Send returns", len(b))
	case p.length != len(b):
		return 0, fmt.Errorf("a packet of %d bytes arrived with %d", p.length, len(b))
	case !bytes.Equal(b, p.bytes()):
		return 0, fmt.Errorf("a packet of %d bytes arrived altered", len(b))
	case p.to != at:
		return 0, fmt.Errorf("a packet for member %d arrived", p.to)
	}
	return p.serial, nil
}
