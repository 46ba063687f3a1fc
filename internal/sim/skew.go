package sim

import (
	"time"

	"github.com/parley/parley/internal/sim/fault"
)

// WallError returns how far ahead a node's wall clock is, in its present life. No lock may be held.
func (r *Run) WallError(node int) time.Duration {
	if r.Skew == 0 {
		return 0
	}
	return r.Life(node).wallError()
}

// wallError is at an extreme in two lives of three, since that is where the bugs are.
func (l *Life) wallError() time.Duration {
	const steps = 1 << 20
	most := l.run.Skew
	switch share := float64(l.draw(forSkew, 0, 6*steps))/steps - 3; {
	case share <= -1:
		return -most
	case share >= 1:
		return most
	default:
		return time.Duration(share * float64(most))
	}
}

func (l *Life) announceSkew() {
	if l.run.Skew > 0 {
		l.run.announce(fault.Fault{Kind: fault.Skew, Nodes: []int{l.Index()}, From: l.born, Until: fault.Forever, Delay: l.wallError()})
	}
}
