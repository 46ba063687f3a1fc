package wire

import (
	"reflect"
	"sync"

	"github.com/parley/parley/internal/sim"
)

// CheckType refuses a type whose values would not arrive whole.
func CheckType(t reflect.Type) error {
	if err := codecOf(t).err; err != nil {
		return refusal{ErrUnsendable, err}
	}
	return nil
}

var signatures sync.Map // reflect.Type to uint64

// Signature hashes what gob makes of a type: its kind, and the names and signatures of
// its fields. Two programs whose types have one signature lose nothing of each other's
// values. It cannot see behind an interface, or into a type that encodes itself.
func Signature(t reflect.Type) uint64 {
	if known, ok := signatures.Load(t); ok {
		return known.(uint64)
	}
	h := signer{}.sign(t)
	signatures.Store(t, h)
	return h
}

// A signer numbers the types that it is in the midst of, since a type may hold itself.
type signer map[reflect.Type]int

func (within signer) sign(t reflect.Type) uint64 {
	if depth, ok := within[t]; ok {
		return uint64(depth)
	}
	if own, _ := marshals(t); own {
		return sim.MixString(0, t.String())
	}
	within[t] = len(within)
	defer delete(within, t)
	h := sim.MixString(0, t.Kind().String())
	switch t.Kind() {
	case reflect.Array:
		return sim.Mix(sim.Mix(h, uint64(t.Len())), within.sign(t.Elem()))
	case reflect.Pointer, reflect.Slice:
		return sim.Mix(h, within.sign(t.Elem()))
	case reflect.Map:
		return sim.Mix(sim.Mix(h, within.sign(t.Key())), within.sign(t.Elem()))
	case reflect.Struct:
		for f := range t.Fields() {
			if f.IsExported() { // by a sum, since gob matches fields in any order
				h += sim.MixString(within.sign(f.Type), f.Name)
			}
		}
	}
	return h
}
