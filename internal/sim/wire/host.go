package wire

import (
	"context"
	"fmt"
	"sync"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/live"
	"github.com/parley/parley/topology"
)

// A Host joins the nodes of this process to those that run elsewhere. It serves one run.
type Host interface {
	Carrier
	// Join returns once every node of g has a host. It is given this host's seed,
	// and whether the user chose it, and returns the nodes that run here and the
	// seed that all agree on. If it fails, no other method is called.
	Join(ctx context.Context, g topology.Graph, seed uint64, chosen bool) (nodes []int, agreed uint64, err error)
	// Serve is called before any process starts, and returns at once. From then
	// until Leave returns, the Host passes what reaches it to in.
	Serve(in Receiver)
	// End is called as soon as the run is cut short here, while processes may
	// still be unwinding: with nil for a Stop, and otherwise with the cause. A
	// panic after a Stop calls it again. It does not block.
	End(cause error)
	// Leave is called last, with the caller's context, when the processes here
	// have returned. It returns nil if the run has succeeded on every host.
	Leave(ctx context.Context) error
}

// Use makes the run of c span hosts.
func Use(c *sim.Config, h Host) error { return sim.Use(c, engine{h}) }

type engine struct{ host Host }

// Drive implements [sim.Engine].
func (e engine) Drive(ctx context.Context, r *sim.Run) error {
	err := r.Honour("across hosts", sim.OptSeed|sim.OptDelays|sim.OptReorder|sim.OptDrop|sim.OptDuplicate|sim.OptMaxTime|sim.OptStateDir)
	if err != nil {
		return err
	}
	nodes, seed, err := e.host.Join(ctx, r.Graph, r.Seed, r.Seeded)
	if err != nil {
		return fmt.Errorf("netsim: %w", err)
	}
	r.Seed, r.Remote, r.Refusals = seed, Streams(e.host), sim.AcrossHosts()
	s, err := live.Attach(r, nodes)
	if err != nil {
		r.Fail(sim.NoNode, err)
		e.host.Serve(Receiver{r, false}) // the other hosts must hear why
	} else {
		e.host.Serve(Receiver{r, true})
		err = e.run(r, s)
	}
	if err != nil {
		e.host.End(sim.WithoutSeed(err))
	}
	if elsewhere := e.host.Leave(ctx); err == nil && elsewhere != nil {
		return r.Failure(elsewhere)
	}
	return err
}

// run runs the nodes of this host, and tells the Host as soon as they are cut short.
func (e engine) run(r *sim.Run, s *live.Scheduler) error {
	release := s.KeepAlive(0) // until the run ends a message may come, so there is no telling a deadlock
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() {
		defer release()
		ctx := r.Context()
		select {
		case <-ctx.Done():
		case <-r.Finished():
		}
		if r.Stopped() {
			e.host.End(nil)
		} else if ctx.Err() != nil {
			e.host.End(sim.WithoutSeed(context.Cause(ctx)))
		}
	})
	return s.Run()
}

// A Receiver is a run as its Host sees it.
type Receiver struct {
	run     *sim.Run
	started bool
}

// Stop ends the run without an error, as another host did.
func (in Receiver) Stop() { in.run.Stop() }

// Fail ends the run with an error.
func (in Receiver) Fail(err error) { in.run.Fail(sim.NoNode, err) }

// Deliver is [Deliver] for the run.
func (in Receiver) Deliver(v Envelope) error {
	if !in.started {
		return nil
	}
	return Deliver(in.run, v)
}
