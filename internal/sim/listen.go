package sim

import "fmt"

// A mailbox is a name on a node, which outlasts the endpoints that listen to it.
// Links lead to its relay, an endpoint that no task holds, so a message that is on
// its way is handed to whoever listens when it arrives. The node's lock guards it.
type mailbox[M any] struct {
	relay    *Endpoint[M]
	listener *Endpoint[M] // nil when nobody listens
	claimed  bool         // it has had a listener
	life     int32        // the number of the last listener's
}

func (n *node) mailScope() *Task {
	if n.mail == nil {
		n.mail = &Task{life: &n.first}
	}
	return n.mail
}

// relayOf returns the relay of a name on n. It needs the node's lock.
func relayOf[M any](n *node, s *Segment) (*Endpoint[M], error) {
	scope := n.mailScope()
	relay, err := settle[M](scope, s, scope.contents.get(*s))
	if x := relay.more(); x.mailbox == nil {
		x.mailbox = &mailbox[M]{relay: relay}
	}
	return relay, err
}

// Listen returns an endpoint for the messages to name on this node.
func Listen[M any](t *Task, name string) *Endpoint[M] {
	l, s := t.life, Segment{Name: name, Seq: Listening}
	e := new(Endpoint[M])
	l.mu.Lock()
	relay, err := relayOf[M](l.node(), &s)
	box := relay.extra.mailbox
	if err == nil && box.claimed && box.listener == nil && box.life == l.number {
		// A message may have come since the last listener closed, and a search must try that.
		l.mu.Unlock()
		l.checkpoint(AtAct)
		l.mu.Lock()
	}
	e.init(l, t, &s, t.closing)
	if err == nil && box.listener != nil && !e.closing.Closed {
		err = fmt.Errorf("%q is given to Listen while the node already listens to it", name)
	}
	if err != nil {
		e.closing = closedBefore
	}
	if !e.closing.Closed {
		// It takes over the links too, so that they stay FIFO across lives.
		e.inbox, e.links, e.rng = relay.inbox, relay.links, relay.rng
		relay.inbox, relay.links = inbox[M]{}, links[M]{}
		e.more().mailbox, box.listener, box.claimed, box.life = box, e, true, l.number
		t.contents.put(s, e)
	}
	l.mu.Unlock()
	relay.declare(err)
	return e
}

// stopListening needs sendMu and the node's lock.
func (e *Endpoint[M]) stopListening() {
	if box := e.extra.mailbox; box != nil && box.listener == e {
		box.listener, box.relay.links, box.relay.rng = nil, e.links, e.rng
	}
}

// reader returns the endpoint in whose inbox a message for e belongs, or nil if it
// is to be discarded. It needs the node's lock.
func (e *Endpoint[M]) reader() *Endpoint[M] {
	switch {
	case e.extra == nil || e.extra.mailbox == nil:
		return e
	case e.extra.mailbox.listener != nil:
		return e.extra.mailbox.listener
	case !e.extra.mailbox.claimed && !e.life.Over(): // so that the order in which nodes start loses nothing
		return e
	}
	return nil
}

// discardAtMailbox needs the node's lock, and releases it for an observer.
func (e *Endpoint[M]) discardAtMailbox(h header[M], body M) {
	l := e.life
	l.run.addUp(tally{discarded: 1}, 0)
	if l.run.observer != nil {
		l.mu.Unlock()
		observe(&e.sender, l, Discarded, int(h.from), h.id, 0, body)
		l.mu.Lock()
	}
}

// emptyMailboxes discards what waits for a first Listen, once the first life is over.
func (t *Task) emptyMailboxes() {
	t.life.mu.Lock()
	contents := t.sortedContents(nil)
	t.life.mu.Unlock()
	for _, m := range contents {
		m.value.(interface{ discardUnread() }).discardUnread()
	}
}

func (e *Endpoint[M]) discardUnread() {
	e.life.mu.Lock()
	unread := e.takeUnread(slots[M]{})
	e.life.mu.Unlock()
	e.life.run.addUp(tally{discarded: e.discard(unread)}, 0)
}

// closeMailboxes counts the messages that are still on their way to a listener.
func (r *Run) closeMailboxes() {
	for i := range r.nodes {
		n := &r.nodes[i]
		n.first.mu.Lock()
		mail := n.mail
		n.first.mu.Unlock()
		if mail != nil {
			mail.shut()
		}
	}
}
