package operator

import (
	"slices"
	"time"

	"github.com/parley/parley/election/internal/lease"
	"github.com/parley/parley/internal/roster"
)

// A folder is what a machine keeps between its processes.
type folder struct {
	state     roster.State
	record    lease.Record
	hadRoster bool
}

// A process joins the two state machines as Serve and Lead do.
type process struct {
	w              *world
	machine, index int
	list           []int
	folder         *folder
	roster         *roster.Member
	election       *lease.Member

	born      time.Duration
	clockRate float64
	wallError time.Duration

	dead        bool
	pausedUntil time.Duration
	alarm       time.Duration // in true time; zero if none is set
	term        *term         // whose work is running
}

// start starts a process with this list on a machine, in place of any that runs there.
func (w *world) start(machine int, list []int) {
	w.stop(machine, w.oneIn(2))
	if w.folders[machine] == nil || w.diskless {
		w.folders[machine] = &folder{}
	}
	f := w.folders[machine]
	p := &process{w: w, machine: machine, index: slices.Index(list, machine), list: list, folder: f, born: w.now}
	speed := w.Float64()
	if w.slowOne {
		speed = float64(min(machine, 1))
	}
	p.clockRate = 0.901 + 0.198*speed
	if !w.diskless {
		p.wallError = w.upTo(time.Hour)
	}
	stored := f.state
	if stored.ID == 0 {
		stored.Lease = f.record.Lease
	}
	p.roster = roster.New(roster.Config{
		Index: p.index, Size: len(list), Life: w.Uint64(), Durable: !w.diskless, HearsItself: w.broker,
		Lease: w.lease, Highest: f.record.Token,
	}, stored, 0)
	p.election = lease.New(lease.Config{
		Name: w.name, Self: p.index, Size: len(list), Life: w.Uint64(), Lease: w.lease, Stands: true,
	}, f.record, 0)
	w.processes[machine] = p
	w.say("start %d with %v and a lease of %v", machine, list, w.lease)
	p.step(func() { p.keepRoster(p.roster.Tick(0)) })
}

// stop is SIGTERM if gently is true, and otherwise kill -9.
func (w *world) stop(machine int, gently bool) {
	p := w.processes[machine]
	if p == nil {
		return
	}
	if gently && w.now >= p.pausedUntil {
		p.follow()
		p.resign()
	}
	if p.term != nil {
		p.term.end = min(p.term.end, w.now)
	}
	p.dead, w.processes[machine] = true, nil
	w.say("stop %d", machine)
}

// wipe kills a machine's process, and empties its folder.
func (w *world) wipe(machine int) {
	w.stop(machine, false)
	w.folders[machine] = nil
	w.say("wipe %d", machine)
}

func (p *process) clock() time.Duration { return time.Duration(float64(p.w.now-p.born) * p.clockRate) }

// trueTime returns when the process's clock shows the given time.
func (p *process) trueTime(clock time.Duration) time.Duration {
	return p.born + time.Duration(float64(clock)/p.clockRate)
}

func (p *process) instant() lease.Instant {
	return lease.Instant{Clock: p.clock(), Wall: time.Unix(1e9, 0).Add(p.w.now + p.wallError)}
}

func (p *process) seat() roster.Seat { return p.roster.Seat(p.clock()) }
func (p *process) follow()           { p.election.Follow(p.seat(), p.clock()) }

// step calls f once the process is not paused, and then does whatever is due.
func (p *process) step(f func()) {
	w := p.w
	if p.dead {
		return
	}
	if w.now < p.pausedUntil {
		w.after(p.pausedUntil-w.now, func() { p.step(f) })
		return
	}
	f()
	if p.clock() >= p.roster.Wake() {
		p.keepRoster(p.roster.Tick(p.clock()))
	}
	if p.clock() >= p.election.Wake() {
		p.follow()
		p.elect(p.election.Tick(p.instant()))
	}
	due := max(w.now, p.trueTime(min(p.roster.Wake(), p.election.Wake()))) + 10 // past any rounding
	if p.alarm != 0 && p.alarm <= due {
		return
	}
	p.alarm = due
	w.after(due-w.now, func() {
		if p.alarm == due {
			p.alarm = 0
			p.step(func() {})
		}
	})
}

// keepRoster does what a step of the roster asks.
func (p *process) keepRoster(out roster.Output) {
	if out.Save != nil {
		p.w.judgeSave(p, *out.Save)
		p.w.lieInWait(p, *out.Save)
		p.folder.state = *out.Save
	}
	if out.Send == nil {
		return
	}
	for index := range p.list {
		p.w.send(p, index, true, func(q *process) { q.keepRoster(q.roster.Receive(q.clock(), index, out.Send)) })
	}
}

// elect does what a step of the election asks.
func (p *process) elect(out lease.Output) {
	var own []lease.Message
	for {
		p.work()
		if out.Save != nil {
			p.folder.record = *out.Save
		}
		for _, e := range out.Send {
			switch index := p.roster.Route(e.Origin, e.Term.Token, e.To); index {
			case roster.Nowhere:
			case p.index:
				own = append(own, e.Message)
			default:
				p.w.send(p, index, false, func(q *process) { q.receive(e.Message) })
			}
		}
		if len(own) == 0 {
			return
		}
		out, own = p.election.Receive(p.instant(), own[0].Origin.Seat, own[0]), own[1:]
	}
}

func (p *process) receive(msg lease.Message) {
	if msg.Origin.Roster != p.seat().Roster {
		p.keepRoster(p.roster.Stray(p.clock(), msg.Origin, msg.Kind == lease.Renew))
	}
	p.follow()
	p.elect(p.election.Receive(p.instant(), msg.Origin.Seat, msg))
}

// work plays the caller of Lead. It is slow to stop, and in bad weather may hand over.
func (p *process) work() {
	w := p.w
	won, leads := p.election.Leading()
	if leads && p.term == nil {
		p.term = w.beginTerm(p, won)
		if w.loss > 0 && w.oneIn(4) {
			p.resignAfter(w.upTo(2 * l))
		}
	}
	if p.term == nil {
		return
	}
	w.judgeHolding(p.term)
	if !leads {
		p.resignAfter(w.upTo(l / 3))
	}
}

func (p *process) resignAfter(d time.Duration) {
	t := p.term
	p.w.after(d, func() {
		p.step(func() {
			if p.term == t {
				p.follow()
				p.resign()
			}
		})
	})
}

func (p *process) resign() {
	if p.term != nil {
		p.term.end = min(p.term.end, p.w.now)
		p.term = nil
		p.elect(p.election.Resign(p.instant()))
	}
}
