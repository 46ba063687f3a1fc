package statelog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math/bits"
	"slices"
)

// Version 1 of the format. Numbers are big-endian, and checksums are CRC-32C.
//
//	file   = header record*
//	header = "PARLEYKV" version:4 base:8 checksum:4
//	record = length:8 checksum:4 change* checksum:4 "ok"
//	change = uvarint(len(key)) key uvarint(len(value)+1) value
//
// A change with 0 for len(value)+1 deletes its key. A record is one commit, and its
// length is that of its changes. The first checksum covers the record's offset in
// the file (8 bytes) and its length, and the second covers its changes. The header's
// covers the bytes before it.
//
// The first base bytes were flushed before the file got its name, so no crash can
// have torn them. After those, a crash can tear the last record: see torn.go.
const (
	magic   = "PARLEYKV"
	version = 1
	endMark = "ok"

	headerSize = len(magic) + 4 + 8 + 4
	prefixSize = 8 + 4            // of a record, before its changes
	suffixSize = 4 + len(endMark) // and after them
)

var (
	errDamaged = errors.New("damaged")

	// What can be wrong with a record.
	errShort   = errors.New("is cut short")
	errLength  = errors.New("has a length that fails its checksum")
	errChanges = errors.New("fails its checksum")

	order      = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// prefixChecksum includes the offset, so that a record is valid only in its own place.
func prefixChecksum(offset int64, length uint64) uint32 {
	return checksum(order.AppendUint64(order.AppendUint64(nil, uint64(offset)), length))
}

// encode returns a whole file that holds state.
func encode(state map[string][]byte) []byte {
	data := make([]byte, headerSize)
	if len(state) > 0 {
		changes := make([]Change, 0, len(state))
		for _, key := range slices.Sorted(maps.Keys(state)) {
			changes = append(changes, Change{key, state[key]})
		}
		data = appendRecord(data, int64(headerSize), changes)
	}
	header := order.AppendUint64(order.AppendUint32([]byte(magic), version), uint64(len(data)))
	copy(data, order.AppendUint32(header, checksum(header)))
	return data
}

// appendRecord appends a record that is to stand at offset in the file.
func appendRecord(data []byte, offset int64, changes []Change) []byte {
	var length uint64
	for _, c := range changes {
		length += uint64(encodedSize(c))
	}
	data = slices.Grow(data, prefixSize+int(length)+suffixSize)
	data = appendPrefix(data, offset, length)
	start := len(data)
	for _, c := range changes {
		data = append(binary.AppendUvarint(data, uint64(len(c.Key))), c.Key...)
		data = append(binary.AppendUvarint(data, valueTag(c)), c.Value...)
	}
	return append(order.AppendUint32(data, checksum(data[start:])), endMark...)
}

func appendPrefix(data []byte, offset int64, length uint64) []byte {
	return order.AppendUint32(order.AppendUint64(data, length), prefixChecksum(offset, length))
}

func valueTag(c Change) uint64 {
	if c.Value == nil {
		return 0
	}
	return uint64(len(c.Value)) + 1
}

func encodedSize(c Change) int64 {
	return int64(uvarintSize(uint64(len(c.Key))) + len(c.Key) + uvarintSize(valueTag(c)) + len(c.Value))
}

func uvarintSize(x uint64) int { return (bits.Len64(x|1) + 6) / 7 }

// decode returns the state that a file holds, and its size without any torn tail.
func decode(data []byte) (state map[string][]byte, size int, err error) {
	base, err := readHeader(data)
	if err != nil {
		return nil, 0, err
	}
	state = map[string][]byte{}
	size = headerSize
	for size < len(data) || uint64(size) < base {
		changes, err := readRecord(data, size)
		if err != nil && uint64(size) >= base && torn(data, size, err) {
			break
		}
		if err == nil {
			err = apply(state, changes)
		}
		if err != nil {
			return nil, 0, fmt.Errorf("%w: the record at byte %d %w", errDamaged, size, err)
		}
		size += prefixSize + len(changes) + suffixSize
	}
	return state, size, nil
}

func readHeader(data []byte) (base uint64, err error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	// The version comes before all else, since a later one may have another header.
	if ok && len(rest) >= 4 && order.Uint32(rest) != version {
		return 0, fmt.Errorf("it has format version %d, and this release reads version %d: it is from a later release, or %w",
			order.Uint32(rest), version, errDamaged)
	}
	if !ok || len(data) < headerSize {
		return 0, fmt.Errorf("%w: it does not begin with the header of a state file", errDamaged)
	}
	if checksum(data[:headerSize-4]) != order.Uint32(data[headerSize-4:]) {
		return 0, fmt.Errorf("%w: its header fails its checksum", errDamaged)
	}
	return order.Uint64(rest[4:]), nil
}

// readLength returns the length of the changes of the record at offset, which may
// reach past the end of the file.
func readLength(data []byte, offset int) (uint64, error) {
	if len(data)-offset < prefixSize+suffixSize {
		return 0, errShort
	}
	length := order.Uint64(data[offset:])
	if order.Uint32(data[offset+8:]) != prefixChecksum(int64(offset), length) {
		return 0, errLength
	}
	return length, nil
}

// readRecord returns the encoded changes of the record at offset.
func readRecord(data []byte, offset int) ([]byte, error) {
	length, err := readLength(data, offset)
	if err != nil {
		return nil, err
	}
	rest := data[offset+prefixSize:]
	if length > uint64(len(rest)-suffixSize) {
		return nil, errShort
	}
	changes, sum, end := rest[:length], order.Uint32(rest[length:]), rest[length+4:]
	if sum != checksum(changes) || !bytes.HasPrefix(end, []byte(endMark)) {
		return nil, errChanges
	}
	return changes, nil
}

// apply copies the values, so that state does not keep the whole file in memory.
func apply(state map[string][]byte, changes []byte) error {
	malformed := errors.New("is malformed")
	for len(changes) > 0 {
		length, n := binary.Uvarint(changes)
		if n <= 0 || length > uint64(len(changes)-n) {
			return malformed
		}
		key, rest := string(changes[n:][:length]), changes[n:][length:]
		tag, n := binary.Uvarint(rest)
		if n <= 0 || tag > uint64(len(rest)-n)+1 {
			return malformed
		}
		changes = rest[n:]
		if tag == 0 {
			delete(state, key)
		} else {
			state[key], changes = bytes.Clone(changes[:tag-1]), changes[tag-1:]
		}
	}
	return nil
}
