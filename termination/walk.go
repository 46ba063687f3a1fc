package termination

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A Memo holds the visits that one member has finished, so that a [Walk] which is
// tried again need not repeat them. Keep one for as long as the member lives, outside
// the job's function. The zero Memo is empty, and a Memo must not be copied.
type Memo[V any] struct {
	mu     sync.Mutex
	round  string
	visits map[string]visited[V]
}

// visited is what a visit returned.
type visited[V any] struct {
	value V
	next  []string
}

// open returns the visits of a round, and forgets those of any other.
func (m *Memo[V]) open(round string) map[string]visited[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.visits == nil || m.round != round {
		m.round, m.visits = round, map[string]visited[V]{}
	}
	return m.visits
}

// Walk visits every key that can be reached from the seeds, and returns the values of
// the keys that this node owns. Each key is in the result of exactly one node. Every
// node of a complete graph must call it, and the seeds of all count.
//
// visit returns a key's value and the keys that it leads to. Visits run side by side,
// as [Task.Go] functions do, and as many at once as [Limit] allows. An error from one
// aborts the walk: see [AbortError].
//
// Inside a job, a walk that has lost a member is finished by the next attempt. Only
// the lost member's keys change hands, and a visit that memo has from the same round
// is not made again. So a key may be visited more than once, but never missed. A new
// round empties memo, which may be nil if there is to be no second attempt.
func Walk[V any](ctx context.Context, n *netsim.Node, memo *Memo[V], round string, seeds []string,
	visit func(ctx context.Context, n *netsim.Node, key string) (V, []string, error), opts ...Option) (map[string]V, error) {
	if visit == nil {
		return nil, errors.New("termination: the function given to Walk is nil")
	}
	owners, err := ownersOf(n)
	if err != nil {
		return nil, err
	}
	if memo == nil {
		memo = new(Memo[V])
	}
	w := &walk[V]{
		self: n.Index(), owners: owners, visit: visit,
		mu: &memo.mu, visits: memo.open(round), seen: map[string]bool{}, share: map[string]V{},
	}
	if err := DiffuseAll(ctx, n, seeds, w.handle, opts...); err != nil {
		return nil, err
	}
	return w.share, nil
}

// A walk is one node's part in one call of Walk.
type walk[V any] struct {
	self   int
	owners owners
	visit  func(context.Context, *netsim.Node, string) (V, []string, error)

	mu     *sync.Mutex // the memo's
	visits map[string]visited[V]
	share  map[string]V
	// seen holds the keys that this node has taken up or sent to their owners. It must
	// not outlast the attempt, or it would hide work that a lost member had taken.
	seen map[string]bool
}

// handle takes up a key. Only a seed can belong to another node.
func (w *walk[V]) handle(_ context.Context, t *Task[string], key string) error {
	if !w.see(key) {
		return nil
	}
	if owner := w.owners.of(key); owner != w.self {
		return t.SendTo(owner, key)
	}
	if v, ok := w.recall(key); ok {
		return w.finish(t, key, v)
	}
	return t.Go(func(ctx context.Context, t *Task[string]) error {
		value, next, err := w.visit(ctx, t.Node(), key)
		if err != nil || ctx.Err() != nil { // a visit that was cut short may have missed keys
			return err
		}
		return w.finish(t, key, visited[V]{value, next})
	})
}

// see reports whether the key is new.
func (w *walk[V]) see(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen[key] {
		return false
	}
	w.seen[key] = true
	return true
}

func (w *walk[V]) recall(key string) (visited[V], bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	v, ok := w.visits[key]
	return v, ok
}

// finish records a visit, and passes on the keys that it leads to.
func (w *walk[V]) finish(t *Task[string], key string, v visited[V]) error {
	w.mu.Lock()
	w.visits[key], w.share[key] = v, v.value
	w.mu.Unlock()
	for _, next := range v.next {
		owner := w.owners.of(next)
		if owner != w.self && !w.see(next) {
			continue
		}
		if err := t.SendTo(owner, next); err != nil {
			return err
		}
	}
	return nil
}

// owners shares out keys by rendezvous hashing: a key belongs to the member with the
// highest hash of the two, so it moves only if that member goes or a new one comes.
type owners []host

// A host is a member, and the block of nodes that run on it.
type host struct{ member, first, count int }

func ownersOf(n *netsim.Node) (o owners, err error) {
	g := n.Graph()
	for node := range g.Len() {
		if _, linked := topology.PortTo(g, n.Index(), node); !linked && node != n.Index() {
			return nil, fmt.Errorf("termination: Walk needs a complete graph, and node %d has no link to node %d", n.Index(), node)
		}
		member := door.Member(n, node)
		if len(o) == 0 || o[len(o)-1].member != member {
			o = append(o, host{member: member, first: node})
		}
		o[len(o)-1].count++
	}
	return o, nil
}

// of returns the node that owns a key.
func (o owners) of(key string) int {
	hash := sim.MixString(0, key)
	best, highest := o[0], uint64(0)
	for _, h := range o {
		if score := sim.Mix(hash, uint64(h.member)); score > highest {
			best, highest = h, score
		}
	}
	return best.first + int(highest%uint64(best.count))
}
