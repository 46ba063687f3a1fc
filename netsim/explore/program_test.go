package explore_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// A program is a random, small netsim program. What it does depends on what it
// has seen, so that different schedules take different paths.
type program struct {
	scripts                  [][]op
	reorder, rounds          bool
	timeouts, crashes, drops int // -1 time-outs: unlimited

	listen               bool // its two conversations are mailboxes
	bills                bool // it sends only by the verb "charge"
	restarts, duplicates int
	mortal               []int
}

type op struct {
	verb   string
	peer   int
	conn   int
	length time.Duration
	script []op
}

var verbs = strings.Fields(`send send send send send send recv recv recv recv reply reply self timed timed sleep
	shared shared go go wait close reopen skip skip own within cancel stop sharedstop fail yield`)

var roundVerbs = strings.Fields(`rsend rsend rsend rwait rwait rwait rtimed rclose`)

// randomProgram must keep giving the same program for a seed: stored schedules refer to them.
func randomProgram(seed uint64) program {
	r := rand.New(rand.NewPCG(seed, 0))
	p := program{scripts: make([][]op, 2+r.IntN(2)), reorder: r.IntN(5) == 0, rounds: r.IntN(5) == 0, timeouts: max(r.IntN(6)-4, -1)}
	if r.IntN(5) == 0 {
		p.crashes = 1 + r.IntN(4)/3
	}
	if r.IntN(5) == 0 {
		p.drops = 1 + r.IntN(2)
	}
	// Each program draws on a few verbs only, so that rare ones meet each other.
	menu := []string{"send", "send", "recv"}
	for range 2 + r.IntN(5) {
		menu = append(menu, verbs[r.IntN(len(verbs))])
	}
	if p.rounds {
		menu = append(menu, roundVerbs...)
	}
	return p.withScripts(r, menu)
}

var serviceVerbs = strings.Fields(`store store store sync sync load load choose choose select select timedselect poll
	relisten self self reply timed sleep shared go close skip skip stop fail`)

// randomService is a program with mailboxes, a disk and the faults that services
// meet. It too must keep giving the same program for a seed.
func randomService(seed uint64) program {
	r := rand.New(rand.NewPCG(seed, 1))
	p := program{scripts: make([][]op, 2+r.IntN(4)/3), listen: r.IntN(8) > 0, reorder: r.IntN(6) == 0, timeouts: max(r.IntN(6)-4, -1)}
	if r.IntN(3) > 0 {
		p.crashes = 1 + r.IntN(3)/2
		if p.listen {
			p.restarts = min(r.IntN(4), p.crashes)
		}
		if r.IntN(2) == 0 {
			p.mortal = []int{r.IntN(len(p.scripts))}
		}
	}
	p.drops, p.duplicates = r.IntN(8)/7, max(r.IntN(8)-5, 0)
	menu := []string{"send", "send", "recv"}
	for range 2 + r.IntN(4) {
		menu = append(menu, serviceVerbs[r.IntN(len(serviceVerbs))])
	}
	return p.withScripts(r, menu)
}

var billingVerbs = strings.Fields(`bill bill sync load timed sleep shared go skip stop`)

// randomBiller is a program that may crash, and makes a plain write just before each
// Send and Store. So a crash there has an outcome of its own.
func randomBiller(seed uint64) program {
	r := rand.New(rand.NewPCG(seed, 2))
	p := program{scripts: make([][]op, 2), listen: true, bills: true, timeouts: -1, crashes: 1 + r.IntN(4)/3}
	p.restarts = r.IntN(p.crashes + 1)
	if r.IntN(3) > 0 {
		p.mortal = []int{r.IntN(2)}
	}
	menu := []string{"charge", "charge", "recv"}
	for range 1 + r.IntN(3) {
		menu = append(menu, billingVerbs[r.IntN(len(billingVerbs))])
	}
	return p.withScripts(r, menu)
}

// unsent marks the outcome of a biller that charged, and crashed before its Send.
const unsent = "a charge was not sent"

