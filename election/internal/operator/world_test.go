package operator

import (
	"container/heap"
	"flag"
	"fmt"
	"math/rand/v2"
	"time"
)

var tell = flag.Bool("story", false, "print what happens; use it with -first and -seeds 1")

// l is the usual lease.
const l = time.Second

// A world has so many machines. A machine's number is also its address.
const machines = 24

// A side is a set of machines, one bit for each.
type side uint32

func (s side) has(machine int) bool { return s>>machine&1 == 1 }
func (s side) parts(a, b int) bool  { return s.has(a) != s.has(b) }

// links says for each sender and receiver whether the link between them is down.
type links [machines][machines]bool

func (k *links) set(down func(from, to int) bool) {
	for from := range k {
		for to := range k[from] {
			k[from][to] = down(from, to)
		}
	}
}

// weather is what the network does. Cards and votes may take different ways.
type weather struct {
	cut      links
	cardsCut links
	votesCut side // no vote passes between it and the rest
	loss     float64
	slowest  time.Duration // a quarter of the packets take up to so long
	ambush   bool          // links fail just as a member makes a decision
}

// A world is the machines, the network between them, and true time.
type world struct {
	*rand.Rand
	weather
	checker

	name     string        // of the election
	broker   bool          // as on NATS, a packet goes to every process that has the index
	diskless bool          // each start is on an empty folder
	slowOne  bool          // machine 0 has the slowest clock that is allowed, and the others the fastest
	lease    time.Duration // of the processes that start from now on

	now       time.Duration
	agenda    agenda
	scheduled int
	used      int // machines
	processes [machines]*process
	folders   [machines]*folder
	calmUntil time.Duration // no ambush until then
}

func newWorld(seed int) *world {
	return &world{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), checker: newChecker(), name: fmt.Sprint(seed), lease: l}
}

func (w *world) say(format string, args ...any) {
	if *tell {
		fmt.Printf("%7.3f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) oneIn(n int) bool                   { return w.IntN(n) == 0 }
func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d) + 1)) }
func (w *world) anySide() side                      { return side(w.Uint32()) }
func (w *world) anyOf(list []int) int               { return list[w.IntN(len(list))] }

// newMachines returns the addresses of machines that have never been used.
func (w *world) newMachines(count int) (list []int) {
	for range count {
		list = append(list, w.used)
		w.used++
	}
	return list
}

func (w *world) after(d time.Duration, f func()) {
	w.scheduled++
	heap.Push(&w.agenda, event{w.now + d, w.scheduled, f})
}

// run lets time pass. After a failure, nothing more happens in it.
func (w *world) run(d time.Duration) {
	end := w.now + d
	for len(w.agenda) > 0 && w.agenda[0].at <= end && w.err == nil {
		e := heap.Pop(&w.agenda).(event)
		w.now = e.at
		e.happen()
	}
	w.now = end
}

// send carries a packet to an index of p's list. Whoever gets it calls receive.
func (w *world) send(p *process, index int, isCard bool, receive func(*process)) {
	for to := range w.used {
		blocked := w.cut[p.machine][to] || !isCard && w.votesCut.parts(p.machine, to)
		if blocked || !w.leadsTo(p, index, to) || isCard && w.cardsCut[p.machine][to] {
			continue
		}
		arrive := func() {
			if q := w.processes[to]; q != nil && (!isCard || !w.cardsCut[p.machine][to]) {
				q.step(func() { receive(q) })
			}
		}
		w.travel(arrive)
		if w.oneIn(50) {
			w.travel(arrive)
		}
	}
}

func (w *world) leadsTo(p *process, index, machine int) bool {
	if q := w.processes[machine]; w.broker {
		return q != nil && q.index == index
	}
	return index != p.index && p.list[index] == machine
}

func (w *world) travel(arrive func()) {
	switch {
	case w.Float64() < w.loss:
	case w.slowest > 0 && w.oneIn(4):
		w.after(w.upTo(w.slowest), arrive)
	default:
		w.after(w.upTo(l/100), arrive)
	}
}

func (w *world) heal() {
	w.weather = weather{}
	w.say("heal")
}

// changeWeather brings one more fault, or ends some.
func (w *world) changeWeather() {
	switch w.IntN(7) {
	case 0, 1:
		s, oneWay := w.anySide(), w.oneIn(4)
		w.cut.set(func(from, to int) bool { return s.parts(from, to) && (!oneWay || s.has(from)) })
		w.say("cut %b, one way: %v", s, oneWay)
	case 2:
		w.loss, w.slowest = 0.3*w.Float64(), w.upTo(l)
	case 3:
		if p := w.processes[w.IntN(w.used)]; p != nil {
			p.pausedUntil = w.now + w.upTo(2*l)
			w.say("pause %d", p.machine)
		}
	case 4:
		w.cut = links{}
	case 5:
		w.heal()
	}
}

type event struct {
	at     time.Duration
	order  int
	happen func()
}

// An agenda is a heap of events.
type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(event)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
