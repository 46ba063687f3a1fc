package wire

import (
	"encoding/binary"
	"encoding/gob"
	"math/big"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

// A level encodes itself, and is no struct.
type level uint64

func (l *level) MarshalBinary() ([]byte, error) {
	if l == nil {
		return []byte{0}, nil
	}
	return binary.AppendUvarint(nil, uint64(*l)), nil
}

func (l *level) UnmarshalBinary(b []byte) error {
	n, _ := binary.Uvarint(b)
	*l = level(n)
	return nil
}

type stamp struct{ time.Time }

// agree puts v in every kind of place, and checks that the inspection refuses just
// those messages that gob does not bring back as they were.
func agree[T any](t *testing.T, v T) {
	t.Helper()
	type field struct{ V T }
	agreeOn(t, v)
	agreeOn(t, field{v})
	agreeOn(t, []T{v})
	agreeOn(t, [1]T{v})
	agreeOn(t, map[string]T{"a": v})
	agreeOn(t, map[string][]T{"a": {v}})
	agreeOn(t, []field{{v}})
	agreeOn(t, &field{v})
}

func agreeOn[M any](t *testing.T, message M) {
	t.Helper()
	sent := reflect.ValueOf(&struct{ Body M }{message}).Elem()
	got := trial(sent)
	whole := got.IsValid() && reflect.DeepEqual(sent.Interface(), got.Interface())
	_, err := codecOf(reflect.TypeFor[M]()).inspect(sent.Field(0), packetBudget)
	if whole != (err == nil) {
		t.Errorf("%#v: arrives whole: %t, but the inspection says: %v", message, whole, err)
	}
}

func TestPointersAreRefusedJustWhereGobChangesThem(t *testing.T) {
	gob.Register(new(big.Int))
	agree(t, (*big.Int)(nil))
	agree(t, big.NewInt(7))
	agree(t, (*big.Float)(nil))
	agree(t, (*big.Rat)(nil))
	agree(t, (*time.Time)(nil))
	agree(t, new(time.Time))
	agree(t, (*url.URL)(nil))
	agree(t, (*stamp)(nil))
	agree(t, (*level)(nil))
	agree(t, new(level))
	agree(t, new(level(7)))
	agree(t, (*int)(nil))
	agree(t, new(0))
	agree(t, new(7))
	agree(t, new((*big.Int)(nil)))
	agree(t, (*struct{ N int })(nil))
	agree[any](t, nil)
	agree[any](t, (*big.Int)(nil))
	agree[any](t, big.NewInt(7))
	agreeOn(t, map[*big.Int]int{nil: 1})
}

type (
	decodesOnly    struct{ N int }
	gobDecodesOnly struct{ N int }
	crossed        struct{ level }
	borrowed       struct{ *decodesOnly }
)

func (*decodesOnly) UnmarshalBinary([]byte) error { return nil }
func (*gobDecodesOnly) GobDecode([]byte) error    { return nil }
func (*crossed) GobDecode([]byte) error           { return nil }

func TestAnUnmarshalerNeedsItsMarshaler(t *testing.T) {
	for message, want := range map[reflect.Type]string{
		reflect.TypeFor[decodesOnly]():               "has UnmarshalBinary but no MarshalBinary",
		reflect.TypeFor[map[string][]*decodesOnly](): "has UnmarshalBinary but no MarshalBinary",
		reflect.TypeFor[borrowed]():                  "has UnmarshalBinary but no MarshalBinary",
		reflect.TypeFor[gobDecodesOnly]():            "has GobDecode but no GobEncode",
		reflect.TypeFor[crossed]():                   "has GobDecode but no GobEncode",
	} {
		refused(t, Carries("name", message), ErrUnsendable, want)
	}
	refused(t, checkMessage(reflect.ValueOf([]any{decodesOnly{1}})), ErrUnsendable, "no MarshalBinary")
	testenv.Check(t, checkMessage(reflect.ValueOf(sample())))
}

// checkMessage returns the error with which Serve would refuse a message.
func checkMessage(message reflect.Value) error {
	addressable := reflect.New(message.Type()).Elem()
	addressable.Set(message)
	_, err := Header{Type: message.Type().String()}.pack(addressable)
	return err
}
