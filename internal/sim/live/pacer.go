package live

import (
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

const (
	// Waking costs far more than delivering, so the more items wait, the longer the
	// pacer lets them gather. With no such gap a full ring costs twice the CPU.
	gapPerItem = 2 * time.Microsecond
	longestGap = 250 * time.Microsecond

	// While an item is this near, the pacer counts as active. That spares a look
	// for a deadlock at every hop, and delays the report of one by no more.
	soon = 20 * time.Millisecond
)

type entry = queue.Entry[sim.Item]

// A pacer makes the items of a live run happen on time. Its goroutine starts with the first.
type pacer struct {
	scheduler *Scheduler
	running   sync.WaitGroup

	// Senders only append to posted, and the goroutine sorts. Under one lock they
	// would queue up behind the heap.
	sorting sync.Mutex // taken before mu
	items   queue.Heap[sim.Item]
	spare   []entry  // changes places with posted
	_       [64]byte // keeps the heap off the cache line that senders write

	mu      sync.Mutex // taken after a node's lock, so it is released before delivering
	posted  []entry
	count   uint64
	waiting int           // in posted and items
	first   time.Duration // when the first of those is due, if there is one
	alarm   alarm
	wakeAt  time.Duration // when the alarm rings; 0 while the goroutine is awake
	woke    time.Duration // when it last delivered
	active  bool
	closed  bool
}

func (p *pacer) post(at time.Duration, e sim.Item, exact bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.count++
	p.posted = append(p.posted, entry{Rank: queue.Rank{At: int64(at), Order: p.scheduler.run.Place(p.count, exact)}, Value: e})
	p.waiting++
	if p.waiting == 1 || at < p.first {
		p.first = at
	}
	if p.alarm == nil {
		p.alarm = newAlarm()
		p.setActive(true)
		p.running.Go(p.run)
	} else if at < p.wakeAt && p.nextWake() < p.wakeAt {
		p.setAlarm(p.scheduler.Now(0))
	}
}

func (p *pacer) nextWake() time.Duration {
	if p.waiting == 0 {
		return fault.Forever
	}
	if !p.alarm.costly() {
		return p.first
	}
	return max(p.first, p.woke+min(time.Duration(p.waiting)*gapPerItem, longestGap))
}

func (p *pacer) setAlarm(now time.Duration) {
	p.wakeAt = p.nextWake()
	if p.wakeAt == fault.Forever {
		p.alarm.clear()
	} else {
		p.alarm.set(p.wakeAt - now)
	}
	p.setActive(p.wakeAt-now <= soon)
}

func (p *pacer) setActive(active bool) {
	if active && !p.active {
		p.scheduler.activity.begin()
	} else if !active && p.active {
		p.scheduler.rest(0)
	}
	p.active = active
}

func (p *pacer) run() {
	defer p.leave() // even if an observer calls Goexit, which has failed the run
	var due []sim.Item
	for more := true; more; {
		due, more = p.takeDue(due[:0])
		if len(due) == 0 && more {
			p.alarm.wait()
		}
		for _, e := range due {
			mu := e.Life().Lock()
			mu.Lock()
			if !e.Gone().Closed {
				e.Happen(e.Slot)
			}
			mu.Unlock()
		}
		clear(due)
	}
}

// takeDue appends the items whose time has come, or else sets the alarm.
func (p *pacer) takeDue(due []sim.Item) (_ []sim.Item, more bool) {
	p.sorting.Lock()
	defer p.sorting.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return due, false
	}
	now := p.scheduler.Now(0)
	if p.nextWake() > now {
		p.setAlarm(now)
		return due, true
	}
	p.wakeAt, p.woke = 0, now // so post leaves the alarm alone, and nobody reads first
	p.setActive(true)         // or what it has taken would be seen nowhere
	p.posted, p.spare, p.first = p.spare, p.posted, fault.Forever

	p.mu.Unlock()
	due = p.sort(now, due)
	p.mu.Lock()

	p.waiting = len(p.posted) + p.items.Len()
	if p.items.Len() > 0 {
		p.first = min(p.first, time.Duration(p.items.First().At))
	}
	return due, true
}

// sort moves the spare list into the heap, and appends the items that are due.
func (p *pacer) sort(now time.Duration, due []sim.Item) []sim.Item {
	for _, e := range p.spare {
		p.items.Push(e.Rank, e.Value)
	}
	clear(p.spare)
	p.spare = p.spare[:0]
	for p.items.Len() > 0 && p.items.First().At <= int64(now) {
		due = append(due, p.items.Pop().Value)
	}
	return due
}

func (p *pacer) leave() {
	p.sorting.Lock()
	defer p.sorting.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed, p.items, p.posted = true, queue.Heap[sim.Item]{}, nil
	p.alarm.close()
	p.alarm = nil
	p.setActive(true) // so that a look for a deadlock follows
	p.setActive(false)
}

// pending reports whether an item is waiting that could end a deadlock.
func (p *pacer) pending() bool {
	// The first is nearly always enough.
	return slices.ContainsFunc(p.some(1), matters) || slices.ContainsFunc(p.some(-1), matters)
}

// some copies so many items, or all. Looking at one takes its node's lock.
func (p *pacer) some(count int) (items []sim.Item) {
	p.sorting.Lock()
	defer p.sorting.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	enough := func(e sim.Item) bool {
		items = append(items, e)
		return len(items) == count
	}
	_ = p.items.Any(enough) || slices.ContainsFunc(p.posted, func(e entry) bool { return enough(e.Value) })
	return items
}

func matters(e sim.Item) bool {
	if a, ok := e.Scheduled.(*sim.Action); ok && a.Passive {
		return false
	}
	mu := e.Life().Lock()
	mu.Lock()
	defer mu.Unlock()
	return !e.Gone().Closed
}

// close drops the items, and those to come. The endpoints count the messages among them.
func (p *pacer) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.alarm != nil {
		p.alarm.set(0)
	}
}

func (p *pacer) stop() {
	p.close()
	p.running.Wait()
}
