package peers_test

import (
	"log/slog"
	"runtime"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

func newSystem() *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
}

// A workerPool is a dispatcher that runs mailboxes on one goroutine for each core.
//
// Protoactor's default dispatcher starts a goroutine whenever a message finds its
// actor idle, which with one token is every hop. A send from inside an actor just
// outgrows a new goroutine's 2 KB, so Go copies the stack on every hop too, and that
// takes over half the time. Go sizes new stacks by the average of those in use, so a
// process with deeper stacks escapes the copying. Long-lived workers always do.
type workerPool chan func()

// startPool makes a pool for rings of up to ringSize actors.
func startPool() (pool workerPool, stop func()) {
	// An actor is queued at most once, and one ring may still be stopping as the next starts.
	pool = make(workerPool, 2*ringSize)
	var workers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for range count {
		workers.Go(func() {
			for mailbox := <-pool; mailbox != nil; mailbox = <-pool {
				mailbox()
			}
		})
	}
	return pool, func() {
		for range count {
			pool <- nil
		}
		workers.Wait()
	}
}

func (p workerPool) Schedule(mailbox func()) { p <- mailbox }
func (workerPool) Throughput() int           { return 300 } // the default's

type (
	begin struct{}
	hop   struct{ body int }
)

// A ringActor passes on the pointer that it got, which saves allocating a message.
type ringActor struct {
	node     ringNode
	next     *actor.PID
	started  bool
	received int64
	running  *sync.WaitGroup
}

func (a *ringActor) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *begin:
		a.start(c)
	case *hop:
		a.start(c) // a neighbour's message may come before begin
		a.received++
		var send, finished bool
		m.body, send, finished = a.node.receive(m.body)
		if send {
			c.Send(a.next, m)
		}
		if finished {
			a.running.Done()
		}
	}
}

func (a *ringActor) start(c actor.Context) {
	if a.started {
		return
	}
	a.started = true
	if out, send := a.node.start(); send {
		c.Send(a.next, &hop{out})
	}
}

// actorRing runs a ring of local actors, and returns the number of messages that
// they received. It keeps the default mailbox, since the lock-free one is no faster.
func actorRing(system *actor.ActorSystem, size int, w workload, opts ...actor.PropsOption) (messages int64) {
	actors, pids := make([]*ringActor, size), make([]*actor.PID, size)
	var running sync.WaitGroup
	running.Add(size)
	for i := range actors {
		actors[i] = &ringActor{node: w(i, size), running: &running}
		pids[i] = system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return actors[i] }, opts...))
	}
	for i, a := range actors {
		a.next = pids[(i+1)%size]
	}
	for _, pid := range pids {
		system.Root.Send(pid, &begin{})
	}
	running.Wait()
	for i, pid := range pids {
		system.Root.Stop(pid)
		messages += actors[i].received
	}
	return messages
}
