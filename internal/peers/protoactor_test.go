package peers_test

import (
	"log/slog"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// An actorNode reacts to the messages of one node of a ring.
type actorNode interface {
	start(send func(int))
	// receive reports whether the node has finished.
	receive(body int, send func(int)) bool
}

type begin struct{}

func newSystem() *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
}

// actorRing runs a ring of local actors, with the default mailbox and dispatcher,
// and returns the number of messages that they received.
func actorRing(system *actor.ActorSystem, size int, w workload) (messages int64) {
	pids, received := make([]*actor.PID, size), make([]int64, size)
	var running sync.WaitGroup
	running.Add(size)
	for i := range pids {
		n, count := w(i, size), int64(0)
		var send func(int)
		start := func(c actor.Context) {
			if send == nil {
				next := pids[(i+1)%size]
				send = func(body int) { c.Send(next, body) }
				n.start(send)
			}
		}
		pids[i] = system.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
			switch body := c.Message().(type) {
			case begin:
				start(c)
			case int:
				start(c)
				if count++; n.receive(body, send) {
					received[i] = count
					running.Done()
				}
			}
		}))
	}
	for _, pid := range pids {
		system.Root.Send(pid, begin{})
	}
	running.Wait()
	for i, pid := range pids {
		system.Root.Stop(pid)
		messages += received[i]
	}
	return messages
}

type tokenActor struct {
	first bool
	laps  int
}

func (a *tokenActor) start(send func(int)) {
	if a.first {
		send(0)
	}
}

func (a *tokenActor) receive(hops int, send func(int)) bool {
	if a.laps--; !a.first || a.laps > 0 {
		send(hops + 1)
	}
	return a.laps == 0
}

type electionActor struct {
	id  int
	won bool
}

func (a *electionActor) start(send func(int)) { send(a.id) }

func (a *electionActor) receive(got int, send func(int)) bool {
	switch {
	case got == a.id:
		a.won = true
		send(elected)
	case got > a.id || got == elected && !a.won:
		send(got)
	}
	return got == elected
}
