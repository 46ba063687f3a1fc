package operator

import (
	"slices"
	"time"

	"github.com/parley/parley/internal/roster"
)

// edit returns another list, and what kind of change that is. Unless it is reckless, the
// new list keeps a majority of the old.
func (w *world) edit(old []int, reckless bool) (kind string, list []int) {
	list = slices.Clone(old)
	switch choice := w.IntN(6); {
	case w.used > machines-4:
	case choice == 0 && len(old) < 6:
		return "grow", append(list, w.newMachines(1+w.IntN(2))...)
	case choice == 1 && len(old) > 2:
		most := (len(old) - 1) / 2
		if reckless {
			most = len(old) - 1
		}
		for range 1 + w.IntN(most) {
			i := w.IntN(len(list))
			list = slices.Delete(list, i, i+1)
		}
		return "shrink", list
	case choice <= 3 && (reckless || len(old) > 2):
		for more := true; more; more = reckless && w.oneIn(3) && w.used < machines-2 {
			list[w.IntN(len(list))] = w.newMachines(1)[0]
		}
		return "replace", list
	case choice == 4:
		w.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		return "reorder", list
	}
	return "restart", list
}

// settle heals the network, completes a deploy, and reports whether all goes well then.
func (w *world) settle(list []int) bool {
	w.heal()
	for machine, p := range w.processes {
		switch {
		case !slices.Contains(list, machine):
			w.stop(machine, false)
		case p == nil || !slices.Equal(p.list, list) || p.election.Lease != w.lease:
			w.start(machine, list)
		default:
			p.pausedUntil = min(p.pausedUntil, w.now)
		}
	}
	for end := w.now + 12*l; w.now < end && w.err == nil; {
		w.run(l / 4)
		if w.isSettled(list) {
			return true
		}
	}
	for _, machine := range list {
		p := w.processes[machine]
		w.say("%d has %+v: %s", machine, p.seat(), p.roster.Waiting())
	}
	return false
}

// roll restarts so many members with the list, one after another. A calm operator leaves
// each the time to get ready.
func (w *world) roll(list []int, count int, calm bool) {
	for _, i := range w.Perm(len(list))[:count] {
		w.start(list[i], list)
		if calm {
			w.run(l * 5 / 4)
		} else {
			w.changeWeather()
			w.run(w.upTo(l * 3 / 2))
		}
	}
}

// ordinaryDeploy makes one change that must complete by itself.
func (w *world) ordinaryDeploy(old []int, calm bool) (kind string, list []int) {
	kind, list = w.edit(old, false)
	if kind == "restart" && len(old) > 2 && !w.diskless {
		kind = "lose-folder"
		w.wipe(w.anyOf(old))
	}
	w.roll(list, len(list)-w.IntN(2), calm)
	if w.oneIn(4) && kind != "lose-folder" && 2*len(old) > len(list) {
		kind, list = "roll-back", old
		w.roll(list, len(list)-1, calm)
	}
	if !w.settle(list) {
		w.fail(errNoLeader, "after an ordinary deploy: %s", kind)
	}
	if w.diskless {
		kind = "diskless"
	}
	return kind, list
}

// havoc does anything, in any order, and returns its last list.
func (w *world) havoc(list []int) []int {
	lists := [][]int{list}
	for range 14 {
		w.changeWeather()
		some := lists[w.IntN(len(lists))]
		machine := w.anyOf(some)
		switch w.IntN(12) {
		case 0, 1, 2:
			_, list = w.edit(some, true)
			lists = append(lists, list)
			w.startMost(list)
		case 3:
			w.stop(machine, w.oneIn(2))
		case 4:
			w.wipe(machine)
			w.start(machine, some)
		case 5:
			w.startOnCopy(machine, some, w.folders[w.IntN(w.used)])
		case 6:
			w.lease = []time.Duration{l, l, 3 * l}[w.IntN(3)]
			w.startMost(list)
			w.run(w.lease)
			w.lease = l
		case 7:
			w.start(machine, some)
		default:
			w.start(w.anyOf(list), list)
		}
		w.run(w.upTo(2 * l))
	}
	return list
}

