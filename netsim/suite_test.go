package netsim_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/suite"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func runVirtual(ctx context.Context, g topology.Graph, p netsim.Process, opts ...netsim.Option) (netsim.Stats, error) {
	return netsim.Run(ctx, g, p, append(slices.Clip(opts), netsim.Virtual())...)
}

func TestLive(t *testing.T) {
	suite.Run(t, suite.Engine{Run: netsim.Run, Supports: suite.Live})
}

func TestLiveInSynctest(t *testing.T) {
	suite.Run(t, suite.Engine{Run: netsim.Run, Supports: suite.Live | suite.ExactClock, Around: synctest.Test})
}

func TestVirtual(t *testing.T) {
	suite.Run(t, suite.Engine{Run: runVirtual, Supports: suite.Virtual})
}
