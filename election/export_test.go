package election

import (
	"context"
	"time"

	"github.com/parley/parley/netsim"
)

// LeadWithWall is Lead on a node whose wall clock may be wrong.
func LeadWithWall(ctx context.Context, n *netsim.Node, wall func() time.Time, name string, f func(context.Context, Term) error, opts []Option) error {
	return lead(ctx, n, clocks{wall, func() time.Duration { return 0 }}, name, f, opts)
}

// LeadSuspended is Lead on a machine that says for how long it has been suspended.
func LeadSuspended(ctx context.Context, n *netsim.Node, suspended func() time.Duration, name string, f func(context.Context, Term) error, opts ...Option) error {
	return lead(ctx, n, clocks{n.Wall, suspended}, name, f, opts)
}
