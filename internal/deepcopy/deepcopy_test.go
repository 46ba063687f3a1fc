package deepcopy_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/internal/deepcopy"
)

var cache deepcopy.Cache // shared by the types of all the tests

func ExampleOf() {
	sent := map[string][]int{"a": {1}}
	received := deepcopy.Of(&cache, sent)
	sent["a"][0] = 2
	fmt.Println(received)
	// Output: map[a:[1]]
}

type entry struct {
	values []int
	next   *entry
}

type message struct {
	Entries []entry
	table   map[string]*entry
	pair    [2][]int
	Any     any
	None    []int
}

func TestDataIsCopiedWhereverItLies(t *testing.T) {
	build := func(v []int) message {
		return message{[]entry{{v, &entry{values: v}}}, map[string]*entry{"a": {values: v}, "nil": nil}, [2][]int{v}, entry{values: v}, nil}
	}
	v := []int{1}
	got := deepcopy.Of(&cache, build(v))
	v[0] = 2
	if !reflect.DeepEqual(got, build([]int{1})) {
		t.Errorf("the copy became %+v", got)
	}
}

func TestCyclesAreKept(t *testing.T) {
	ring := &entry{}
	ring.next = &entry{next: ring}
	if got := deepcopy.Of(&cache, ring); got == ring || got.next == ring.next || got.next.next != got {
		t.Error("the copy of a ring is no ring of its own")
	}
	list, table := []any{nil}, map[int]any{}
	list[0], table[0] = table, list
	got := deepcopy.Of(&cache, list)
	if inner := got[0].(map[int]any)[0].([]any); &inner[0] != &got[0] || &got[0] == &list[0] {
		t.Error("the copy of a slice that holds itself does not")
	}
}

type counter struct {
	sync.Mutex
	n int
}

func TestObjectsKeepTheirIdentity(t *testing.T) {
	for _, v := range []any{
		io.EOF, errors.Join(io.EOF), make(chan int), &counter{n: 1}, new(sync.WaitGroup), slog.Default(), time.Now(), time.Local,
		netip.MustParseAddr("127.0.0.1"), reflect.TypeFor[int](), struct{ reply *counter }{new(counter)}, nil,
	} {
		if got := deepcopy.Of(&cache, v); got != v {
			t.Errorf("a %T is not itself after copying", v)
		}
	}
	key := new(int)
	if !deepcopy.Of(&cache, map[*int]bool{key: true})[key] {
		t.Error("a key was copied")
	}
}

func TestAFlatValueCostsNoAllocation(t *testing.T) {
	type flat struct {
		name string
		at   time.Time
	}
	if allocs := testing.AllocsPerRun(100, func() { deepcopy.Of(&cache, flat{name: "a", at: time.Unix(1, 0)}) }); allocs > 0 {
		t.Errorf("got %v allocations", allocs)
	}
}
