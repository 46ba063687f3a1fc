package sim_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// The compiler inlines With, and so names its closure after this function.
func TestDeadlockLooksPastAnInlinedClosure(t *testing.T) {
	elect := election.With(election.Peterson[int])
	_, err := netsim.Run(t.Context(), topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
		_, err := elect(ctx, n, n.Index())
		return err
	}, netsim.Drop(1))
	deadlock, ok := errors.AsType[*netsim.DeadlockError](err)
	if !ok || len(deadlock.Waiting) != 2 {
		t.Fatalf("got %v, want a deadlock of two", err)
	}
	for _, w := range deadlock.Waiting {
		if !strings.Contains(w.Where, "stall_test.go:") {
			t.Errorf("node %d waits at %s, want a line of this file", w.Node, w.Where)
		}
	}
}
