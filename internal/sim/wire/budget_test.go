package wire

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

type (
	fork struct{ Left, Right *fork }
	blob struct{ data []byte }
)

func (b blob) MarshalBinary() ([]byte, error) { return b.data, nil }

func (b *blob) UnmarshalBinary(data []byte) error {
	b.data = bytes.Clone(data)
	return nil
}

func TestAnOversizeMessageIsNotEncoded(t *testing.T) {
	var forks *fork
	for range 40 {
		forks = &fork{forks, forks}
	}
	large, part := make([]byte, 2*maxPacket), strings.Repeat("x", maxPacket/4)
	for name, message := range map[string]any{
		"bytes":      large,
		"numbers":    make([]int16, 2*maxPacket),
		"strings":    slices.Repeat([]string{part}, 1000),
		"map":        map[int]string{1: part, 2: part, 3: part, 4: part, 5: part},
		"interface":  []any{large},
		"marshalers": slices.Repeat([]blob{{large[:maxPacket/4]}}, 1000),
		"nothing":    make([]struct{}, 1<<30),
		"memory":     make([]struct{ A, B, C, D string }, 300_000),
		"forks":      forks,
	} {
		var err error
		if cost := allocated(func() { err = checkMessage(reflect.ValueOf(message)) }); cost > maxPacket/2 {
			t.Errorf("refusing %s allocated %d bytes", name, cost)
		}
		refused(t, err, ErrTooLarge)
	}
}

func TestTheSenderRefusesWhatCannotArrive(t *testing.T) {
	_, err := pack(make([]byte, maxPacket-10))
	refused(t, err, ErrTooLarge, "the limit is 1048576")
	_, err = Marshal("text", 10)
	refused(t, err, ErrTooLarge, "the limit is 10")
	_, err = pack[any](struct{ Unknown int }{})
	refused(t, err, ErrUnsendable, "not registered")
	loop := make(tree, 1)
	loop[0] = loop
	_, err = pack(loop)
	refused(t, err, ErrUnsendable, "cycle")
	got := testenv.Must(Unmarshal[[]byte](streamOf(make([]byte, maxPacket-100))))
	testenv.Same(t, "bytes of a packet just within the limit", len(got), maxPacket-100)
}

// Otherwise a message that fits could be refused.
func TestAnInspectionNeverOverestimates(t *testing.T) {
	type mixed struct {
		Votes  []vote
		Nested [][]string
		Pairs  map[string][2]bool
		Hollow []struct{ A struct{ B []byte } }
	}
	testenv.Property(t, func(t *rapid.T) {
		m := rapid.Make[mixed]().Draw(t, "message")
		found := testenv.Must(codecOf(reflect.TypeOf(m)).inspect(reflect.ValueOf(m), packetBudget))
		stream := plainGob(m)
		if value := len(stream) - len(descriptions(stream)); found.bytes > value {
			t.Fatalf("it counted %d bytes of %d", found.bytes, value)
		}
	})
}

func TestTheMemoryIsCloseToTheEstimate(t *testing.T) {
	counts := map[string]int{}
	for i := range 10_000 {
		counts[fmt.Sprint(i)] = i
	}
	for name, m := range map[string]everything{
		"bytes":      {Bytes: make([]byte, 900_000)},
		"structs":    {Votes: make([]vote, 20_000)},
		"pointers":   {ByName: map[string][]*vote{"": slices.Repeat([]*vote{{}}, 20_000)}},
		"map":        {Any: counts},
		"interfaces": {Many: slices.Repeat([]any{vote{}}, 10_000)},
	} {
		stream := plainGob(m)
		runtime.GC() // a pool is emptied by two collections
		before := testenv.LiveHeap()
		got := testenv.Must(Unmarshal[everything](stream))
		runtime.GC()
		memory := int(testenv.LiveHeap() - before)
		if estimate := codecOf(reflect.TypeOf(got)).memoryOf(reflect.ValueOf(got)); memory > estimate*3/2 || memory < estimate/4 {
			t.Errorf("%s: the estimate is %d, and it takes %d", name, estimate, memory)
		}
		runtime.KeepAlive([]any{got, stream, m})
	}
}
