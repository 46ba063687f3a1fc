package choice

import (
	"math"
	"reflect"

	"github.com/parley/parley/internal/sim"
)

// Limits on how much of a message hashValue reads.
const (
	hashedItems = 64 // of a slice or an array
	hashedDepth = 6
)

// HashContent folds a message into h, as it is folded into the Content of a [Step].
func HashContent(h uint64, body reflect.Value) uint64 { return hashValue(h, body, 0, false) }

// hashValue folds the contents of a message into h, so that two runs can be
// compared. It reads no address, and follows only one pointer in a chain:
// further on lie shared things, such as a logger, that rightly differ between runs.
func hashValue(h uint64, v reflect.Value, depth int, followed bool) uint64 {
	if depth > hashedDepth {
		return h
	}
	switch k := v.Kind(); {
	case k == reflect.Bool && v.Bool():
		return sim.Mix(h, 1)
	case v.CanInt():
		return sim.Mix(h, uint64(v.Int()))
	case v.CanUint() && k != reflect.Uintptr:
		return sim.Mix(h, v.Uint())
	case v.CanFloat():
		return sim.Mix(h, math.Float64bits(v.Float()))
	case k == reflect.String:
		return sim.MixString(h, v.String())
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
		return sim.Mix(h, uint64(v.Len()))
	case k == reflect.Map:
		return sim.Mix(h, uint64(v.Len()))
	}
	return sim.Mix(h, 0)
}
