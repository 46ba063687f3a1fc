package sim

import (
	"math"
	"reflect"
)

// Limits on how much of a message hashValue reads.
const (
	hashedItems = 64 // of a slice or an array
	hashedDepth = 6
)

// hashContent returns a hash of a message. It is not stable between builds.
func hashContent[M any](body M) uint64 { return hashValue(0, reflect.ValueOf(&body).Elem(), 0, false) }

// hashValue folds the contents of a message into h, so that two runs can be
// compared. It reads no address, and follows only one pointer in a chain:
// further on lie shared things, such as a logger, that rightly differ between runs.
func hashValue(h uint64, v reflect.Value, depth int, followed bool) uint64 {
	if depth > hashedDepth {
		return h
	}
	switch v.Kind() {
	case reflect.Bool:
		if v.Bool() {
			return Mix(h, 1)
		}
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return Mix(h, uint64(v.Int()))
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return Mix(h, v.Uint())
	case reflect.Float32, reflect.Float64:
		return Mix(h, math.Float64bits(v.Float()))
	case reflect.String:
		return MixString(h, v.String())
	case reflect.Interface:
		return hashValue(h, v.Elem(), depth+1, followed)
	case reflect.Pointer:
		if !followed {
			return hashValue(h, v.Elem(), depth+1, true)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			h = hashValue(h, v.Field(i), depth+1, followed)
		}
	case reflect.Slice, reflect.Array:
		for i := range min(v.Len(), hashedItems) {
			h = hashValue(h, v.Index(i), depth+1, followed)
		}
		return Mix(h, uint64(v.Len()))
	case reflect.Map:
		return Mix(h, uint64(v.Len()))
	}
	return Mix(h, 0)
}
