package sim

import (
	"math/rand/v2"
	"reflect"
	"sort"
	"sync"
)

// A sender is what the endpoints of a Conn and of Rounds have in common: a place
// in a life, from which messages leave.
type sender struct {
	life    *Life
	rng     *rand.Rand
	tally   tally
	scope   *Task
	segment Segment
	address uint64 // names the conversation, in the same way on every node
}

// place puts the sender at a segment of a scope.
func (s *sender) place(scope *Task, at Segment) {
	within := scope.address
	if at.Seq == Listening {
		within = 0
	}
	s.scope, s.segment, s.address = scope, at, at.hash(within)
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

// Life implements [Scheduled].
func (e *Endpoint[M]) Life() *Life { return e.life }

// Address implements [Destination].
func (e *Endpoint[M]) Address() uint64 { return e.address }

// extra is what few endpoints need. The node's lock guards it.
type extra[M any] struct {
	selectors []*WaitQueue
	mailbox   *mailbox[M]
	early     []Envelope // from other hosts, and not yet decoded
	inlet     *inlet
}

func (e *Endpoint[M]) more() *extra[M] {
	if e.extra == nil {
		e.extra = new(extra[M])
	}
	return e.extra
}

func (e *Endpoint[M]) init(l *Life, scope *Task, s *Segment, c Closing) {
	e.life, e.closing = l, c
	e.place(scope, *s)
	e.sendMu = l.run.sched.SendLock(&e.own)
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
	e, err := settle[M](t, &s, t.contents.get(s))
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
func settle[M any](scope *Task, s *Segment, found scoped) (*Endpoint[M], error) {
	if e, ok := found.(*Endpoint[M]); ok {
		return e, nil
	}
	e := new(Endpoint[M])
	e.init(scope.life, scope, s, scope.closing)
	if e.closing.Closed {
		return e, nil
	}
	if found != nil {
		if err := e.replace(found); err != nil {
			return e, err
		}
	}
	scope.contents.put(*s, e)
	return e, nil
}

// replace takes over early messages from other hosts. Anything else in e's place is a clash.
func (e *Endpoint[M]) replace(found scoped) error {
	early, ok := found.(*earlyMail)
	if !ok {
		e.closing = closedBefore
		return clashWith(e.segment.Name, e.kind(), found)
	}
	e.more().early, early.kept = early.kept, nil
	return nil
}

func (e *Endpoint[M]) kind() kind { return kind{message: reflect.TypeFor[M]()} }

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
		early, e.extra.early, e.extra.inlet = e.extra.early, nil, nil
	}
	// The senders' links keep the Endpoint, so it must keep nothing.
	unread := e.takeUnread(e.slots)
	e.inbox, e.slots, e.links = inbox[M]{}, slots[M]{}, links[M]{}
	e.unlock(l.mu)

	defer e.finishClosing() // even if an observer calls Goexit
	e.tally.discarded += e.discard(unread)
	l.discardEnvelopes(early...)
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
		held := unread.held()
		// slices.SortFunc would be compiled anew for each type of message, and be a fifth of its code.
		sort.Slice(held, func(a, b int) bool { return held[a].id < held[b].id })
		for _, s := range held {
			observe(&e.sender, e.life, Discarded, int(s.from), s.id, 0, s.body)
		}
	}
	return int64(unread.used)
}
