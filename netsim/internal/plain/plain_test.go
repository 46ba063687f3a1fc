package plain_test

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/internal/plain"
)

type tree struct {
	flag   bool
	text   string
	bytes  []byte
	pair   [2][]int
	byName map[string][]int
	extra  any
}

// Values are drawn from few, so that two are often equal, or nearly so.
func drawTree(t *rapid.T, depth int) tree {
	ints := func() []int { return [][]int{nil, {}, {0}, {0, 0}, {1}}[rapid.IntRange(0, 4).Draw(t, "ints")] }
	v := tree{
		flag:  rapid.Bool().Draw(t, "flag"),
		text:  rapid.SampledFrom([]string{"", "\x00"}).Draw(t, "text"),
		bytes: bytes.Clone(rapid.SampledFrom([][]byte{nil, {}, {0}}).Draw(t, "bytes")),
		pair:  [2][]int{ints(), ints()},
		extra: rapid.SampledFrom([]any{nil, 0, int8(0), uint(0), "", false, complex(0, 1)}).Draw(t, "extra"),
	}
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3).Draw(t, "keys") {
		if v.byName == nil {
			v.byName = map[string][]int{}
		}
		v.byName[key] = ints()
	}
	if depth > 0 && rapid.Bool().Draw(t, "nested") {
		v.extra = drawTree(t, depth-1)
	}
	return v
}

func encode(t testenv.TB, e *plain.Encoder, pointers ...any) string {
	e.Reset()
	var roots []plain.Root
	for _, p := range pointers {
		roots = append(roots, plain.Root{Pointer: p})
	}
	testenv.Check(t, e.Values(roots...))
	return string(e.Bytes)
}

func TestOnlyEqualValuesHaveEqualEncodings(t *testing.T) {
	var e plain.Encoder
	seen := map[string]tree{}
	testenv.Property(t, func(t *rapid.T) {
		v := drawTree(t, 1)
		code := encode(t, &e, &v)
		if other, ok := seen[code]; ok && !reflect.DeepEqual(v, other) {
			t.Fatalf("%#v and %#v have one encoding", v, other)
		}
		seen[code] = v
		for _, fit := range []plain.Fit{plain.Tight, plain.Roomy} {
			c := plain.Clone(&v, fit)
			if !reflect.DeepEqual(*c, v) || encode(t, &e, c) != code {
				t.Fatalf("the copy of %#v is %#v", v, *c)
			}
			encode(t, &e, c, &v) // which fails if they share memory
		}
	})
}

func TestValuesThatAProgramCanTellApartDiffer(t *testing.T) {
	var e plain.Encoder
	seen := map[string]any{}
	for _, v := range []any{
		nil, 0, int8(0), 0.0, math.Copysign(0, -1), complex(1, 0), complex(0, 1), []int(nil), []int{}, []byte(nil), []byte{},
		map[int]int(nil), map[int]int{}, map[int]int{0: 1}, map[int]int{1: 0}, (*int)(nil),
		[2]string{"a", ""}, [2]string{"", "a"}, [2][]int{{0}, {}}, [2][]int{{}, {0}},
	} {
		code := encode(t, &e, &v)
		if other, ok := seen[code]; ok {
			t.Errorf("%#v and %#v have one encoding", v, other)
		}
		seen[code] = v
	}
}

func TestWhatIsNotPlainIsNamed(t *testing.T) {
	ints, byName, endless := []int{1, 2}, map[string][]int{}, []any{nil}
	endless[0] = endless
	type window struct {
		buffer [4]int
		view   []int
	}
	w := new(window)
	w.view = w.buffer[2:]
	for want, p := range map[string]any{
		"tree.extra is a *int":                           &tree{extra: new(int)},
		"tree.extra is a func()":                         &tree{extra: func() {}},
		"tree.extra[key] is a chan int":                  &tree{extra: map[chan int]int{make(chan int): 1}},
		"tree.pair[0] and tree.pair[1] share memory":     &tree{pair: [2][]int{ints[:0], ints[1:]}},
		"tree.byName and tree.extra share memory":        &tree{byName: byName, extra: byName},
		"tree.byName[key] and tree.pair[1] share memory": &tree{byName: map[string][]int{"": ints}, pair: [2][]int{nil, ints}},
		"window and window.view share memory":            w,
		"tree.extra contains itself":                     &tree{extra: endless},
	} {
		testenv.WantError(t, new(plain.Encoder).Values(plain.Root{Pointer: p}), want)
	}
	_, err := plain.Copy(endless)
	testenv.WantError(t, err, "contains itself")
}

func ExampleCopy() {
	sent := map[string][]int{"votes": {1}}
	received, err := plain.Copy(sent)
	sent["votes"][0] = 2
	fmt.Println(received, err)
	// Output: map[votes:[1]] <nil>
}
