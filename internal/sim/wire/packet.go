package wire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"reflect"

	"github.com/parley/parley/internal/field"
)

// Every version of the packet begins with the magic and a byte for the version.
const (
	magic        = "PRLP"
	version      = 1
	checksumSize = crc32.Size
	maxPacket    = 1 << 20
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	packetBudget = budget{bytes: maxPacket, name: "the limit", memory: 16 << 20}
)

// A Header is all of a packet but its message.
type Header struct {
	Size, From, To int // the number of members, and two of them
	Name, Type     string
}

// Pack makes a packet.
func Pack[M any](h Header, message M) ([]byte, error) {
	return h.pack(reflect.ValueOf(&message).Elem())
}

func (h Header) pack(message reflect.Value) ([]byte, error) {
	const usualSize = 384 // of a small packet, which then takes one allocation
	b, err := appendStandalone(h.append(make([]byte, 0, usualSize)), message, packetBudget)
	if err != nil {
		return nil, err
	}
	if size := len(b) + checksumSize; size > maxPacket {
		return nil, packetBudget.exceeded(size)
	}
	return seal(b), nil
}

func (h Header) append(b []byte) []byte {
	b = append(append(b, magic...), version)
	b = field.AppendInts(b, h.Size, h.From, h.To)
	b = field.AppendBytes(b, h.Name)
	return field.AppendBytes(b, h.Type)
}

func seal(b []byte) []byte { return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)) }

// Parse splits a packet into its header and its body, which shares the packet.
func Parse(packet []byte) (h Header, body []byte, err error) {
	rest, ours := bytes.CutPrefix(packet, []byte(magic))
	end := len(packet) - checksumSize
	switch {
	case len(packet) > maxPacket:
		return h, nil, packetBudget.exceeded(len(packet))
	case !ours:
		return h, nil, refuse(ErrGarbled, "the packet is not Parley's: it begins with %q", packet[:min(len(packet), 8)])
	case len(rest) > 0 && rest[0] != version:
		return h, nil, refuse(ErrVersion, "the packet is of version %d, and this member reads version %d", rest[0], version)
	case len(rest) < 1+checksumSize || crc32.Checksum(packet[:end], castagnoli) != binary.BigEndian.Uint32(packet[end:]):
		return h, nil, refuse(ErrGarbled, "the packet is cut or garbled: its checksum is wrong")
	}
	s := field.Scanner{Rest: rest[1 : len(rest)-checksumSize]}
	h.Size, h.From, h.To = s.Int(math.MaxInt32), s.Int(math.MaxInt32), s.Int(math.MaxInt32)
	h.Name, h.Type = string(s.Bytes()), string(s.Bytes())
	if s.Err != nil {
		return Header{}, nil, refuse(ErrGarbled, "the packet's header is malformed: %w", s.Err)
	}
	return h, s.Rest, nil
}

// CheckAddress refuses a packet that is not for member self of size.
func (h Header) CheckAddress(self, size int) error {
	switch {
	case h.Size != size:
		return refuse(ErrClusterSize, "the packet is from member %d of a cluster of %d, and this cluster has %d", h.From, h.Size, size)
	case h.To != self:
		return refuse(ErrMisaddressed, "the packet is for member %d, and this is member %d: do all list the members in one order?", h.To, self)
	case h.From >= size || h.From == self:
		return refuse(ErrMisaddressed, "the packet is from member %d, which is no peer of member %d of %d", h.From, self, size)
	}
	return nil
}
