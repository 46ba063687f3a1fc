package sim

import (
	"cmp"
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"

	"github.com/parley/parley/topology"
)

// A Delivery is netsim.Message.
type Delivery[M any] struct {
	From int
	Port topology.Port
	Body M
}

// A sender is what the endpoints of a Conn and of Rounds have in common: a place
// in a life, from which messages leave.
type sender struct {
	life    *Life
	rng     *rand.Rand
	tally   tally
	scope   *Task
	segment Segment
}

// Life implements [Event].
func (s *sender) Life() *Life { return s.life }

// Address implements [Destination].
func (s *sender) Address() uint64 {
	if s.segment.Seq == Listening {
		return s.segment.hash(0)
	}
	return s.segment.hash(s.scope.address)
}

// An Endpoint is one node's end of a conversation. The first message for it makes
// it, if the node has not opened it yet.
//
// What a message needs lies within the Endpoint, and not behind pointers: with a
// thousand nodes, misses in the cache are most of its cost.
type Endpoint[M any] struct {
	// Guarded by the node's lock.
	readers  WaitQueue
	closing  Closing   // written under sendMu too
	extra    *extra[M] // nil for an endpoint that is only opened, on one host
	received int64
	handover handover[M]
	inbox    inbox[M]
	slots    slots[M]

	// Guarded by sendMu, which is held for the whole of a Send so that Close waits for it.
	sendMu *sync.Mutex
	own    sync.Mutex
	links  links[M]
	sender
}

// A handover is a live reader that blocks on the channel of the link that it last heard
// from. One send on that channel then both delivers the next message and wakes the reader,
// where the inbox and a wakeup would take two, at half as much again for a hop. Any other
// wakeup sends a zero value. Until the reader is back, nothing more may enter the channel.
type handover[M any] struct {
	channel    chan M // nil unless a reader is out
	from, port int32
	id         uint64
	handed     bool // what it gets is a message, already counted as received
}

func (o *handover[M]) ring() { o.channel <- *new(M) }

// extra is what few endpoints need. The node's lock guards it.
type extra[M any] struct {
	selectors []*WaitQueue
	mailbox   *mailbox[M]
	early     []Envelope // from other hosts, and not yet decoded

	// Guarded by sendMu.
	kind    string
	streams map[topology.Port]*stream
}

func (e *Endpoint[M]) more() *extra[M] {
	if e.extra == nil {
		e.extra = new(extra[M])
	}
	return e.extra
}

func (e *Endpoint[M]) init(l *Life, scope *Task, s *Segment, c Closing) {
	e.life, e.scope, e.segment, e.closing, e.sendMu = l, scope, *s, c, &e.own
	if r := l.run; r.traits.Lock != nil && !r.callsOut {
		e.sendMu = r.traits.Lock
	}
}

// lock takes a node's lock under sendMu, which may be the same one.
func (e *Endpoint[M]) lock(mu *sync.Mutex) {
	if mu != e.sendMu {
		mu.Lock()
	}
}

func (e *Endpoint[M]) unlock(mu *sync.Mutex) {
	if mu != e.sendMu {
		mu.Unlock()
	}
}

// Open returns the task's endpoint of its next conversation under name.
func Open[M any](t *Task, name string) *Endpoint[M] {
	l := t.life
	l.mu.Lock()
	s := Segment{Name: name, Seq: t.nextOpen(name)}
	e, err := settle[M](t, &s, t.members.get(s))
	l.mu.Unlock()
	e.declare(err)
	return e
}

// declare checks the type of an endpoint that a task has just asked for, and
// fails the run if that, or the asking, went wrong.
func (e *Endpoint[M]) declare(err error) {
	r := e.life.run
	if err == nil {
		err = r.declare(e.segment.Name, e.Address(), e.kind())
	}
	if err == nil && r.Remote != nil {
		err = e.joinRemote()
	}
	if err != nil {
		r.Fail(e.life.Index(), err)
	}
}

// settle returns the Endpoint that is s in scope, given what is there now. If
// there can be none, it returns a closed one. It needs the node's lock.
func settle[M any](scope *Task, s *Segment, found member) (*Endpoint[M], error) {
	if e, ok := found.(*Endpoint[M]); ok {
		return e, nil
	}
	e := new(Endpoint[M])
	if e.init(scope.life, scope, s, scope.closing); e.closing.Closed {
		return e, nil
	}
	if found != nil {
		if err := e.replace(found); err != nil {
			return e, err
		}
	}
	scope.members.put(*s, e)
	return e, nil
}

// replace takes over early messages from other hosts. Anything else in e's place is a clash.
func (e *Endpoint[M]) replace(found member) error {
	early, ok := found.(*earlyMail)
	if !ok {
		e.closing = closedBefore
		return clashWith(e.segment.Name, e.kind(), found)
	}
	e.more().early, early.kept = early.kept, nil
	return nil
}

func (e *Endpoint[M]) kind() kind { return kind{message: reflect.TypeFor[M]()} }