func (w *world) startMost(list []int) {
	for _, machine := range list {
		if !w.oneIn(5) {
			w.start(machine, list)
		}
	}
}

// startOnCopy leaves out the id and the roster, as Serve does on a copied folder.
func (w *world) startOnCopy(machine int, list []int, original *folder) {
	if original != nil {
		w.wipe(machine)
		w.folders[machine] = &folder{record: original.record}
		w.start(machine, list)
	}
}

// ambushes changes the list again and again, leaves the old processes running, and cuts
// links in the midst of decisions. It returns its last list.
func (w *world) ambushes(list []int) []int {
	lists := [][]int{list}
	w.ambush, w.lease = true, l
	for range 7 {
		list = w.nextAmbush(lists[len(lists)-1-w.IntN(min(len(lists), 3))])
		lists = append(lists, list)
		if !w.oneIn(3) {
			w.cardsCut, w.votesCut = links{}, 0
		}
		for _, machine := range list {
			if p := w.processes[machine]; p == nil || !slices.Equal(p.list, list) {
				w.start(machine, list)
			}
		}
		w.run(l/2 + w.upTo(3*l))
		if w.oneIn(2) {
			w.votesCut = w.anySide()
			w.run(w.upTo(2 * l))
		}
		if w.oneIn(3) {
			w.strike(1 << list[0])
			w.run(w.upTo(2 * l))
		}
	}
	return list
}

// nextAmbush loses a folder or edits the list. It may also drop the leader, unawares.
func (w *world) nextAmbush(list []int) []int {
	if w.oneIn(3) {
		w.wipe(w.anyOf(list))
	} else {
		for range 1 + w.IntN(3) {
			_, list = w.edit(list, false)
		}
	}
	leader := w.terms[len(w.terms)-1].leader
	i := slices.Index(list, leader.machine)
	if w.oneIn(4) && !leader.dead && i >= 0 && len(list) > 1 && w.used < machines-4 {
		return slices.Concat(list[:i], list[i+1:], w.newMachines(3))
	}
	return list
}

// lieInWait is called before p saves a state. In bad weather, that is when links fail.
func (w *world) lieInWait(p *process, next roster.State) {
	old := p.folder.state
	adopts := next.Roster.Version > old.Roster.Version
	decides := adopts || next.Promised != old.Promised || next.Accepted != old.Accepted
	if w.ambush && decides && w.now > w.calmUntil && (w.oneIn(10) || adopts && w.oneIn(3)) {
		w.calmUntil = w.now + l/4
		allies := side(1) << p.machine
		if adopts && !w.oneIn(3) {
			allies |= w.newcomers(old.Roster, next.Roster)
		} else if w.oneIn(2) {
			allies = w.anySide()
		}
		w.strike(allies)
	}
	if w.slowest > 0 && w.oneIn(12) {
		deaf, mute := w.anySide(), w.anySide()
		for other := range w.used {
			w.cut[p.machine][other], w.cut[other][p.machine] = deaf.has(other), mute.has(other)
		}
	}
}

func (w *world) newcomers(old, next roster.Roster) (s side) {
	for machine, f := range w.folders {
		if f != nil && slices.Contains(next.Seats, f.state.ID) && !slices.Contains(old.Seats, f.state.ID) {
			s |= 1 << machine
		}
	}
	return s
}

// strike keeps cards within a side, or stops them all. Votes are parted a moment later.
func (w *world) strike(cards side) {
	votes, all := cards, w.oneIn(4)
	if w.oneIn(2) {
		votes = w.anySide()
	}
	w.cut = links{}
	w.cardsCut.set(func(from, to int) bool { return all || cards.parts(from, to) })
	w.after(w.upTo(l/10), func() {
		if w.ambush {
			w.votesCut = votes
		}
	})
	w.say("strike: cards %b, votes %b", cards, votes)
}
