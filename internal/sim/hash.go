package sim

import (
	"math/bits"
	"math/rand/v2"
)

// Mix folds v into the hash h. Schedule strings and seeds depend on its values,
// so it must never change. The finaliser is that of SplitMix64 (Steele, Lea and
// Flood, 2014).
func Mix(h, v uint64) uint64 {
	x := (h<<23 | h>>41) + (v+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// MixString folds s into the hash h. It must never change either.
func MixString(h uint64, s string) uint64 {
	for i := range len(s) {
		h = (h ^ uint64(s[i])) * 0x100000001b3
	}
	return Mix(h, uint64(len(s)))
}

// newRand returns the generator of one task or endpoint of this node. It depends
// on the address, not on timing, so every scheduler draws the same.
func (l *Life) newRand(address uint64) *rand.Rand {
	seed := Mix(l.run.Seed, uint64(l.index))
	g := new(struct { // one allocation, and one line of the cache
		rand.Rand
		source rand.PCG
	})
	g.source.Seed(seed, Mix(seed, address))
	g.Rand = *rand.New(&g.source)
	return &g.Rand
}

// The purposes of draws, which keep them apart from each other and from newRand.
const (
	forChoose = iota + 1
	forSync
	forPrefix
	forDrift
	forSkew
)

// draw returns a number below count that follows from the seed, this life and key.
func (l *Life) draw(purpose int, key, count uint64) uint64 {
	h := Mix(Mix(Mix(Mix(^l.run.Seed, uint64(l.index)), uint64(l.number)), uint64(purpose)), key)
	below, _ := bits.Mul64(h, count)
	return below
}