// deliver appends a message to the inbox and wakes a reader. It reports false if
// nobody will read it. It needs the node's lock.
func (e *Endpoint[M]) deliver(h header[M], body M) bool {
	if e.closing.Closed {
		return false
	}
	if e.extra != nil {
		if e = e.reader(); e == nil {
			return false
		}
		e.wakeSelectors()
	}
	if o, w := &e.handover, e.readers.first; o.channel != nil {
		if w != nil && w.OnLink && e.inbox.empty() && e.life.ctx.Err() == nil {
			o.from, o.port, o.id, o.handed = h.from, h.port, h.id, true
			e.received++
			w.unpark()
			e.life.run.sched.Wake(w)
			o.channel <- body
			return true
		}
		if h.channel == o.channel {
			h.channel = nil
		}
	}
	e.life.arrivals++
	e.inbox.push(h, e.life.arrivals, body)
	e.readers.wakeOne()
	return true
}

// Happen implements [Event]: it delivers a slot.
func (e *Endpoint[M]) Happen(slot int32) {
	if h, body := e.slots.take(slot); !e.deliver(h, body) {
		e.discardAtMailbox(h, body)
	}
}

// Gone implements [Event].
func (e *Endpoint[M]) Gone() Closing { return e.closing }

// WakeReaders implements [Destination].
func (e *Endpoint[M]) WakeReaders() {
	if e = e.reader(); e != nil {
		e.readers.WakeAll()
	}
}

// Recv waits for the next message.
func (e *Endpoint[M]) Recv(ctx context.Context) (Delivery[M], error) {
	CheckContext(ctx)
	l := e.life
	var h header[M]
	var body M
	for l.mu.Lock(); ; {
		err := l.Interrupted(ctx)
		if err == nil && e.closing.Closed {
			err = ErrClosed
		}
		if err != nil {
			e.passOn()
			l.mu.Unlock()
			return Delivery[M]{}, err
		}
		if !e.inbox.empty() {
			h, body = e.inbox.pop()
			e.received++
			break
		}
		o, w := &e.handover, l.beginWait(ctx, &e.readers)
		// A listener's channels may pass to the next listener while its reader is out.
		channel, handed := e.inbox.last.channel, false
		w.OnLink = channel != nil && o.channel == nil && e.extra == nil && (!w.watching || w.External == nil)
		if l.run.sched.Park(w); w.OnLink {
			o.channel, w.link = channel, o
			l.mu.Unlock()
			body = <-channel
			l.mu.Lock()
			h.from, h.port, h.id, handed = o.from, o.port, o.id, o.handed
			o.channel, o.handed, w.OnLink, w.link = nil, false, false, nil
		}
		if report := l.endWait(w); handed {
			break
		} else if report {
			l.Report(e.segment.Name, "")
		}
	}
	e.passOn()
	l.mu.Unlock()
	if l.run.observer != nil {
		observe(&e.sender, l, Received, int(h.from), h.id, 0, body)
	}
	return Delivery[M]{int(h.from), topology.Port(h.port), body}, nil
}

// passOn wakes another reader if messages are left, since the one that leaves may
// have had the wakeup that was meant for it. Those still on their way count too:
// that is needless, but stored schedules and seeds depend on it.
func (e *Endpoint[M]) passOn() {
	if e.readers.first != nil && (!e.inbox.empty() || e.slots.used > 0) {
		e.readers.first.Wake()
	}
}

// Close closes the endpoint, and discards the messages that wait at it.
func (e *Endpoint[M]) Close() { e.shut() }

func (e *Endpoint[M]) shut() {
	l := e.life
	e.sendMu.Lock()
	defer e.sendMu.Unlock()
	if e.closing.Closed {
		return
	}
	e.lock(l.mu)
	e.closing = l.run.closedNow()
	e.readers.WakeAll()
	var early []Envelope
	if e.extra != nil {
		e.wakeSelectors()
		e.stopListening()
		early, e.extra.early, e.extra.streams = e.extra.early, nil, nil
	}
	// The senders' links keep the Endpoint, so it must keep nothing.
	unread := e.takeUnread(e.slots)
	e.inbox, e.slots, e.links = inbox[M]{}, slots[M]{}, links[M]{}
	e.unlock(l.mu)

	defer e.finishClosing() // even if an observer calls Goexit
	e.tally.discarded += e.discard(unread)
	l.discardEnvelopes(early)
}

func (e *Endpoint[M]) finishClosing() {
	l := e.life
	e.lock(l.mu)
	defer e.unlock(l.mu)
	l.run.addUp(e.tally, e.received)
	e.scope.countSent(e.segment.Name, e.tally.sent)
	e.scope.forget(e.segment, e, e.closing)
}

// takeUnread moves the inbox into unread, or only counts it there if nobody observes.
// It needs the node's lock, since the links' channels may serve a later listener.
func (e *Endpoint[M]) takeUnread(unread slots[M]) slots[M] {
	for !e.inbox.empty() {
		if h, body := e.inbox.pop(); e.life.run.observer != nil {
			unread.put(h, body)
		} else {
			unread.used++
		}
	}
	return unread
}

// discard reports messages that will never be read, in the order of their sending, and counts them.
func (e *Endpoint[M]) discard(unread slots[M]) int64 {
	if e.life.run.observer != nil {
		slices.SortFunc(unread.all, func(a, b slot[M]) int { return cmp.Compare(a.id, b.id) })
		for _, s := range unread.all {
			if s.next == taken {
				observe(&e.sender, e.life, Discarded, int(s.from), s.id, 0, s.body)
			}
		}
	}
	return int64(unread.used)
}
