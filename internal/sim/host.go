package sim

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/parley/parley/topology"
)

// A Host joins the nodes of this process to those that run elsewhere. It serves one run.
type Host interface {
	// Join returns once every node of g has a host. It is given this host's seed,
	// and whether the user chose it, and returns the nodes that run here and the
	// seed that all agree on. If it fails, no other method is called.
	Join(ctx context.Context, g topology.Graph, seed uint64, chosen bool) (nodes []int, agreed uint64, err error)
	// Serve is called before any process starts, and returns at once. From then
	// until Leave returns, the Host passes what reaches it to in.
	Serve(in Inbox)
	// Carries refuses a type of message that would not arrive whole.
	Carries(conversation string, message reflect.Type) error
	// Inspector returns a function that refuses a value that would not arrive
	// whole, or nil if every value of this type, which Carries accepts, does.
	Inspector(message reflect.Type) func(reflect.Value) error
	// Forward queues a parcel for the host of p.To, without blocking. Parcels
	// of one link must arrive once each, and in order. p.Body is valid only
	// during the call. An error ends the run.
	Forward(p Parcel) error
	// End is called as soon as the run is cut short here, while processes may
	// still be unwinding: with nil for a Stop, and otherwise with the cause. A
	// panic after a Stop calls it again. It does not block.
	End(cause error)
	// Leave is called last, with the caller's context, when the processes here
	// have returned. It returns nil if the run has succeeded on every host.
	Leave(ctx context.Context) error
}

// A Parcel is a message between hosts.
type Parcel struct {
	Path     []Segment // the conversation: the children that lead to it, then itself
	Type     string    // the type of its messages
	From, To int
	Port     topology.Port // the link's port at To
	Delay    time.Duration // still to pass before it arrives
	ID       uint64
	Body     []byte // the next part of the link's gob stream
}

// An Inbox is a run as its Host sees it.
type Inbox struct{ run *run }

// Stop ends the run without an error, as another host did.
func (in Inbox) Stop() { in.run.cancel(errStopped) }

// Fail ends the run with an error.
func (in Inbox) Fail(err error) { in.run.fail(noNode, err) }

func (r *run) runHosted(ctx context.Context, p Process) error {
	nodes, seed, err := r.Host.Join(ctx, r.graph, r.Seed, r.Seeded)
	if err != nil {
		return fmt.Errorf("netsim: %w", err)
	}
	r.Seed, r.began = seed, time.Now()
	for i := range r.machines {
		r.machines[i].remote = true
	}
	for _, node := range nodes {
		r.machines[node].remote = false
	}
	if r.observer != nil {
		r.observer.lastID = uint64(nodes[0]) << 40 // apart from the other hosts' IDs
	}
	r.activity.begin() // until the run ends a message may come, so there is no telling a deadlock
	r.Host.Serve(Inbox{r})

	var watcher sync.WaitGroup
	watcher.Go(r.reportEnd)
	err = r.runLive(p)
	watcher.Wait()
	if err != nil {
		r.Host.End(withoutSeed(err))
	}
	if elsewhere := r.Host.Leave(ctx); err == nil && elsewhere != nil {
		return &failure{noNode, r.Seed, elsewhere}
	}
	return err
}

// reportEnd tells the Host when the run is cut short.
func (r *run) reportEnd() {
	select {
	case <-r.ctx.Done():
	case <-r.finished:
	}
	switch {
	case r.ctx.Err() == nil: // every process here has simply returned
	case r.stopped():
		r.Host.End(nil)
	default:
		r.Host.End(withoutSeed(context.Cause(r.ctx)))
	}
	r.machines[0].rest()
}

// withoutSeed drops the part of an error's text that every host adds for itself.
func withoutSeed(err error) error {
	f, ok := err.(*failure) //nolint:errorlint // only the outermost is the run's own
	switch {
	case !ok:
		return err
	case f.node == noNode:
		return f.err
	default:
		return fmt.Errorf("node %d: %w", f.node, f.err)
	}
}
