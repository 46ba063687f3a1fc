// Package deferral decides which transfer starts when. It is a state machine
// with no clock, goroutine or lock: package transfer drives it in real time, and
// package replay in simulated time.
//
// A driver reports what happened (Ready, Request, Update, Forget, Delivered,
// Failed), calls Advance and starts the flights that it returns, and calls
// Advance again no later than Wake. Times count from an origin of the driver's
// choice; they are not negative and never go back.
package deferral

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Item has the fields of transfer.Item. The core only carries NeedBy; it reads
// the time in the item's Forecast, which is on the driver's clock.
type Item[K comparable] struct {
	Key      K
	From, To string
	Size     int64
	Rank     int64
	NeedBy   time.Time
}

// A Forecast is what the driver expects of an item.
type Forecast struct {
	NeedBy, Wire       time.Duration
	HasNeedBy, HasWire bool // without a Wire, the core uses what it has learned
}

// View has the fields of transfer.View.
type View struct {
	Age, MeanGap, Wire, Backlog, Until time.Duration
	HasNeedBy                          bool
}

// A Slot names one copy for one receiver.
type Slot[K comparable] struct {
	Key K
	To  string
}

// Slot returns the name of the item.
func (it Item[K]) Slot() Slot[K] { return Slot[K]{it.Key, it.To} }

type state uint8

const (
	unready   state = iota // requested, and Ready has not come
	fresh                  // new or changed, so the policy is yet to be asked
	held                   // by the policy; in Core.timers unless for ever
	resting                // between two attempts; in Core.timers
	aside                  // only a request will move it: too large, or given up
	queued                 // in its link's queue, for a stream or for budget
	flying                 // being sent
	delivered              // kept until Forget
)

// A record starts with what a review reads, to touch few cache lines.
type record[K comparable] struct {
	need      entry[record[K]] // in receiver.unsent
	forecast  Forecast
	link      *link[K]
	ticket    int64 // order of request; 0 while nobody asks
	since     time.Duration
	attempts  int32
	state     state
	undecided bool // in Core.undecided, and not decided since
	flight    *Flight[K]

	place handle[record[K]] // in Core.timers or link.queue
	claim *entry[record[K]] // in receiver.claims; most records never have one

	item             Item[K]
	serial           int64 // order of arrival
	readyAt, askedAt time.Duration
	charged          int64 // bytes held against the receiver's budget
}

func (r *record[K]) asked() bool { return r.ticket != 0 }

// become changes r's state, and keeps count of the held items.
func (r *record[K]) become(s state) {
	if r.state == held {
		r.link.holding--
		r.link.to.holding--
	}
	r.state = s
	if s == held {
		r.link.holding++
		r.link.to.holding++
	}
}

// Core is the state machine. It is not safe for concurrent use.
type Core[K comparable] struct {
	policy func(View) time.Duration
	budget int64
	greedy bool // see KeepPlaces
	pause  time.Duration

	records   map[Slot[K]]*record[K]
	links     map[[2]string]*link[K]
	senders   map[string]*port[K]
	receivers map[string]*receiver[K]
	sending   *side[K]

	undecided []*record[K] // for the next Advance to look at

	now            time.Duration // of the last Advance
	turn, headTurn time.Duration // the last that were given out; see turnsPerPause

	timers   heap[record[K]]   // by the time at which to look again
	reviews  heap[receiver[K]] // likewise
	runnable heap[link[K]]     // links that may be able to start a send

	preempt   bool
	displaced []*Flight[K] // for Cancelled
	freed     []*port[K]   // where a waiting flight may be able to start

	serial  int64
	flights int
	unsent  int
	unused  int64
	closed  bool
}

// New returns an empty core. A budget of 0 is no limit, and 0 streams are one.
// Pause, which is above 0, is the time between the batches in which the policy
// is asked again about a long queue. With Never, batches follow changes and no
// timer, so that the work is in proportion to the number of calls.
func New[K comparable](policy func(View) time.Duration, budget int64, streams int, pause time.Duration) *Core[K] {
	sending := &side[K]{streams: max(streams, 1)}
	sending.other = &side[K]{streams: sending.streams, other: sending}
	return &Core[K]{
		sending:   sending,
		policy:    policy,
		budget:    budget,
		pause:     pause,
		records:   map[Slot[K]]*record[K]{},
		links:     map[[2]string]*link[K]{},
		senders:   map[string]*port[K]{},
		receivers: map[string]*receiver[K]{},
	}
}

// LimitOnlySenders gives receivers as many streams as they can use. It comes before
// any other call.
func (c *Core[K]) LimitOnlySenders() { c.sending.other.streams = math.MaxInt }

// KeepPlaces says whether a prefetch must leave room in the budget for the due items
// ahead of it, as it must at first. A change counts from the receiver's next event.
func (c *Core[K]) KeepPlaces(keep bool) { c.greedy = !keep }

func (c *Core[K]) nextSerial() int64 {
	c.serial++
	return c.serial
}

func (c *Core[K]) record(s Slot[K]) *record[K] {
	r := c.records[s]
	if r == nil {
		r = &record[K]{}
		c.records[s] = r
	}
	return r
}

