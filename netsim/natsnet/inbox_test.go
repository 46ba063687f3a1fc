package natsnet

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

func TestAReaderThatIsBehindGetsTheNewestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newInbox()
		pass := func(wait time.Duration) (got string) {
			in.push([]byte("a"))
			in.push([]byte("b"))
			time.Sleep(wait)
			in.push([]byte("c"))
			for data, ok := in.pop(); ok; data, ok = in.pop() {
				got += string(data)
			}
			return got
		}
		testenv.Same(t, "in time", pass(staleAfter), "abc")
		testenv.Same(t, "behind", pass(2*staleAfter), "cba")
		testenv.Same(t, "caught up", pass(0), "abc")
	})
}

func TestAFullInboxDropsTheOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, room := newInbox(), make([]byte, 1_000_020)
		for i := range 20 {
			in.push(room[:1_000_000+i])
		}
		first, _ := in.pop()
		testenv.Same(t, "the first to be kept, and the rest", []int{len(first) - 1_000_000, in.packets.Len()}, []int{4, 15})
	})
}

// Settle waits until all that was sent on a transport's own connection is in its inbox.
func Settle(t *testing.T, tr netsim.Transport) {
	t.Helper()
	settled, nc := make(chan struct{}), tr.(*transport).nc
	testenv.Check(t, nc.FlushTimeout(time.Minute), nc.Barrier(func() { close(settled) }))
	<-settled
}
