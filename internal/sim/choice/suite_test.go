package choice_test

import (
	"context"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/internal/test/suite"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestUnderAChooser(t *testing.T) {
	oldest := picker(func([]choice.Choice) int { return 0 })
	run := func(ctx context.Context, g topology.Graph, p netsim.Process, opts ...netsim.Option) (netsim.Stats, error) {
		return netsim.Run(ctx, g, p, append(slices.Clip(opts), oldest.option())...)
	}
	suite.Run(t, suite.Engine{Run: run, Supports: suite.Explored})
}
