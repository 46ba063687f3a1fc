package virtual

import (
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
)

// auditMessage adds a message to the course of a search's run, and returns its rank.
//
// Without Jitter, every seed would deliver messages in the same order, and a thousand
// seeds would be one run. So there a message falls a few places behind others of its
// instant, as under Reorder, though never behind a later one of its own link. Stored
// schedules depend on these draws.
func (t *timeline) auditMessage(m sim.Transit, r queue.Rank) queue.Rank {
	run, to := t.Run, m.To.Address()+uint64(m.To.Life().Index())
	run.Audit.Course.Add(int(m.From), to, time.Duration(r.At))
	if run.Jitter != nil || run.Reorder || m.Port == sim.Self {
		return r
	}
	if t.lastOrder == nil {
		t.lastOrder = map[uint64]uint64{}
	}
	const slip = 16
	link := sim.Mix(to, uint64(m.Port))
	r.Order = max(run.Place(t.count+sim.Mix(run.Seed, t.count)%slip, true), t.lastOrder[link]) + 1
	t.lastOrder[link] = r.Order
	return r
}
