package router

import "math/bits"

// A batch holds up to 15 credits for each of 16 classes in a row. It has a fixed
// size, so that returning credits allocates nothing.
type batch struct {
	Group  int32  // the classes are 16·Group and the 15 after it
	Counts uint64 // four bits for each
}

const (
	batchClasses = 16
	countBits    = 4
	maxCount     = 1<<countBits - 1
)

func shiftOf(class int32) int32 { return class % batchClasses * countBits }

func (b batch) count(class int32) int {
	if class/batchClasses != b.Group {
		return 0
	}
	return int(b.Counts >> shiftOf(class) & maxCount)
}

// add adds one credit, and reports whether it fits. It always fits an empty batch.
func (b *batch) add(class int32) bool {
	if b.Counts != 0 && class/batchClasses != b.Group || b.count(class) == maxCount {
		return false
	}
	b.Group = class / batchClasses
	b.Counts += 1 << shiftOf(class)
	return true
}

// all yields the classes that have credits, and their counts.
func (b batch) all(yield func(class int32, count int) bool) {
	for b.Counts != 0 {
		class := b.Group*batchClasses + int32(bits.TrailingZeros64(b.Counts)/countBits)
		if !yield(class, b.count(class)) {
			return
		}
		b.Counts &^= maxCount << shiftOf(class)
	}
}
