package golden

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A program does at random whatever netsim allows. A seed must keep giving the
// same program, so a new verb needs a new generator and new recordings.
type program struct {
	size   int
	menu   []string
	rounds bool
	length int
	seed   uint64

	cancels []context.CancelFunc // of any node
}

var verbs = strings.Fields(`send send send self recv recv timed timed sleep sleep yield close reopen own go go gotimed
	godetached wait waittimed cancel cancelany cancelshared within derive value shared note stop fail`)

func newProgram(seed uint64) *program {
	r := rand.New(rand.NewPCG(seed, 1))
	p := &program{size: 1 + r.IntN(4), rounds: r.IntN(5) == 0, length: 3 + r.IntN(10), seed: seed}
	// Each program draws on a few verbs only, so that rare ones meet each other.
	p.menu = []string{"send", "send", "timed"}
	for range 3 + r.IntN(9) {
		p.menu = append(p.menu, verbs[r.IntN(len(verbs))])
	}
	if p.rounds {
		p.menu = append(p.menu, "rsend", "rsend", "rwait", "rwait", "rwait", "rtimed")
	}
	return p
}

// weather returns a random set of the timed and random faults.
func (p *program) weather() (opts []netsim.Option) {
	r := rand.New(rand.NewPCG(p.seed, 2))
	partitions := []netsim.Option{netsim.Partition([]int{0}, 2, 9), netsim.Partition([]int{r.IntN(p.size)}, 7, 15)}
	if p.rounds {
		clear(partitions) // the release that made the recordings let rounds cross a partition
	}
	for _, opt := range append(partitions,
		netsim.Jitter(0, 4), netsim.Jitter(1, 7), netsim.Reorder(), netsim.Drop(0.2), netsim.Duplicate(0.2),
		netsim.Crash(r.IntN(p.size), time.Duration(r.IntN(12))), netsim.MaxMessages(20),
	) {
		if r.IntN(3) == 0 {
			opts = append(opts, opt)
		}
	}
	return opts
}

// An actor is one goroutine of a program.
type actor struct {
	*program
	n      *netsim.Node
	name   string
	log    func(...any)
	conns  *[2]*netsim.Conn[string]
	sync   *netsim.Rounds[string]
	wait   func(context.Context) error
	cancel *context.CancelFunc // the latest on this node
}

func (p *program) process(log func(...any)) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		a := actor{program: p, n: n, name: fmt.Sprint(n.Index()), log: log, cancel: new(context.CancelFunc)}
		a.conns = &[2]*netsim.Conn[string]{netsim.Open[string](n, "a"), netsim.Open[string](n, "b")}
		if p.rounds {
			a.sync = netsim.OpenRounds[string](n, "r")
		}
		return a.run(ctx, p.length)
	}
}

func (a *actor) run(ctx context.Context, length int) error {
	for range length {
		verb := a.menu[a.n.Rand().IntN(len(a.menu))]
		if verb == "fail" && a.n.Rand().IntN(4) == 0 {
			return errors.New(a.name + " failed")
		}
		got := a.do(ctx, verb, length/2)
		a.log(" ", a.name, verb, got, "at", int64(a.n.Now()))
	}
	return ctx.Err()
}

func (a *actor) do(ctx context.Context, verb string, depth int) any {
	n, r := a.n, a.n.Rand()
	which, length := r.IntN(4)/3, time.Duration(r.IntN(8))
	c, port := a.conns[which], topology.Port(r.IntN(a.size)-1)
	if a.size > 1 {
		port = topology.Port(r.IntN(a.size - 1))
	}
	if strings.HasSuffix(verb, "timed") || verb == "within" {
		var cancel context.CancelFunc
		ctx, cancel = n.WithTimeout(ctx, length)
		if verb == "gotimed" {
			a.keep(cancel)
		} else {
			defer cancel()
		}
	}
	switch verb {
	case "send":
		return c.Send(port, a.name)
	case "self":
		return c.Send(netsim.Self, a.name)
	case "recv", "timed":
		return fmt.Sprint(c.Recv(ctx))
	case "sleep":
		return n.Sleep(ctx, length)
	case "yield":
		return n.Sleep(ctx, 0)
	case "close":
		c.Close()
	case "reopen":
		a.conns[which] = netsim.Open[string](n, "c")
	case "own":
		return netsim.Open[string](n, "own").Send(port, a.name)
	case "within":
		return a.run(ctx, depth)
	case "derive":
		ctx, cancel := context.WithCancel(ctx)
		a.keep(cancel)
		return a.run(ctx, depth)
	case "value":
		return a.run(context.WithValue(ctx, a, 1), depth)
	case "shared":
		n.Shared(func() { a.log("  shared") })
	case "note":
		n.Logf("a note")
	case "stop":
		if r.IntN(4) == 0 {
			n.Stop()
		}
	case "rsend":
		return a.sync.Send(port, a.name)
	case "rwait", "rtimed":
		return fmt.Sprint(a.sync.Wait(ctx, int64(length)))
	default:
		return a.doWithOthers(ctx, verb, depth)
	}
	return nil
}

func (a *actor) keep(cancel context.CancelFunc) {
	*a.cancel, a.cancels = cancel, append(a.cancels, cancel)
}

// doWithOthers does the verbs that start, await or cancel other goroutines.
func (a *actor) doWithOthers(ctx context.Context, verb string, depth int) error {
	cancelAny := func() {
		if len(a.cancels) > 0 {
			a.cancels[a.n.Rand().IntN(len(a.cancels))]()
		}
	}
	switch verb {
	case "go", "gotimed", "godetached":
		if verb == "godetached" {
			ctx = context.Background()
		}
		child := *a
		child.name, child.wait = a.name+"g", nil
		a.wait = a.n.Go(ctx, "child", func(ctx context.Context, n *netsim.Node) error {
			child.n = n
			return child.run(ctx, depth)
		})
	case "wait", "waittimed":
		if a.wait != nil {
			return a.wait(ctx)
		}
	case "cancel":
		if *a.cancel != nil {
			(*a.cancel)()
		}
	case "cancelany":
		cancelAny()
	case "cancelshared":
		a.n.Shared(cancelAny)
	}
	return nil
}
