package natsnet_test

import (
	"testing"

	"github.com/parley/parley/internal/test/suite"
)

// With three hosts, a pair is split, and larger graphs have links of both kinds.
func TestBehaviour(t *testing.T) {
	t.Parallel()
	suite.Run(t, suite.Engine{Run: cluster{nc: fresh(t), hosts: 3}.run, Supports: suite.Hosted})
}
