package exchange

import (
	"fmt"

	"github.com/parley/parley/internal/brief"
)

type kind uint8

const (
	kindOffer kind = iota // to a consumer: Offer, Key and Size
	kindPull              // to a producer: send the value of Offer, and call it Item
	kindValue             // to a consumer: Offer, Item, Size and Value
	kindDrop              // to a producer: let go of Offer
	kindBye               // no more offers or pulls will follow
	kindHeld              // to a consumer: the producer is throttled
	kindMore              // to a producer, in answer: a request waits for an offer
)

// A frame is what crosses a link. It holds no time, since clocks differ between nodes.
type frame[K comparable, V any] struct {
	Kind  kind
	Offer int64 // the producer's number for the item
	Item  int64 // the consumer's
	Size  int64
	Key   K
	Value V
}

func (f frame[K, V]) String() string {
	switch f.Kind {
	case kindOffer:
		return fmt.Sprintf("offer %d: key %s, %d bytes", f.Offer, word(f.Key), f.Size)
	case kindPull:
		return fmt.Sprint("pull ", f.Offer)
	case kindValue:
		return fmt.Sprintf("value %d: %s", f.Offer, word(f.Value))
	case kindDrop:
		return fmt.Sprint("drop ", f.Offer)
	case kindHeld:
		return "held"
	case kindMore:
		return "more"
	default:
		return "bye"
	}
}

// WireSize implements [netsim.Sizer]: a value weighs what its offer said.
func (f frame[K, V]) WireSize() int64 {
	if f.Kind != kindValue {
		return 0
	}
	return f.Size
}

// word puts a user's key or value in a trace or an error.
func word[T any](v T) string { return brief.Value(v, 200) }
