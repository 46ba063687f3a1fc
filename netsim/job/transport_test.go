package job_test

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

// inBubble calls f under testing/synctest, where no time passes while a goroutine can run.
func inBubble(t *testing.T, f func(ctx context.Context) error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		testenv.Check(t, f(ctx), ctx.Err())
	})
}

// A tamperer says what arrives in place of a packet. It may take its time.
type tamperer func(from, to int, packet []byte) [][]byte

// A pipe is a transport within the process.
type pipe struct {
	self    int
	inboxes []chan []byte
	tamper  tamperer
}

func (p pipe) Members() (self, size int) { return p.self, len(p.inboxes) }

func (p pipe) Send(ctx context.Context, to int, packet []byte) error {
	packets := [][]byte{bytes.Clone(packet)}
	if p.tamper != nil {
		packets = p.tamper(p.self, to, packets[0])
	}
	for _, packet := range packets {
		select {
		case p.inboxes[to] <- packet:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (p pipe) Recv(ctx context.Context) ([]byte, error) {
	select {
	case packet := <-p.inboxes[p.self]:
		return packet, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// serve runs p under Serve on each member, in a bubble, until member 0 has returned.
func serve(t *testing.T, members int, tamper tamperer, p netsim.Process, opts ...netsim.Option) {
	t.Helper()
	inBubble(t, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		inboxes := make([]chan []byte, members)
		for i := range inboxes {
			inboxes[i] = make(chan []byte, 16)
		}
		var all sync.WaitGroup
		for self := range members {
			all.Go(func() {
				if err := netsim.Serve(ctx, pipe{self, inboxes, tamper}, p, opts...); err != nil {
					t.Errorf("member %d: %v", self, err)
				}
				if self == 0 {
					cancel()
				}
			})
		}
		all.Wait()
		return nil
	})
}
