package states

import (
	"math/bits"
	"slices"
)

// A row is a global state: the number of each node's cell, then that of the monitor's
// state, and then that of the budget.
type row []uint32

func (r row) cells() []uint32  { return r[:len(r)-2] }
func (r row) monitor() *uint32 { return &r[len(r)-2] }
func (r row) budget() *uint32  { return &r[len(r)-1] }

// A rowSet numbers rows in the order in which they are added. It keeps each whole, with
// the number of the row that it was first reached from.
//
// It grows in small pieces, so that it never needs much more memory than it holds.
type rowSet struct {
	meter  *meter
	width  int
	count  uint32
	chunks [][]uint32 // of rows, each followed by its parent
	shards [1 << shardBits]shard
}

const (
	chunkBits = 12
	shardBits = 6
)

// A shard is a hash table with linear probing. A slot holds the upper half of a row's
// hash, and the row's number plus 1.
type shard struct {
	slots []uint64
	used  int
}

func (s *rowSet) len() int { return int(s.count) }

func (s *rowSet) record(n uint32) []uint32 {
	start := int(n%(1<<chunkBits)) * (s.width + 1)
	return s.chunks[n>>chunkBits][start : start+s.width+1]
}

func (s *rowSet) row(n uint32) row       { return s.record(n)[:s.width] }
func (s *rowSet) parent(n uint32) uint32 { return s.record(n)[s.width] }

// add returns the number of r, which it copies if it is new.
func (s *rowSet) add(r row, parent uint32) uint32 {
	h := hash(r)
	table := &s.shards[h%(1<<shardBits)]
	if table.used >= len(table.slots)/4*3 {
		s.meter.charge(table.grow())
	}
	tag, mask := h>>32, uint64(len(table.slots)-1)
	i := tag & mask
	for ; table.slots[i] != 0; i = (i + 1) & mask {
		if slot := table.slots[i]; slot>>32 == tag && slices.Equal(s.row(uint32(slot)-1), r) {
			return uint32(slot) - 1
		}
	}
	s.store(r, parent)
	table.slots[i] = tag<<32 | uint64(s.count)
	table.used++
	return s.count - 1
}

func (s *rowSet) store(r row, parent uint32) {
	if s.count%(1<<chunkBits) == 0 {
		var chunk []uint32 // the first grows as it fills, since most searches are small
		if s.count > 0 {
			chunk = make([]uint32, 0, (s.width+1)<<chunkBits)
		}
		s.chunks = append(s.chunks, chunk)
	}
	last := &s.chunks[len(s.chunks)-1]
	*last = append(append(*last, r...), parent)
	s.count++
	s.meter.charge(4 * (s.width + 1))
}

// grow doubles the table, and returns how many bytes it has gained.
func (t *shard) grow() int {
	old := t.slots
	t.slots = make([]uint64, max(2*len(old), 8))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := slot >> 32 & mask
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
	return 8 * (len(t.slots) - len(old))
}

func hash(r row) uint64 {
	var h uint64
	for _, x := range r {
		h = (bits.RotateLeft64(h, 23) ^ uint64(x)) * 0x9e3779b97f4a7c15
	}
	h = (h ^ h>>29) * 0xbf58476d1ce4e5b9
	return h ^ h>>32
}
