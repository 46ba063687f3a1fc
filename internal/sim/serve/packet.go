package serve

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// Every version of the packet begins with the magic and a byte for the version.
// docs/transports.md describes the rest.
const (
	magic   = "PRLP"
	version = 1

	maxPacket = 1 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A header is all of a packet but its message.
type header struct {
	size, from, to int // the number of members, and two of them
	name, kind     string
}

func (h header) packet(types, value []byte) ([]byte, error) {
	b := make([]byte, 0, 32+len(h.name)+len(h.kind)+len(types)+len(value))
	b = append(append(b, magic...), version)
	for _, n := range [...]int{h.size, h.from, h.to} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	for _, s := range [...]string{h.name, h.kind} {
		b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
	}
	b = append(append(b, types...), value...)
	b = binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
	return b, checkLength(len(b))
}

func checkLength(n int) error {
	if n > maxPacket {
		return fmt.Errorf("the packet has %d bytes, and the limit is %d", n, maxPacket)
	}
	return nil
}

var (
	errGarbled = errors.New("the packet is cut or garbled: its checksum is wrong")
	errHeader  = errors.New("the packet's header is malformed")
)

// parse splits a packet into its header and its gob.
func parse(packet []byte) (h header, gob []byte, err error) {
	if err := checkLength(len(packet)); err != nil {
		return h, nil, err
	}
	rest, ours := bytes.CutPrefix(packet, []byte(magic))
	switch {
	case !ours:
		return h, nil, fmt.Errorf("the packet is not Parley's: it begins with %q", packet[:min(len(packet), 8)])
	case len(rest) > 0 && rest[0] != version:
		return h, nil, fmt.Errorf("the packet is of version %d, and this member reads version %d", rest[0], version)
	case len(rest) < 1+crc32.Size:
		return h, nil, errGarbled
	}
	end := len(packet) - crc32.Size
	if crc32.Checksum(packet[:end], castagnoli) != binary.BigEndian.Uint32(packet[end:]) {
		return h, nil, errGarbled
	}
	rest = rest[1 : len(rest)-crc32.Size]

	number := func() int {
		n, width := binary.Uvarint(rest)
		if width <= 0 || n > math.MaxInt32 {
			err = errHeader
			return 0
		}
		rest = rest[width:]
		return int(n)
	}
	text := func() (s string) {
		if n := number(); n <= len(rest) {
			s, rest = string(rest[:n]), rest[n:]
		} else {
			err = errHeader
		}
		return s
	}
	h = header{size: number(), from: number(), to: number(), name: text(), kind: text()}
	return h, rest, err
}

// checkAddress refuses a packet that is not for member self of size.
func (h header) checkAddress(self, size int) error {
	switch {
	case h.size != size:
		return fmt.Errorf("the packet is from member %d of a cluster of %d, and this cluster has %d", h.from, h.size, size)
	case h.to != self:
		return fmt.Errorf("the packet is for member %d, and this is member %d: do all list the members in one order?", h.to, self)
	case h.from >= size || h.from == self:
		return fmt.Errorf("the packet is from member %d, which is no peer of member %d of %d", h.from, self, size)
	}
	return nil
}
