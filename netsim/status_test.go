package netsim_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestStatusNeedsNoElection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := wires(3)
		var n *netsim.Node
		asker := startService(t, w[0], func(ctx context.Context, own *netsim.Node) error {
			n = own
			<-ctx.Done()
			return nil
		})
		peer := startService(t, w[1], collecting("unused", new([]int)))
		testenv.Same(t, "the status", testenv.Must(n.Status(t.Context())), netsim.Status{Up: []bool{true, true, false}})

		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := n.Status(hasty)
		testenv.Same(t, "it ends with its context", errors.Is(err, context.DeadlineExceeded), true)

		peer.stop()
		asker.stop()
		_, err = n.Status(t.Context())
		testenv.Same(t, "it ends with Serve", errors.Is(err, netsim.ErrClosed), true)
	})
}

func TestStatusIsOnlyForServe(t *testing.T) {
	_, err := netsim.Run(t.Context(), topology.Complete(1), func(ctx context.Context, n *netsim.Node) error {
		_, err := n.Status(ctx)
		return err
	})
	testenv.Same(t, "it is unsupported", errors.Is(err, errors.ErrUnsupported), true)
}

func TestEachLostPacketHasItsKind(t *testing.T) {
	megabyte := make([]byte, 1_000_000)
	neverReads := func(ctx context.Context, n *netsim.Node) error {
		netsim.Listen[[]byte](n, "files")
		<-ctx.Done()
		return nil
	}
	for want, lose := range map[netsim.Loss]func(t *testing.T, w []*wire, observe netsim.Option){
		netsim.ErrBadMessage: func(t *testing.T, w []*wire, observe netsim.Option) {
			_ = startService(t, w[0], sending("files", make([]byte, 2<<20)), observe).result() // SendTo fails too
		},
		netsim.ErrQueueFull: func(t *testing.T, w []*wire, observe netsim.Option) {
			startService(t, w[0], sending("files", slices.Repeat([][]byte{megabyte}, 6)...), observe).wait()
		},
		netsim.ErrUnreachable: func(t *testing.T, w []*wire, observe netsim.Option) {
			w[0].before = func(context.Context, []byte) error { return errUnplugged }
			startService(t, w[0], sending("count", 1), observe).wait()
		},
		netsim.ErrMisaddressed: func(t *testing.T, w []*wire, observe netsim.Option) {
			defer startService(t, w[1], neverReads, observe).stop()
			startService(t, &wire{inboxes: append(w[0].inboxes, nil)}, sending("count", 1)).wait()
		},
		netsim.ErrBadPacket: func(t *testing.T, w []*wire, observe netsim.Option) {
			defer startService(t, w[1], neverReads, observe).stop()
			startService(t, w[0], sending("files", "text")).wait()
		},
		netsim.ErrUnread: func(t *testing.T, w []*wire, observe netsim.Option) {
			defer startService(t, w[1], neverReads, observe).stop()
			for range 10 {
				startService(t, w[0], sending("files", megabyte)).wait()
			}
		},
	} {
		bubbleTest(t, string(want), func(t *testing.T) {
			var first error
			lose(t, wires(2), netsim.Observe(func(e netsim.Event) {
				if e.Kind == netsim.EventFault && first == nil {
					first = e.Body.(error)
				}
			}))
			var got netsim.Loss
			if !errors.As(first, &got) || got != want || !errors.Is(first, want) || errors.Is(first, errUnplugged) != (want == netsim.ErrUnreachable) {
				t.Errorf("got %q, of the kind %q", first, got)
			}
		})
	}
}
