package sim

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/parley/parley/topology"
)

// A Host joins the nodes of this process to those that run elsewhere. It serves one run.
type Host interface {
	// Join returns once every node of g has a host. It is given this host's
	// seed, and returns the nodes that run here and the seed that all agree on.
	// If it fails, no other method is called.
	Join(ctx context.Context, g topology.Graph, seed uint64) (nodes []int, agreed uint64, err error)
	// Serve is called before any process starts, and returns at once. From then
	// until Leave returns, the Host passes what reaches it to in.
	Serve(in Inbox)
	// Carries refuses a type of message that would not arrive whole.
	Carries(conversation string, message reflect.Type) error
	// Forward queues a parcel for the host of p.To, without blocking. Parcels
	// of one link must arrive once each, and in order. p.Body is valid only
	// during the call. An error ends the run.
	Forward(p Parcel) error
	// Leave is called when the processes here have returned, with the caller's
	// context and how the run stands. It returns the error of the run.
	Leave(ctx context.Context, stopped bool, err error) error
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
	nodes, seed, err := r.Host.Join(ctx, r.graph, r.Seed)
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
	if r.observer != nil && len(nodes) > 0 {
		r.observer.lastID = uint64(nodes[0]) << 40 // apart from the other hosts' IDs
	}
	r.activity.begin() // a message may always come, so there is no telling a deadlock
	r.Host.Serve(Inbox{r})
	err = r.runLive(p)
	return r.Host.Leave(ctx, r.stopped(), err)
}
