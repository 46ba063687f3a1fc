package serve

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type vote struct {
	Term    int64
	Granted bool
	Reason  string
}

// everything has each form of a gob.
type everything struct {
	Number  uint16
	Float   float64
	Complex complex128
	Bytes   []byte
	Votes   []vote
	Grid    [2][2]int
	ByName  map[string][]*vote
	When    time.Time
	Big     *big.Int
	Next    *everything
	Any     any
	Many    []any
}

type (
	tree   []tree
	ballot struct{ Inner any }
	bulky  struct{ Room [1 << 10]int64 }
	touchy struct{ N int }
)

func (touchy) MarshalBinary() ([]byte, error) { return []byte{1}, nil }
func (*touchy) UnmarshalBinary([]byte) error  { panic("ouch") }

func init() {
	// The stored packets hold some of these names.
	for name, v := range map[string]any{
		"vote": vote{}, "ballot": &ballot{}, "time": time.Time{}, "times": [2]time.Time{}, "address": netip.Addr{},
		"votes": [2]vote{}, "counts": map[string]int{}, "bulk": []bulky{}, "pair": [2]any{}, "tree": tree{},
	} {
		gob.RegisterName(name, v)
	}
}

var noon = time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC)

func sample() everything {
	return everything{
		Number: 300, Float: 0.5, Complex: 1i, Bytes: []byte("b"), Votes: []vote{{1, true, "r"}, {}}, Grid: [2][2]int{{1}, {0, -1}},
		ByName: map[string][]*vote{"a": {{Term: 2}}}, When: noon, Big: big.NewInt(7), Next: &everything{Number: 1},
		Any: &ballot{vote{Term: 3}}, Many: []any{nil, 1, "s", noon, map[string]int{"k": 1}},
	}
}

var alike = cmp.Options{
	cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{}),
	cmp.Comparer(func(a, b *big.Int) bool { return fmt.Sprint(a) == fmt.Sprint(b) }),
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func mentions(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got the error %v, want one with %q", what, err, want)
	}
}

func pack[M any](m M) ([]byte, error) {
	return encode(header{3, 0, 1, "name", "kind"}, reflect.ValueOf(&m).Elem())
}

func streamOf[M any](m M) []byte {
	_, stream, err := parse(must(pack(m)))
	return must(stream, err)
}

func unpack[M any](ds *decoders, stream []byte) (m M, err error) {
	_, err = ds.decode(stream, reflect.ValueOf(&m).Elem())
	return m, err
}

// plainGob is the naive twin of encode, with no checks.
func plainGob[M any](m M) []byte {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(struct{ Body M }{m})
	return must(b.Bytes(), err)
}

type fataler interface{ Fatalf(string, ...any) }

// arrives checks that a packet stands alone, and that ds reads it and its twin.
func arrives[M any](t fataler, ds *decoders, m M) {
	stream := streamOf(m)
	var alone struct{ Body M }
	err := gob.NewDecoder(bytes.NewReader(stream)).Decode(&alone)
	got, gotErr := unpack[M](ds, stream)
	twin, twinErr := unpack[M](ds, plainGob(m))
	if err := errors.Join(err, gotErr, twinErr); err != nil {
		t.Fatalf("%#v: %v", m, err)
	}
	if diff := cmp.Diff([]M{m, m, m}, []M{alone.Body, got, twin}, alike); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func TestEveryFormArrives(t *testing.T) {
	var ds decoders
	for range 3 {
		arrives(t, &ds, 0)
		arrives(t, &ds, "text")
		arrives(t, &ds, struct{}{})
		arrives(t, &ds, []struct{}{{}, {}})
		arrives(t, &ds, (*vote)(nil))
		arrives(t, &ds, &vote{Term: 1})
		arrives(t, &ds, noon)
		arrives(t, &ds, tree{{}, {{}}})
		arrives(t, &ds, everything{})
		arrives(t, &ds, sample())
		for _, v := range []any{nil, 1i, []byte{1}, []string{"s"}, [2]time.Time{noon}, [2]vote{1: {Term: 1}}, [2]any{1: vote{}}, netip.IPv6Loopback(), tree{{}}} {
			arrives(t, &ds, v)
		}
	}
}

func drawAny(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, 3+min(depth, 2)).Draw(t, "form") {
	case 1:
		return rapid.Int().Draw(t, "int")
	case 2:
		return rapid.Make[vote]().Draw(t, "vote")
	case 3:
		return rapid.MapOfN(rapid.String(), rapid.Int(), 0, 3).Draw(t, "counts")
	case 4:
		return &ballot{drawAny(t, depth-1)}
	case 5:
		return [2]any{drawAny(t, depth-1), drawAny(t, depth-1)}
	}
	return nil
}

// Encoders and decoders are kept, yet no packet depends on an earlier one.
func TestAnyPacketMayBeLost(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		var ds decoders
		for range 4 {
			m := struct{ A, B any }{drawAny(t, 3), drawAny(t, 1)}
			if rapid.Bool().Draw(t, "lost") {
				must(pack(m))
			} else {
				arrives(t, &ds, m)
			}
		}
	})
}

func TestFieldsMayComeAndGo(t *testing.T) {
	type older struct {
		Number uint16
		Gone   string
	}
	var ds decoders
	newer := sample()
	newer.Any, newer.Many = vote{Term: 1}, nil
	if got, err := unpack[older](&ds, streamOf(newer)); err != nil || got != (older{Number: 300}) {
		t.Errorf("got %v and %v", got, err)
	}
	if got, err := unpack[everything](&ds, streamOf(older{4, "x"})); err != nil || got.Number != 4 {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestADecoderIsReusedWithoutItsLastValue(t *testing.T) {
	var ds decoders
	first := must(unpack[everything](&ds, streamOf(everything{Number: 1, Bytes: []byte("first")})))
	stream := streamOf(everything{Bytes: []byte("other")})
	second := must(unpack[everything](&ds, stream))
	if string(first.Bytes) != "first" || second.Number != 0 {
		t.Errorf("got %v, then %v", first, second)
	}
	if allocs := testing.AllocsPerRun(10, func() { must(unpack[everything](&ds, stream)) }); allocs > 20 {
		t.Errorf("%v allocations: a new decoder must have been made", allocs)
	}
}

func TestTheSenderRefusesWhatCannotArrive(t *testing.T) {
	_, err := pack(make([]byte, maxPacket))
	mentions(t, "long", err, "the limit is 1048576")
	_, err = pack(make([]struct{ A, B, C, D string }, 300_000))
	mentions(t, "heavy", err, "more than 16 MiB")
	_, err = pack[any](struct{ Unknown int }{})
	mentions(t, "not registered", err, "not registered")
	if got := must(unpack[[]byte](new(decoders), streamOf(make([]byte, maxPacket-100)))); len(got) != maxPacket-100 {
		t.Errorf("%d bytes arrived of a packet just within the limit", len(got))
	}
}