func (p program) withScripts(r *rand.Rand, menu []string) program {
	var script func(length, depth int) []op
	script = func(length, depth int) (ops []op) {
		for range length {
			o := op{verb: menu[r.IntN(len(menu))], peer: r.IntN(len(p.scripts) - 1), conn: r.IntN(4) / 3, length: time.Duration(1 + r.IntN(2))}
			if (o.verb == "go" || o.verb == "within") && depth < 2 {
				o.script = script(1+r.IntN(2), depth+1)
			}
			ops = append(ops, o)
		}
		return ops
	}
	for i := range p.scripts {
		p.scripts[i] = script(1+r.IntN(7-len(p.scripts)), 0)
	}
	return p
}

func (p program) options() []explore.Option {
	opts := []explore.Option{explore.MaxCrashes(p.crashes), explore.MaxDrops(p.drops), explore.MaxRestarts(p.restarts), explore.MaxDuplicates(p.duplicates)}
	if p.mortal != nil {
		opts = append(opts, explore.CrashOnly(p.mortal...))
	}
	if p.timeouts >= 0 {
		opts = append(opts, explore.MaxTimeouts(p.timeouts))
	}
	return opts
}

// outcome runs the program, and returns everything that its goroutines saw.
func (p program) outcome(ctx context.Context, opts ...netsim.Option) string {
	logs := make([][]string, len(p.scripts))
	var shared []string
	if p.reorder {
		opts = append(opts, netsim.Reorder())
	}
	stats, err := netsim.Run(ctx, topology.Complete(len(p.scripts)), func(ctx context.Context, n *netsim.Node) error {
		a := actor{n: n, name: fmt.Sprint(n.Index()), log: &logs[n.Index()], shared: &shared}
		open := netsim.Open[string]
		if p.listen {
			open = netsim.Listen[string]
			a.saw("finds ", string(n.Load("a")), string(n.Load("b")))
		}
		a.conns = &[2]*netsim.Conn[string]{open(n, "a"), open(n, "b")}
		if p.rounds {
			a.rounds = netsim.OpenRounds[string](n, "r")
		}
		defer func() { a.saw(ctx.Err()) }()
		return a.run(ctx, p.scripts[n.Index()])
	}, opts...)
	var deadlock *netsim.DeadlockError
	if errors.As(err, &deadlock) {
		err = fmt.Errorf("deadlock of %d", len(deadlock.Waiting))
	}
	if p.bills && int64(strings.Count(fmt.Sprint(logs), "charges")) > stats.Sent {
		shared = append(shared, unsent)
	}
	return fmt.Sprint(logs, shared, stats.Sent, stats.Received, stats.Dropped, stats.Crashed, err)
}

// An actor is one goroutine of a program.
type actor struct {
	n           *netsim.Node
	name        string
	conns       *[2]*netsim.Conn[string]
	rounds      *netsim.Rounds[string]
	log, shared *[]string
	last        netsim.Message[string]
	wait        func(context.Context) error
	cancel      context.CancelFunc
}

func (a *actor) saw(what ...any) { *a.log = append(*a.log, a.name+fmt.Sprint(what...)) }

func (a *actor) run(ctx context.Context, script []op) error {
	for i := 0; i < len(script); i++ {
		switch o := script[i]; o.verb {
		case "fail":
			if a.last.From%2 == 0 && ctx.Err() == nil {
				return errors.New(a.name + " failed")
			}
		case "skip":
			i += (a.last.From + len(a.last.Body)) % 2
		default:
			a.do(ctx, o, fmt.Sprint(a.name, i, a.last.Body))
		}
	}
	return nil
}

func (a *actor) recv(ctx context.Context, c *netsim.Conn[string]) {
	msg, err := c.Recv(ctx)
	a.last = msg
	a.saw(msg.Body, err)
}

