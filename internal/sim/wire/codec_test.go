package wire

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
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

func pack[M any](m M) ([]byte, error) { return Pack(Header{3, 0, 1, "name", "kind"}, m) }

func streamOf[M any](m M) []byte {
	_, stream, err := Parse(testenv.Must(pack(m)))
	return testenv.Must(stream, err)
}

// plainGob is the naive twin of Marshal, with no checks.
func plainGob[M any](m M) []byte {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(struct{ Body M }{m})
	return testenv.Must(b.Bytes(), err)
}

type fataler interface{ Fatalf(string, ...any) }

// arrives checks that a packet stands alone, and that it and its twin are read.
func arrives[M any](t fataler, m M) {
	stream := streamOf(m)
	var alone struct{ Body M }
	err := gob.NewDecoder(bytes.NewReader(stream)).Decode(&alone)
	got, gotErr := Unmarshal[M](stream)
	twin, twinErr := Unmarshal[M](plainGob(m))
	if err := errors.Join(err, gotErr, twinErr); err != nil {
		t.Fatalf("%#v: %v", m, err)
	}
	if diff := cmp.Diff([]M{m, m, m}, []M{alone.Body, got, twin}, alike); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func TestEveryFormArrives(t *testing.T) {
	for range 3 {
		arrives(t, 0)
		arrives(t, "text")
		arrives(t, struct{}{})
		arrives(t, []struct{}{{}, {}})
		arrives(t, (*vote)(nil))
		arrives(t, &vote{Term: 1})
		arrives(t, noon)
		arrives(t, tree{{}, {{}}})
		arrives(t, everything{})
		arrives(t, sample())
		for _, v := range []any{nil, 1i, []byte{1}, []string{"s"}, [2]time.Time{noon}, [2]vote{1: {Term: 1}}, [2]any{1: vote{}}, netip.IPv6Loopback(), tree{{}}} {
			arrives(t, v)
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
		for range 4 {
			m := struct{ A, B any }{drawAny(t, 3), drawAny(t, 1)}
			if rapid.Bool().Draw(t, "lost") {
				testenv.Must(pack(m))
			} else {
				arrives(t, m)
			}
		}
	})
}

func TestFieldsMayComeAndGo(t *testing.T) {
	type older struct {
		Number uint16
		Gone   string
	}
	newer := sample()
	newer.Any, newer.Many = vote{Term: 1}, nil
	if got, err := Unmarshal[older](streamOf(newer)); err != nil || got != (older{Number: 300}) {
		t.Errorf("got %v and %v", got, err)
	}
	if got, err := Unmarshal[everything](streamOf(older{4, "x"})); err != nil || got.Number != 4 {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestADecoderIsReusedWithoutItsLastValue(t *testing.T) {
	first := testenv.Must(Unmarshal[everything](streamOf(everything{Number: 1, Bytes: []byte("first")})))
	stream := streamOf(everything{Bytes: []byte("other")})
	second := testenv.Must(Unmarshal[everything](stream))
	if string(first.Bytes) != "first" || second.Number != 0 {
		t.Errorf("got %v, then %v", first, second)
	}
	if allocs := testing.AllocsPerRun(10, func() { testenv.Must(Unmarshal[everything](stream)) }); allocs > 20 && !testenv.Race { // under which a sync.Pool forgets
		t.Errorf("%v allocations: a new decoder must have been made", allocs)
	}
}

// Two peers may number one type differently, or two types alike.
func TestDescriptionsAreNotMixedUp(t *testing.T) {
	type first struct{ Term int64 }
	type second struct{ Reason string }
	for range 3 {
		testenv.Same(t, "first", testenv.Must(Unmarshal[vote](streamOf(first{1}))), vote{Term: 1})
		testenv.Same(t, "second", testenv.Must(Unmarshal[vote](streamOf(second{"r"}))), vote{Reason: "r"})
	}
}

func TestWhatGobCannotDecodeIsAnError(t *testing.T) {
	good := plainGob(1)
	for want, stream := range map[string][]byte{"EOF": good[:len(good)-1], "wrong type": plainGob("text"), "left over": append(plainGob(1), 0)} {
		_, err := Unmarshal[int](stream)
		refused(t, err, ErrUndecodable, want)
		testenv.Same(t, "the next", testenv.Must(Unmarshal[int](good)), 1)
	}
	_, err := Unmarshal[touchy](plainGob(touchy{1}))
	refused(t, err, ErrUndecodable, "ouch")
}

func TestAFieldMayJoinOneOfTwoLikeStructs(t *testing.T) {
	type older struct{ A, B struct{ N int } }
	var newer struct {
		A struct{ N int }
		B struct{ N, Added int }
	}
	newer.A.N, newer.B.N = 1, 2
	got := testenv.Must(Unmarshal[older](streamOf(newer)))
	testenv.Same(t, "fields", []int{got.A.N, got.B.N}, []int{1, 2})
}

type native struct{ data []byte }

func (n *native) AppendWire(b Buffer) Buffer { return append(b, n.data...) }

func (n *native) ParseWire(b Buffer) error {
	if len(b) == 0 {
		return errors.New("it is empty")
	}
	n.data = b
	return nil
}

func TestANativeSkipsGob(t *testing.T) {
	body := streamOf(native{[]byte("raw")})
	testenv.Same(t, "body", string(body), "raw")
	testenv.Same(t, "decoded", string(testenv.Must(Unmarshal[native](body)).data), "raw")
	_, err := Unmarshal[native](nil)
	refused(t, err, ErrUndecodable, "it is empty")
	_, err = pack(native{make([]byte, maxPacket)})
	refused(t, err, ErrTooLarge, "the limit is 1048576")
}

func refused(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	testenv.WantError(t, err, words...)
	if !errors.Is(err, kind) {
		t.Errorf("%q does not match %q", err, kind)
	}
}
