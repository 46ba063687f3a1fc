package natsnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var (
	// ErrHostLost fails a run in which a host fell silent: see [LostAfter].
	ErrHostLost = errors.New("a host was lost")
	// ErrRefused is returned to a host that comes to a run which has already
	// started or failed. None of its processes has run, and the run is unharmed.
	// Before the start, a second host for a node fails the run instead.
	ErrRefused = errors.New("this host is refused")
	// ErrQueueFull is returned by a Send that passes [MaxQueue], and fails the run.
	ErrQueueFull = errors.New("the queue to another host is full")
	// ErrTooLarge is returned by a Send whose message does not fit in the broker's
	// max_payload, or in half of [MaxBytes], and fails the run.
	ErrTooLarge = wire.ErrTooLarge
)

// Host runs the given nodes here; other hosts that name the same run supply the
// rest. No process starts until every node of the graph has exactly one host.
//
// A run's name has 1 to 64 letters, digits, hyphens and underscores, and must be
// fresh for each run. A run that succeeds leaves nothing on the broker. One that
// fails keeps its stream, so that a restarted host is refused, until [Delete].
//
// The connection stays the caller's, with its TLS, credentials and reconnect
// settings, and may serve several runs at once.
func Host(nc *nats.Conn, run string, nodes []int, opts ...Option) netsim.Option {
	s := settings{joinTimeout: 2 * time.Minute, lostAfter: 15 * time.Second, brokerTimeout: time.Minute, maxQueue: 64 << 20}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&s)
		}
	}
	nodes = slices.Sorted(slices.Values(nodes))
	return door.Option(func(c *sim.Config, g topology.Graph) error {
		for _, err := range []error{checkName(nc, "run", run), checkNodes(nodes, g), s.check()} {
			if err != nil {
				return fmt.Errorf("natsnet: %w", err)
			}
		}
		return wire.Use(c, newHost(nc, names(run), nodes, s))
	})
}

// Delete removes what a failed run has left on the broker, after which its name
// may be used again. It is no error if there is nothing. Hosts that are still in
// the run fail.
func Delete(ctx context.Context, nc *nats.Conn, run string) error { return DeleteIn(ctx, nc, "", run) }

// DeleteIn is [Delete] for a run whose hosts were given a [Domain].
func DeleteIn(ctx context.Context, nc *nats.Conn, domain, run string) error {
	if err := cmp.Or(checkName(nc, "run", run), checkDomain(domain)); err != nil {
		return fmt.Errorf("natsnet: %w", err)
	}
	js, err := jetStreamIn(nc, domain)
	if err == nil {
		err = js.DeleteStream(ctx, names(run).stream())
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("natsnet: deleting run %q: %w", run, err)
	}
	return nil
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func checkName(nc *nats.Conn, of, name string) error {
	if nc == nil {
		return errors.New("the connection is nil")
	}
	if !validName.MatchString(name) {
		return fmt.Errorf("the %s's name is %.80q: want 1 to 64 of A-Z, a-z, 0-9, _ and -", of, name)
	}
	return nil
}

func checkNodes(sorted []int, g topology.Graph) error {
	if len(sorted) == 0 {
		return errors.New("a host needs at least one node")
	}
	for i, node := range sorted {
		if node < 0 || node >= g.Len() {
			return fmt.Errorf("there is no node %d in a graph of %d", node, g.Len())
		}
		if i > 0 && node == sorted[i-1] {
			return fmt.Errorf("node %d is listed twice", node)
		}
	}
	return nil
}