func (a *actor) do(ctx context.Context, o op, text string) {
	n, c, port := a.n, a.conns[o.conn], topology.Port(o.peer)
	if o.verb == "timed" || o.verb == "within" || o.verb == "rtimed" || o.verb == "timedselect" {
		var cancel context.CancelFunc
		ctx, cancel = n.WithTimeout(ctx, o.length)
		defer cancel()
	}
	switch o.verb {
	case "send":
		a.saw(c.Send(port, text))
	case "reply":
		a.saw(c.Send(a.last.Port, text))
	case "self":
		a.saw(c.Send(netsim.Self, text))
	case "recv", "timed":
		a.recv(ctx, c)
	case "within":
		a.saw(a.run(ctx, o.script))
	case "sleep":
		a.saw(n.Sleep(ctx, o.length))
	case "yield":
		a.saw(n.Sleep(ctx, 0))
	case "shared":
		n.Shared(func() {
			*a.shared = append(*a.shared, text)
			a.last.From = len(*a.shared)
		})
	case "close":
		c.Close()
	case "reopen":
		a.conns[o.conn] = netsim.Open[string](n, "c")
	case "own":
		own := netsim.Open[string](n, "own")
		a.saw(own.Send(port, text))
		a.recv(ctx, own)
	case "stop":
		n.Stop()
	case "sharedstop":
		n.Shared(n.Stop)
	default:
		a.doWithOthers(ctx, o, text)
	}
}

// doWithOthers does the verbs of children and of rounds.
func (a *actor) doWithOthers(ctx context.Context, o op, text string) {
	switch o.verb {
	case "go":
		child := actor{name: a.name + "g", conns: a.conns, rounds: a.rounds, log: a.log, shared: a.shared}
		ctx, a.cancel = context.WithCancel(ctx)
		a.wait = a.n.Go(ctx, "child", func(ctx context.Context, n *netsim.Node) error {
			child.n = n
			return child.run(ctx, o.script)
		})
	case "wait":
		if a.wait != nil {
			a.saw(a.wait(ctx))
		}
	case "cancel":
		if a.cancel != nil {
			a.cancel()
		}
	case "rsend":
		a.saw(a.rounds.Send(topology.Port(o.peer), text))
	case "rwait", "rtimed":
		round, in, err := a.rounds.Wait(ctx, []int64{3, netsim.Never}[o.conn])
		a.saw(round, in, err)
	case "rclose":
		a.rounds.Close()
	default:
		a.doAsService(ctx, o, text)
	}
}

// doAsService does the verbs of mailboxes and of the disk.
func (a *actor) doAsService(ctx context.Context, o op, text string) {
	switch n, name := a.n, "ab"[o.conn:o.conn+1]; o.verb {
	case "store":
		n.Store(name, []byte(text))
	case "charge":
		if ctx.Err() == nil {
			a.saw("charges")
			a.saw(a.conns[o.conn].Send(0, text))
		}
	case "bill":
		a.saw("bills")
		n.Store(name, []byte(text))
	case "sync":
		a.saw(n.Sync(ctx))
	case "load":
		a.last.Body = string(n.Load(name))
		a.saw(a.last.Body)
	case "choose":
		a.last.From = n.Choose(1 + int(o.length))
		a.saw(a.last.From)
	case "relisten":
		a.conns[o.conn].Close()
		a.conns[o.conn] = netsim.Listen[string](n, name)
	case "poll":
		ctx, cancel := n.WithTimeout(ctx, 0)
		defer cancel()
		a.saw(n.Select(ctx, a.conns[0], a.conns[1]))
	case "select", "timedselect":
		i, err := n.Select(ctx, a.conns[0], a.conns[1])
		a.saw(i, err)
		if err == nil {
			a.recv(ctx, a.conns[i])
		}
	}
}

// outcomes returns every outcome that a search finds, sorted.
func (p program) outcomes(opts ...explore.Option) ([]string, explore.Report) {
	seen := map[string]bool{}
	report := explore.Exhaust(context.Background(), func(ctx context.Context, opt netsim.Option) error {
		seen[p.outcome(ctx, opt)] = true
		return nil
	}, append(p.options(), opts...)...)
	all := make([]string, 0, len(seen))
	for o := range seen {
		all = append(all, o)
	}
	slices.Sort(all)
	return all, report
}
