// Each type of message compiles its own copy of the engine's endpoint, which is slow with
// the race detector, and these tests have many.

//go:build !race

package natsnet_test

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

// cross sends the values from one host to another, and fails the run if one changes.
func cross[M any](t *testing.T, c cluster, values ...M) error {
	same := []cmp.Option{
		cmp.Comparer(func(a, b *big.Int) bool { return a.String() == b.String() }),
		cmp.Comparer(func(a, b pattern) bool { return a.Regexp.String() == b.Regexp.String() }),
		cmp.Comparer(func(a, b netip.Addr) bool { return a == b }),
	}
	return errors.Join(c.errors(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
		conn := netsim.Open[M](n, "values")
		for _, v := range values {
			if n.Index() == 0 {
				if err := conn.Send(0, v); err != nil {
					return err
				}
			} else if msg, err := conn.Recv(ctx); err != nil {
				return err
			} else if diff := cmp.Diff(v, msg.Body, same...); diff != "" {
				return fmt.Errorf("CHANGED (-sent +got):\n%s", diff)
			}
		}
		return nil
	})...)
}

type (
	shape  interface{ Area() int }
	square struct{ Side int }
	circle struct{ Radius int } // not registered
	secret struct {
		Name string
		key  int
	}
	chain struct {
		Value int
		Next  *chain
	}
	oneWay struct{ N int }

	// An embedded marshaler becomes that of the whole struct, unless it has its own.
	stamp   struct{ time.Time }
	stamped struct {
		time.Time
		Name string
	}
	signed stamped

	triangle struct{ Side int } // registered as a pointer
)

// A pattern lets a regexp.Regexp, whose fields are unexported, cross hosts.
type pattern struct{ Regexp *regexp.Regexp }

func (p pattern) MarshalBinary() ([]byte, error) { return p.Regexp.MarshalText() }

func (p *pattern) UnmarshalBinary(b []byte) error {
	p.Regexp = new(regexp.Regexp)
	return p.Regexp.UnmarshalText(b)
}

func (s square) Area() int { return s.Side * s.Side }
func (c circle) Area() int { return 3 * c.Radius * c.Radius }
func (s secret) Area() int { return s.key }

func (t triangle) Area() int { return t.Side * t.Side / 2 }

func (s signed) GobEncode() ([]byte, error) { return fmt.Append(nil, s.Unix(), " ", s.Name), nil }

func (s *signed) GobDecode(b []byte) error {
	var seconds int64
	_, err := fmt.Sscan(string(b), &seconds, &s.Name)
	s.Time = time.Unix(seconds, 0)
	return err
}

func (oneWay) MarshalBinary() ([]byte, error) { return nil, nil }

func TestValuesArriveWhole(t *testing.T) {
	t.Parallel()
	gob.Register(square{})
	type record struct {
		Text   string
		When   time.Time
		Number *big.Int
		Addr   netip.Addr
		Tags   map[string][]int
	}
	c := cluster{nc: fresh(t), hosts: 2}
	testenv.Check(t, cross(t, c, 0, -1, 1<<30))
	testenv.Check(t, cross(t, c, struct{}{}, struct{}{}))
	testenv.Check(t, cross(t, c, record{"\x00 é\n", time.Unix(5, 6), big.NewInt(7), netip.MustParseAddr("::1"), map[string][]int{"a": {1}}}, record{}))
	testenv.Check(t, cross(t, c, &chain{1, &chain{}}, nil))
	testenv.Check(t, cross[shape](t, c, square{2}, nil, square{}))
}

func TestValuesThatGobWouldChangeFailTheRun(t *testing.T) {
	t.Parallel()
	gob.Register(secret{})
	loop := &chain{}
	loop.Next = loop
	c := cluster{nc: fresh(t), hosts: 2}
	mentions(t, cross[secret](t, c), `"values" cannot cross hosts`, "unexported field key")
	mentions(t, cross[map[string][]*secret](t, c), "unexported field key")
	mentions(t, cross[struct{ Reply chan int }](t, c), "field Reply", "cannot encode chan int")
	mentions(t, cross[oneWay](t, c), "has MarshalBinary but no UnmarshalBinary")
	mentions(t, cross[shape](t, c, secret{key: 1}), "unexported field key")
	mentions(t, cross[shape](t, c, circle{1}), "not registered")
	mentions(t, cross(t, c, struct{ Count *int }{new(0)}), "points to a zero value")
	mentions(t, cross(t, c, loop), "cycle")
}

func TestNilElementFailsTheRun(t *testing.T) {
	t.Parallel()
	c := cluster{nc: fresh(t), hosts: 2}
	testenv.Check(t, cross(t, c, []*big.Int{big.NewInt(7), new(big.Int)}))
	mentions(t, cross(t, c, []*big.Int{big.NewInt(7), nil}), "cannot carry a nil *big.Int")
	mentions(t, cross(t, c, map[string]*big.Int{"a": nil}), "cannot carry a nil *big.Int")
}

func TestTypeFromAnotherPackage(t *testing.T) {
	t.Parallel()
	c := cluster{nc: fresh(t), hosts: 2}
	mentions(t, cross[*regexp.Regexp](t, c), "unexported field", "send a wrapper", "[]byte")
	testenv.Check(t, cross(t, c, pattern{regexp.MustCompile("a+b")}))
}

func TestEmbeddedMarshalerThatDropsFields(t *testing.T) {
	t.Parallel()
	c, when := cluster{nc: fresh(t), hosts: 2}, time.Unix(5, 0)
	testenv.Check(t, cross(t, c, stamp{when}))
	testenv.Check(t, cross(t, c, signed{when, "a"}, signed{when, "b"}))
	mentions(t, cross(t, c, stamped{Time: when}, stamped{when, "a"}), "would drop the field Name", "embedded Time")
	type Stamped = stamped
	mentions(t, cross(t, c, struct{ Stamped }{stamped{when, "a"}}), "would drop the field Name", "embedded Time")
	mentions(t, cross(t, c, []*stamped{{when, "a"}}), "would drop the field Name", "embedded Time")
}

func TestPointerOrValueBehindAnInterface(t *testing.T) {
	t.Parallel()
	gob.Register(square{})
	gob.Register(&triangle{})
	c := cluster{nc: fresh(t), hosts: 2}
	testenv.Check(t, cross[shape](t, c, &triangle{1}, square{1}, &triangle{}))
	mentions(t, cross[shape](t, c, &square{1}), "would turn a *natsnet_test.square", "into a natsnet_test.square")
	mentions(t, cross(t, c, []any{1, triangle{1}}), "would turn a natsnet_test.triangle", "into a *natsnet_test.triangle")
}

func TestHostsThatDifferInType(t *testing.T) {
	t.Parallel()
	_, err := cluster{nc: fresh(t), hosts: 2}.run(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			return netsim.Open[int32](n, "values").Send(0, 1)
		}
		_, err := netsim.Open[int64](n, "values").Recv(ctx)
		return err
	})
	mentions(t, err, "int32", "int64", `"values"`)
}

// The two types have one name, as they would in two builds of a program.
func TestHostsThatDifferInAField(t *testing.T) {
	t.Parallel()
	_, err := cluster{nc: fresh(t), hosts: 2}.run(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			type pay struct{ ID, Cents int }
			return netsim.Open[pay](n, "values").Send(0, pay{1, 500})
		}
		type pay struct{ ID, Amount int }
		_, err := netsim.Open[pay](n, "values").Recv(ctx)
		return err
	})
	mentions(t, err, `the field "Cents"`, "natsnet_test.pay", `"values"`)
}
