package sim

import (
	"math"
	"reflect"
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

func hashString(h uint64, s string) uint64 {
	for i := range len(s) {
		h = (h ^ uint64(s[i])) * 0x100000001b3
	}
	return Mix(h, uint64(len(s)))
}

// Limits on how much of a message hashValue reads.
const (
	hashedItems = 64 // of a slice or an array
	hashedDepth = 6
)

// hashValue folds the contents of a message into h, so that two runs can be
// compared. It reads no address, and follows only one pointer in a chain:
// further on lie shared things, such as a logger, that rightly differ between runs.
func hashValue(h uint64, v reflect.Value, depth int, followed bool) uint64 {
	if depth > hashedDepth {
		return h
	}
	switch k := v.Kind(); {
	case k == reflect.Bool && v.Bool():
		return Mix(h, 1)
	case v.CanInt():
		return Mix(h, uint64(v.Int()))
	case v.CanUint() && k != reflect.Uintptr:
		return Mix(h, v.Uint())
	case v.CanFloat():
		return Mix(h, math.Float64bits(v.Float()))
	case k == reflect.String:
		return hashString(h, v.String())
	case k == reflect.Interface:
		return hashValue(h, v.Elem(), depth+1, followed)
	case k == reflect.Pointer && !followed:
		return hashValue(h, v.Elem(), depth+1, true)
	case k == reflect.Struct:
		for i := range v.NumField() {
			h = hashValue(h, v.Field(i), depth+1, followed)
		}
	case k == reflect.Slice || k == reflect.Array:
		for i := range min(v.Len(), hashedItems) {
			h = hashValue(h, v.Index(i), depth+1, followed)
		}
		return Mix(h, uint64(v.Len()))
	case k == reflect.Map:
		return Mix(h, uint64(v.Len()))
	}
	return Mix(h, 0)
}
