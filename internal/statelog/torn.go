package statelog

import (
	"bytes"
	"errors"
)

// Until a flush returns, the sectors of a write reach the disk in any order, and the
// file's size grows on its own. So a power cut leaves a last record that stops early,
// or in which any of the sectors still hold zeros. Such a record was never confirmed,
// and is dropped. Any other damage may be to a confirmed one, and must be reported.
// The rule is that of etcd's log.
const sectorSize = 512

// torn reports whether a crash explains why the record at offset could not be read.
func torn(data []byte, offset int, why error) bool {
	switch {
	case errors.Is(why, errShort):
		return true // the length has its own checksum, so damage cannot make it point past the end
	case errors.Is(why, errLength):
		return zeros(data[offset+prefixSize:]) || prefixLost(data, offset) && !recordFollows(data, offset)
	}
	end := offset + prefixSize + int(order.Uint64(data[offset:])) + suffixSize
	if zeros(data[end-len(endMark):]) {
		return true
	}
	if end < len(data) {
		return false // another write began, so this one was confirmed
	}
	for at := offset + prefixSize; at < end; at = nextSector(at) {
		if sectorLost(data, offset, at) {
			return true
		}
	}
	return false
}

func nextSector(at int) int { return at - at%sectorSize + sectorSize }

// sectorLost reports whether a write from offset left only zeros in the sector of byte at.
func sectorLost(data []byte, offset, at int) bool {
	end := nextSector(at)
	return zeros(data[max(offset, end-sectorSize):min(end, len(data))])
}

// prefixLost reports whether one of the two sectors that a record's prefix may touch was lost.
func prefixLost(data []byte, offset int) bool {
	if sectorLost(data, offset, offset+prefixSize-1) {
		return true
	}
	// A length begins with zeros, so a first sector that holds no more of it has lost nothing.
	if bytes.HasSuffix(data, []byte(endMark)) {
		prefix := appendPrefix(nil, int64(offset), uint64(len(data)-offset-prefixSize-suffixSize))
		if zeros(prefix[:min(prefixSize, nextSector(offset)-offset)]) {
			return false
		}
	}
	return sectorLost(data, offset, offset)
}

// recordFollows reports whether a whole record stands anywhere after offset.
func recordFollows(data []byte, offset int) bool {
	for at := offset + 1; at+prefixSize < len(data); at++ {
		if length := order.Uint64(data[at:]); length == 0 || length > uint64(len(data)) {
			continue // which spares nearly every checksum
		}
		if _, err := readRecord(data, at); err == nil {
			return true
		}
	}
	return false
}

func zeros(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }
