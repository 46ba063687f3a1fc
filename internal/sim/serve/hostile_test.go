package serve

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
)

// These write gob streams that no encoder would.

func num(n uint64) []byte { return binary.BigEndian.AppendUint64([]byte{0xf8}, n) }
func id(n int) []byte     { return appendUint(nil, n<<1) }
func str(s string) []byte { return appendBytes(nil, []byte(s)) }

func block(parts ...[]byte) []byte { return appendBytes(nil, slices.Concat(parts...)) }

func describe(n int, form byte, rest ...[]byte) []byte {
	return block(appendUint(nil, n<<1-1), []byte{form, 2}, slices.Concat(rest...), []byte{0, 0})
}

func sliceType(n, elem int) []byte    { return describe(n, 2, id(elem)) }
func mapType(n, key, elem int) []byte { return describe(n, 4, id(key), []byte{1}, id(elem)) }

func structType(n int, fields ...wireField) []byte {
	b := appendUint(nil, len(fields))
	for _, f := range fields {
		b = slices.Concat(b, []byte{1}, str(f.name), []byte{1}, id(f.id), []byte{0})
	}
	return describe(n, 3, b)
}

const (
	intID, stringID = 2, 6
	box             = 99
)

// message is a stream whose Body has the type body and the given bytes.
func message(types []byte, body int, value ...[]byte) []byte {
	return slices.Concat(types, structType(box, wireField{"Body", body}), block(id(box), []byte{1}, slices.Concat(value...), []byte{0}))
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func refuses[M any](t *testing.T, what string, stream []byte, want string) {
	t.Helper()
	var err error
	if cost := allocated(func() { _, err = unpack[M](new(decoders), stream) }); cost > 4<<20 {
		t.Errorf("%s: %d bytes cost %d", what, len(stream), cost)
	}
	mentions(t, what, err, want)
}

func TestHostileGobsCostLittle(t *testing.T) {
	const malformed, heavy = "well-formed", "16 MiB"
	counts := mapType(70, stringID, intID)
	if got := must(unpack[map[string]int](new(decoders), message(counts, 70, num(1), str("k"), id(5)))); got["k"] != 5 {
		t.Fatalf("these streams are not written as intended: got %v", got)
	}
	// The test means something only while gob itself is credulous.
	lie := message(counts, 70, num(1<<20))
	if cost := allocated(func() { _ = gob.NewDecoder(bytes.NewReader(lie)).Decode(new(struct{ Body map[string]int })) }); cost < 16<<20 {
		t.Logf("gob alone now allocates only %d bytes for a false count", cost)
	}
	refuses[map[string]int](t, "a map's count", lie, malformed)
	refuses[map[string]int](t, "a map's vast count", message(counts, 70, num(1<<36)), malformed)
	refuses[any](t, "the same behind an interface", message(counts, interfaceID, str("counts"), id(70), block([]byte{0}, num(1<<36))), malformed)
	refuses[[]int](t, "a slice's count", message(sliceType(70, intID), 70, num(1<<29)), malformed)
	refuses[int](t, "a block's length", num(1<<29), malformed)
	refuses[tree](t, "nested counts", message(sliceType(70, 70), 70, bytes.Repeat(num(5000), 1000)), heavy)
	refuses[tree](t, "depth", message(sliceType(70, 70), 70, bytes.Repeat([]byte{1}, 1_000_000), []byte{0}), "levels deep")

	hollow := slices.Concat(structType(71), sliceType(70, 71))
	many := slices.Concat(num(100_000), make([]byte, 100_000))
	refuses[[]bulky](t, "a byte for each large struct", message(hollow, 70, many), heavy)
	refuses[[]*bulky](t, "or pointer to one", message(hollow, 70, many), heavy)
	refuses[any](t, "the same behind an interface", message(hollow, interfaceID, str("bulk"), id(70), block([]byte{0}, many)), heavy)

	unknown := structType(72, wireField{"Term", intID}, wireField{"Unknown", 70})
	refuses[vote](t, "an endless map to skip", message(slices.Concat(structType(71), mapType(70, 71, 71), unknown), 72, []byte{2}, num(1<<62)), malformed)

	var chain []byte
	for n := 100; n < 2100; n++ {
		chain = append(chain, sliceType(n, n+1)...)
	}
	chain = slices.Concat(chain, sliceType(2100, intID), structType(70, slices.Repeat([]wireField{{"X", 100}}, 2000)...))
	refuses[vote](t, "types that take long to compile", message(chain, 70, []byte{0}), "too complex")

	// gob would read B as it reads A, and so take the number for a map's count.
	type inner struct{ M map[string]int }
	twoFaced := slices.Concat(counts, structType(71, wireField{"M", 70}), structType(72, wireField{"N", intID}), structType(73, wireField{"A", 71}, wireField{"B", 72}))
	refuses[struct{ A, B inner }](t, "two descriptions of one type", message(twoFaced, 73, []byte{2, 1}, num(1<<24), []byte{0, 0}), "two types")

	endless := describe(70, 1, id(70), []byte{1}, id(1))
	refuses[any](t, "an array of itself", message(endless, interfaceID, str("nobody"), id(70), block([]byte{0, 1})), malformed)
	vast := slices.Concat(structType(71), describe(70, 1, id(71), []byte{1}, id(1<<29)))
	refuses[any](t, "a vast array", message(vast, interfaceID, str("nobody"), id(70), block([]byte{0, 1})), malformed)

	refuses[any](t, "an unknown name", message(nil, interfaceID, str("nobody"), id(intID), block([]byte{0, 2})), "not registered")
	refuses[touchy](t, "an unmarshaler that panics", plainGob(touchy{1}), "ouch")
	refuses[int](t, "another type", plainGob("text"), "wrong type")
	refuses[int](t, "two values", append(plainGob(1), block(id(intID), []byte{0, 2})...), malformed)
}

func TestTheWeightIsCloseToTheMemory(t *testing.T) {
	counts := map[string]int{}
	for i := range 20_000 {
		counts[fmt.Sprint(i)] = i
	}
	for name, m := range map[string]everything{
		"bytes":      {Bytes: make([]byte, 900_000)},
		"structs":    {Votes: make([]vote, 50_000)},
		"pointers":   {ByName: map[string][]*vote{"": slices.Repeat([]*vote{{}}, 50_000)}},
		"map":        {Any: counts},
		"interfaces": {Many: slices.Repeat([]any{vote{}}, 20_000)},
	} {
		stream := plainGob(m)
		var got everything
		before := testenv.LiveHeap()
		weight := int64(must(new(decoders).decode(stream, reflect.ValueOf(&got).Elem())))
		if memory := testenv.LiveHeap() - before; memory > weight*3/2 || memory < weight/4 {
			t.Errorf("%s: it weighs %d, and takes %d", name, weight, memory)
		}
		runtime.KeepAlive([]any{got, stream, m})
	}
}

func TestKeptDecodersAreBounded(t *testing.T) {
	var ds decoders
	before := testenv.LiveHeap()
	for n := range 150 {
		must(unpack[string](&ds, message(sliceType(100+n, intID), stringID, str(string(make([]byte, 100_000))))))
	}
	if grown := testenv.LiveHeap() - before; grown > maxDecoders*5/4 || len(ds.kept) < 10 {
		t.Errorf("%d decoders hold %d bytes", len(ds.kept), grown)
	}
}

// The checksum would stop nearly every mutation, so the gob is fuzzed on its own too.
func FuzzDecode(f *testing.F) {
	f.Add(must(pack(sample())))
	f.Add(plainGob(sample()))
	f.Add(plainGob(everything{Votes: []vote{{}}, ByName: map[string][]*vote{"": nil}}))
	f.Add(plainGob(everything{Many: []any{tree{{}}, [2]vote{}, [2]any{1}, []bulky{}}}))
	good := streamOf(everything{Number: 7})
	f.Fuzz(func(t *testing.T, data []byte) {
		var ds decoders
		if _, stream, err := parse(data); err == nil {
			data = stream
		}
		var weight int
		var err error
		cost := allocated(func() {
			weight, err = ds.decode(data, reflect.ValueOf(new(everything)).Elem())
			_, _ = unpack[vote](&ds, data) // which skips every field
		})
		if err != nil {
			weight = maxWeight
		}
		if cost > uint64(8*weight+100*len(data)+4<<20) {
			t.Errorf("%d bytes weighed %d, and cost %d", len(data), weight, cost)
		}
		if got, err := unpack[everything](&ds, good); err != nil || got.Number != 7 {
			t.Errorf("the next packet gave %v and %v", got, err)
		}
	})
}
