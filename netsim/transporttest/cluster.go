package transporttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
)

const (
	patience = 10 * time.Second      // for anything that must happen
	resend   = 50 * time.Millisecond // between tries of one packet
)

// A cluster is the members of one check. The first breach of the contract ends
// its context, and with it every wait, so a check need not test each step.
type cluster struct {
	t       *testing.T
	starter starter
	members []*instance // nil while down
	ctx     context.Context
	fail    context.CancelCauseFunc
}

func newCluster(t *testing.T, start starter, size int) *cluster {
	c := &cluster{t: t, starter: start, members: make([]*instance, size)}
	c.ctx, c.fail = context.WithCancelCause(t.Context())
	return c
}

func (c *cluster) failf(format string, args ...any) { c.fail(fmt.Errorf(format, args...)) }

func (c *cluster) breach() error { return context.Cause(c.ctx) }

// background starts f. The result waits for it, and names it as what if it hangs.
func (c *cluster) background(what string, f func()) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return func() {
		select {
		case <-done:
		case <-time.After(patience):
			c.failf("%s has not returned after %v", what, patience)
		}
	}
}

// An instance is a member's transport, from a start to its stop.
type instance struct {
	netsim.Transport
	cluster *cluster
	index   int
	stop    func()
	deafen  func() // ends the calls of Recv

	mu      sync.Mutex
	arrived map[uint64]chan struct{} // by serial number; closed on arrival
}

// start starts a member that receives all the time.
func (c *cluster) start(index int) *instance {
	m := c.startDeaf(index)
	m.listen()
	return m
}

// startDeaf starts a member that does not call Recv.
func (c *cluster) startDeaf(index int) *instance {
	m := &instance{cluster: c, index: index, deafen: func() {}, arrived: map[uint64]chan struct{}{}}
	m.Transport, m.stop = c.starter(c.t, index, len(c.members))
	if m.Transport == nil || m.stop == nil {
		c.t.Fatalf("start returned a nil transport or a nil stop for member %d", index)
	}
	c.members[index] = m
	if self, size := m.Members(); self != index || size != len(c.members) {
		c.failf("Members returned (%d, %d), want (%d, %d)", self, size, index, len(c.members))
	}
	return m
}

func (c *cluster) stop(m *instance) {
	m.deafen()
	c.members[m.index] = nil
	c.background(fmt.Sprintf("the stop of member %d", m.index), m.stop)()
}

func (c *cluster) stopAll() {
	for _, m := range c.members {
		if m != nil {
			c.stop(m)
		}
	}
}

func (m *instance) listen() {
	ctx, cancel := context.WithCancel(m.cluster.ctx)
	wait := m.cluster.background(fmt.Sprintf("member %d: a Recv whose context has ended", m.index), func() {
		if err := m.receive(ctx); err != nil {
			m.cluster.failf("member %d: %w", m.index, err)
		}
	})
	m.deafen = sync.OnceFunc(func() {
		cancel()
		wait()
	})
}

// receive checks all that arrives, until ctx ends.
func (m *instance) receive(ctx context.Context) error {
	var last, lastCopy []byte
	for {
		p, err := m.Recv(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil
		case err != nil:
			return fmt.Errorf("Recv failed, which would end Serve: %w", err)
		case len(p) == 0 && ctx.Err() != nil:
			return errors.New("Recv returned no packet and no error when its context ended")
		case !bytes.Equal(last, lastCopy):
			return errors.New("a packet changed after Recv had returned it: return a new slice each time")
		}
		serial, err := verify(p, m.index)
		if err != nil {
			return err
		}
		last, lastCopy = p, bytes.Clone(p)
		if arrival := m.arrival(serial); !closed(arrival) {
			close(arrival)
		}
	}
}

func (m *instance) arrival(serial uint64) chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.arrived[serial] == nil {
		m.arrived[serial] = make(chan struct{})
	}
	return m.arrived[serial]
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// got waits up to d for a packet.
func (m *instance) got(p packet, d time.Duration) bool {
	select {
	case <-m.arrival(p.serial):
		return true
	case <-time.After(d):
	case <-m.cluster.ctx.Done():
	}
	return false
}

// send calls Send once, with a context and bytes that last only as long as the call.
func (m *instance) send(ctx context.Context, p packet) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result := make(chan error, 1)
	go func() {
		b := p.bytes()
		err := m.Send(ctx, p.to, b)
		if !bytes.Equal(b, p.bytes()) {
			m.cluster.failf("member %d: Send changed the packet that it was given", m.index)
		}
		clear(b)
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(patience):
		m.cluster.failf("member %d: a Send whose context has ended has not returned after %v", m.index, patience)
		return ctx.Err()
	}
}

// reach sends a new packet of the given length until it arrives.
func (m *instance) reach(to *instance, length int) {
	ctx, cancel := context.WithTimeout(m.cluster.ctx, patience)
	defer cancel()
	p := newPacket(to.index, length)
	var failure string
	for ctx.Err() == nil {
		if err := m.send(ctx, p); err != nil {
			failure = "; Send returned: " + err.Error()
		}
		if to.got(p, resend) {
			return
		}
	}
	m.cluster.failf("no packet of %d bytes got from member %d to member %d in %v%s", length, m.index, to.index, patience, failure)
}
