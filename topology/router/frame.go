package router

import (
	"fmt"
	"strings"

	"github.com/parley/parley/internal/brief"
	"github.com/parley/parley/internal/door"
)

type kind uint8

const (
	kindCredit  kind = iota // nothing but its Credits
	kindPacket              // a message on its way
	kindReceipt             // node From has read Count more messages of node To
	kindQuiet               // up the tree: all below have stopped sending, and have all their receipts
	kindEnd                 // down the tree: so have all nodes
)

// A frame is what crosses one link. Any frame may carry credits for the opposite direction.
type frame[M any] struct {
	Kind        kind
	First       bool // it is the first packet of its pair, and marks the way back for receipts
	AsksCredit  bool // the node before wants credits of this packet's class
	AsksReceipt bool // node From wants a receipt
	FillsWindow bool // and can send no more without one
	From, To    int32
	Hops        int32 // made before this link
	Count       int
	Credits     batch
	Body        M
}

// shownBytes is how much of the user's part of a frame is worded.
const shownBytes = 200

func (f frame[M]) String() string {
	var b strings.Builder
	switch f.Kind {
	case kindPacket:
		fmt.Fprintf(&b, "packet %d to %d, hop %d: %s", f.From, f.To, f.Hops+1, brief.Value(f.Body, shownBytes))
	case kindReceipt:
		fmt.Fprintf(&b, "receipt %d to %d: %d read", f.From, f.To, f.Count)
	case kindQuiet:
		b.WriteString("quiet")
	case kindEnd:
		b.WriteString("end")
	}
	for class, count := range f.Credits.all {
		if b.Len() > 0 {
			b.WriteString("; ")
		}
		fmt.Fprintf(&b, "credit %d for hop %d", count, class+1)
	}
	return b.String()
}

// WireSize implements [netsim.Sizer]: a packet weighs what its body does.
func (f frame[M]) WireSize() int64 {
	if f.Kind != kindPacket {
		return 0
	}
	return door.Size(f.Body)
}
