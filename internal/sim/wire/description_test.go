package wire

import (
	"reflect"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
)

type (
	sentPay struct{ ID, Cents int }
	readPay struct{ ID, Amount int }

	linked[T any] struct {
		Next  *linked[T]
		Empty struct{}
		Value T
	}
)

func lacksCents[Sent, Read any](t *testing.T) {
	t.Helper()
	stream := plainGob(*new(Sent))
	testenv.Check(t, checkFieldsOf[Sent](stream))
	refused(t, checkFieldsOf[Read](stream), ErrWrongType, `"Cents"`, "wire.readPay")
}

func TestAFieldThatTheReceiverLacksIsFoundAnywhere(t *testing.T) {
	lacksCents[sentPay, readPay](t)
	lacksCents[*sentPay, **readPay](t)
	lacksCents[[]sentPay, []*readPay](t)
	lacksCents[[300]sentPay, [300]readPay](t)
	lacksCents[map[sentPay]int, map[readPay]int](t)
	lacksCents[map[vote][]sentPay, map[vote][]readPay](t)
	lacksCents[linked[sentPay], linked[readPay]](t)
	lacksCents[struct{ A, B sentPay }, struct {
		A sentPay
		B readPay
	}](t)
	testenv.Check(t, checkFieldsOf[everything](plainGob(sample())), checkFieldsOf[sentPay](plainGob(struct{ ID int }{1})))
}

func FuzzDescriptions(f *testing.F) {
	f.Add(plainGob(sample()))
	f.Fuzz(func(t *testing.T, stream []byte) {
		_ = checkFieldsOf[everything](stream) // it must return, whatever it makes of them
		types := descriptions(stream)
		testenv.Same(t, "the descriptions of descriptions", len(descriptions(types)), len(types))
	})
}

func checkFieldsOf[T any](data []byte) error { return codecOf(reflect.TypeFor[T]()).checkFields(data) }
