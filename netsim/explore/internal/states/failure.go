package states

import (
	"slices"

	"github.com/parley/parley/topology"
)

// A Failure is a run that fails, in terms that an engine can follow. It has every
// arrival, even those that the search took for granted.
type Failure struct {
	Err   error
	Owed  bool   // Err is from the monitor's Owed
	Steps []Step // from the start
	Cycle []Step // these then repeat for ever; may be empty

	TimersHeld bool // a timer is set throughout the cycle, and the Budget keeps it from firing
}

// A Step is one thing that happens at a node.
type Step struct {
	Kind   Kind
	Node   int
	Parcel *Parcel // what arrives, for Deliver

	Picks   []int     // the results of Choose
	Effects int       // how many stores, tellings and sends it makes
	Sent    []*Parcel // by those sends
	Crashes bool      // the node crashes: after the effects, if there are any
}

// A Parcel is one sending of a message.
type Parcel struct {
	From, To int
	Port     topology.Port // at the receiver
	Copies   int           // how many travel; 0 if it is lost

	message *message
}

// An unfolder turns the steps of a counterexample into those of a Failure.
type unfolder struct {
	*pass
	locals []*local             // by node
	flying []*Parcel            // those with a copy still to come, oldest first
	latest map[*message]*Parcel // the last sending of each message
	steps  []Step
}

func (p *pass) unfold(c *counterexample) *Failure {
	u := unfolder{pass: p, latest: map[*message]*Parcel{}}
	for _, n := range p.rows.row(0).cells() {
		u.locals = append(u.locals, p.cells[n].local)
	}
	f := &Failure{Err: c.err, Owed: c.owed}
	f.Steps = u.follow(c.path)
	f.Cycle = u.follow(c.cycle)
	f.TimersHeld = len(c.cycle) > 0 && slices.ContainsFunc(u.locals, func(l *local) bool { return neverFires(l, c.cycle) })
	if !p.Unreliable || !c.owed { // otherwise the failure needs them lost
		for _, parcel := range u.flying {
			parcel.Copies++
		}
	}
	return f
}

func neverFires(l *local, cycle []*step) bool {
	for _, s := range cycle {
		for d := range s.meets {
			if d == (duty{node: l.node}) {
				return false
			}
		}
	}
	return l.armed
}

func (u *unfolder) follow(steps []*step) []Step {
	u.steps = nil
	for _, s := range steps {
		u.take(s)
		u.deliverDiscarded()
	}
	return u.steps
}

func (u *unfolder) take(s *step) {
	out := Step{Kind: s.kind, Node: int(s.node), Crashes: s.kind == Crash || s.cut > 0}
	if s.message != nil {
		out.Kind, out.Parcel = Deliver, u.parcelOf(s.message)
		if s.kind != repeat {
			u.land(out.Parcel)
		}
		if s.kind == drop {
			return
		}
		out.Parcel.Copies++
	}
	if s.move != nil {
		out.Picks, out.Effects = s.move.picks, s.move.effects()
	}
	if s.cut > 0 {
		out.Effects = int(s.cut)
	}
	for _, m := range s.sends {
		parcel := &Parcel{From: m.from, To: m.to, Port: m.port, message: m}
		out.Sent, u.flying, u.latest[m] = append(out.Sent, parcel), append(u.flying, parcel), parcel
	}
	u.locals[s.node] = u.cells[s.next].local
	u.steps = append(u.steps, out)
}

// parcelOf returns the sending of m that the next arrival of m belongs to.
func (u *unfolder) parcelOf(m *message) *Parcel {
	if u.Unreliable {
		return u.latest[m]
	}
	return u.flying[slices.IndexFunc(u.flying, func(p *Parcel) bool { return p.message == m })]
}

func (u *unfolder) land(parcel *Parcel) {
	u.flying = slices.DeleteFunc(u.flying, func(p *Parcel) bool { return p == parcel })
}

// deliverDiscarded lets each message that the search has discarded arrive, as soon as
// its link allows. Its receiver ignores it.
func (u *unfolder) deliverDiscarded() {
	type link struct {
		to   int
		port topology.Port
	}
	blocked := map[link]bool{}
	for _, parcel := range slices.Clone(u.flying) {
		on := link{parcel.To, parcel.Port}
		if blocked[on] || !u.discards(u.locals[parcel.To], parcel.message) {
			blocked[on] = !u.Reorder
			continue
		}
		parcel.Copies++
		u.land(parcel)
		u.steps = append(u.steps, Step{Kind: Deliver, Node: parcel.To, Parcel: parcel})
	}
}
