package serve

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
)

// A Status is a netsim.Status.
type Status struct {
	Up      []bool
	Voting  bool
	Waiting string
}

// A ping comes back unchanged, as a pong.
type ping struct {
	Life     uint64 // the sender's; random
	Sequence uint64
	Index    int // to which it was sent
}

// A pinger finds out who answers. Calls of Status that overlap share their pongs.
type pinger struct {
	life uint64

	mu       sync.Mutex
	sequence uint64
	answered map[int]uint64 // by index, the latest ping that came back
	changed  chan struct{}  // closed by the next pong; nil if nobody waits for one
}

// StatusOf pings the members of t's service, for up to a third of a lease.
func StatusOf(ctx context.Context, t *sim.Task) (Status, error) {
	s := serviceOf(t)
	if s == nil {
		return Status{}, sim.Unsupported("Status", "outside Serve")
	}
	_, _, lease := s.keeper.describe()
	up, err := s.whoIsUp(ctx, lease/3)
	if err != nil {
		return Status{}, err
	}
	voting, waiting, _ := s.keeper.describe()
	return Status{up, voting, waiting}, nil
}

func (s *service) whoIsUp(ctx context.Context, patience time.Duration) ([]bool, error) {
	const tries = 3
	up := make([]bool, s.size)
	up[s.self] = true
	first := s.pinger.next()
	for range tries {
		for to := range up {
			if !up[to] {
				sendControl(s, to, pingName, ping{s.pinger.life, s.pinger.next(), to})
			}
		}
		if err := s.awaitPongs(ctx, first, up, patience/tries); err != nil {
			return nil, err
		}
	}
	return up, nil
}

// awaitPongs marks those that answer a ping after the given one, until all have or time is up.
func (s *service) awaitPongs(ctx context.Context, after uint64, up []bool, patience time.Duration) error {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	serving := s.run.Context()
	for ctx.Err() == nil {
		if serving.Err() != nil {
			return sim.ErrClosed
		}
		changed := s.pinger.mark(after, up)
		if !slices.Contains(up, false) {
			return nil
		}
		select {
		case <-timeout.C:
			return nil
		case <-changed:
		case <-ctx.Done():
		case <-serving.Done():
		}
	}
	return ctx.Err()
}

// answerPing sends the pong to every member if the two lists differ, since this one may
// then have the sender at any index.
func (s *service) answerPing(h wire.Header, body []byte) error {
	p, err := wire.Unmarshal[ping](body)
	if err != nil {
		return err
	}
	alike := h.CheckAddress(s.self, s.size) == nil
	for to := range s.size {
		if to != s.self && (to == h.From || !alike) {
			sendControl(s, to, pongName, p)
		}
	}
	return nil
}

func (p *pinger) next() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sequence++
	return p.sequence
}

func (p *pinger) receive(body []byte) error {
	pong, err := wire.Unmarshal[ping](body)
	if err != nil || pong.Life != p.life {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answered[pong.Index] = max(p.answered[pong.Index], pong.Sequence)
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
	return nil
}

// mark sets up for those that have answered a ping after the given one. The channel is
// closed when another answers.
func (p *pinger) mark(after uint64, up []bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range up {
		up[i] = up[i] || p.answered[i] > after
	}
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed
}
