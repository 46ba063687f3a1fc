package netsim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/parley/parley/netsim"
)

// A wire is one member's transport, on channels. Most of these tests run in a
// synctest bubble, where it and Serve keep virtual time.
type wire struct {
	self    int
	inboxes []chan []byte
	before  func(ctx context.Context, packet []byte) error // each Send, unless nil
}

func wires(size int) []*wire {
	all, inboxes := make([]*wire, size), make([]chan []byte, size)
	for i := range all {
		all[i], inboxes[i] = &wire{self: i, inboxes: inboxes}, make(chan []byte)
	}
	return all
}

func (w *wire) Members() (self, size int) { return w.self, len(w.inboxes) }

func (w *wire) Send(ctx context.Context, to int, packet []byte) error {
	if w.before != nil {
		if err := w.before(ctx, packet); err != nil {
			return err
		}
	}
	select {
	case w.inboxes[to] <- bytes.Clone(packet):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errUnplugged = errors.New("unplugged")

func (w *wire) Recv(ctx context.Context) ([]byte, error) {
	select {
	case packet, ok := <-w.inboxes[w.self]:
		if !ok {
			return nil, errUnplugged
		}
		return packet, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A service is a call of Serve in the background.
type service struct {
	t      *testing.T
	cancel context.CancelFunc
	result func() error

	mu     sync.Mutex
	faults []string
}

// startService returns when the process has blocked. It needs a bubble.
func startService(t *testing.T, tr netsim.Transport, p netsim.Process, opts ...netsim.Option) *service {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	s := &service{t: t, cancel: cancel, result: sync.OnceValue(func() error { return <-done })}
	observe := netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventFault {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.faults = append(s.faults, fmt.Sprintf("peer %d on %q: %v", e.Peer, e.Conn, e.Body.(error)))
		}
	})
	go func() { done <- netsim.Serve(ctx, tr, p, append(opts, observe)...) }()
	t.Cleanup(func() { _ = s.result() })
	synctest.Wait()
	return s
}

// wait waits for Serve to return nil.
func (s *service) wait() {
	s.t.Helper()
	if err := s.result(); err != nil {
		s.t.Errorf("Serve: %v", err)
	}
}

func (s *service) stop() {
	s.t.Helper()
	synctest.Wait()
	s.cancel()
	s.wait()
}

// reported checks each fault so far against a part of its text.
func (s *service) reported(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.EqualFunc(s.faults, want, strings.Contains) {
		s.t.Errorf("got the faults %q, want %q", s.faults, want)
	}
}

func collecting[M any](name string, got *[]M) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		for c := netsim.Listen[M](n, name); ; {
			m, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			*got = append(*got, m.Body)
		}
	}
}

// sending sends to node 1, and returns.
func sending[M any](name string, bodies ...M) netsim.Process {
	return func(_ context.Context, n *netsim.Node) error {
		c := netsim.Listen[M](n, name)
		for _, body := range bodies {
			if err := c.SendTo(1, body); err != nil {
				return err
			}
		}
		return nil
	}
}

func bubbleTest(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}