// Has reports whether the item has been made ready, and not forgotten since.
func (c *Core[K]) Has(s Slot[K]) bool {
	r := c.records[s]
	return r != nil && r.state != unready
}

// Ready adds an item that the core does not have.
func (c *Core[K]) Ready(now time.Duration, it Item[K], f Forecast) {
	r := c.record(it.Slot())
	r.item, r.forecast, r.link = it, f, c.link(it.From, it.To)
	r.serial, r.readyAt, r.since = c.nextSerial(), now, now
	c.unsent++
	c.enlist(r)
}

// Request records that the receiver wants the item, which need not be ready,
// and reports whether it is there already.
func (c *Core[K]) Request(now time.Duration, s Slot[K]) (there bool) {
	r := c.record(s)
	if !r.asked() {
		r.ticket, r.askedAt = c.nextSerial(), now
		switch r.state {
		case unready:
		case flying:
			c.classify(r.flight)
			c.refund(r)
		case delivered:
			c.refund(r)
			c.noteGap(r)
		default:
			c.delist(r)
			c.enlist(r)
		}
	}
	return r.state == delivered
}

// Update describes anew an item that the core has, for the same receiver, and
// defers it again from now. A move to another receiver is Forget and Ready.
func (c *Core[K]) Update(now time.Duration, it Item[K], f Forecast) {
	r := c.records[it.Slot()]
	c.revise(r, func() {
		if it.From != r.item.From {
			r.link, r.readyAt = c.link(it.From, it.To), now
		}
		r.item, r.forecast, r.since = it, f, now
	})
}

// Expect is Update for the time of the request alone. The item keeps its age.
func (c *Core[K]) Expect(_ time.Duration, s Slot[K], needBy time.Duration) {
	r := c.records[s]
	if r.state != held && r.state != queued {
		c.revise(r, func() { r.forecast.NeedBy, r.forecast.HasNeedBy = needBy, true })
		return
	}
	// Forecasts change often, and seldom change the decision. So r stays in its
	// link's queue, or keeps its timer, until the policy says otherwise.
	r.forecast.NeedBy, r.forecast.HasNeedBy = needBy, true
	c.unweigh(r)
	c.weigh(r)
	c.reconsider(r)
}

func (c *Core[K]) revise(r *record[K], change func()) {
	if r.state == flying || r.state == delivered {
		change()
		if r.state == flying {
			c.redirect(r)
		}
		return
	}
	before, rests, until := r.link, r.state == resting, time.Duration(r.place.order.major)
	c.delist(r)
	change()
	if rests && r.link == before {
		c.shelve(r, resting, until) // frequent updates must not defeat a back-off
	} else {
		c.enlist(r)
	}
}

// Forget drops the record, if there is one. If the item is being sent it returns
// that flight, which keeps its streams until the driver reports its end.
func (c *Core[K]) Forget(s Slot[K]) (abandoned *Flight[K]) {
	r := c.records[s]
	delete(c.records, s)
	if r == nil || r.state == unready {
		return nil
	}
	c.unused = Add(c.unused, r.charged)
	c.refund(r)
	if r.state != delivered {
		c.unsent--
	}
	switch r.state {
	case delivered:
	case flying:
		if !r.flight.started {
			c.land(r.flight) // the driver has not heard of it
			break
		}
		r.flight.record = nil
		c.classify(r.flight)
		c.offer(r.flight.link)
	default:
		c.delist(r)
	}
	return r.flight
}

// Close stops all prefetching: from now on only requested items are sent.
func (c *Core[K]) Close() {
	c.closed = true
	for _, r := range c.records {
		if !r.asked() && (r.state == fresh || r.state == held || r.state == resting || r.state == queued) {
			c.unplace(r)
			r.become(aside)
		}
	}
}

// Drained reports, after Close and Advance, that no send is running or to come.
func (c *Core[K]) Drained() bool { return c.flights == 0 && c.timers.first() == nil }

// Unsent returns the items that are neither delivered nor forgotten, in order
// of arrival.
func (c *Core[K]) Unsent() []Item[K] {
	var left []*record[K]
	for _, r := range c.records {
		if r.state != unready && r.state != delivered {
			left = append(left, r)
		}
	}
	slices.SortFunc(left, func(a, b *record[K]) int { return cmp.Compare(a.serial, b.serial) })
	items := slices.Grow([]Item[K](nil), len(left))
	for _, r := range left {
		items = append(items, r.item)
	}
	return items
}

// Counts is a summary of the core's state. See transfer.Stats.
type Counts struct {
	Records, Unsent, Flights int
	Held                     map[string]int64
	PeakHeld, Unused         int64
}

// Counts takes time in proportion to the number of receivers.
func (c *Core[K]) Counts() Counts {
	n := Counts{Records: len(c.records), Unsent: c.unsent, Flights: c.flights, Unused: c.unused, Held: map[string]int64{}}
	for name, rx := range c.receivers {
		if rx.held != 0 {
			n.Held[name] = rx.held
		}
		n.PeakHeld = max(n.PeakHeld, rx.peak)
	}
	return n
}
