package natsnet

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// renewalPeriod is how often a transport looks for a sign that it has lost its subscription.
const renewalPeriod = 500 * time.Millisecond

// listen subscribes, and fails if the server refuses. A server that is away is no error:
// the client subscribes when it is back.
func (t *transport) listen() error {
	before := t.nc.LastError()
	err := t.subscribe()
	if err == nil && t.nc.IsConnected() && t.nc.FlushTimeout(flushTimeout) == nil {
		err = t.forbidden(before, "Subscription", t.self)
		if last := t.nc.LastError(); errors.Is(last, nats.ErrMaxSubscriptionsExceeded) && !errors.Is(before, last) {
			err = last
		}
	}
	if err != nil {
		_ = t.Close() // err says more
		return fmt.Errorf("subscribing to %s: %w", t.subject(t.self), err)
	}
	go t.keepSubscribed(before)
	return nil
}

// subscribe makes a subscription, in the place of the present one if there is any.
func (t *transport) subscribe() error {
	t.subscribing.Lock()
	defer t.subscribing.Unlock()
	if t.ctx.Err() != nil {
		return nil
	}
	sub, err := t.nc.Subscribe(t.subject(t.self), func(msg *nats.Msg) { t.inbox.push(msg.Data) })
	if err != nil {
		return err
	}
	if old := t.sub; old != nil {
		old.SetClosedHandler(nil)
		_ = old.Drain() // it fails only if it has ended already
	}
	t.sub = sub
	sub.SetClosedHandler(func(string) { t.end() })
	return sub.SetPendingLimits(-1, unreadBytes) // which also fails if it closed before it had the handler
}

// keepSubscribed subscribes again after each error that the connection reports. A server
// that reloads its configuration drops a subscription that it then forbids, and the client
// renews it only when it reconnects. Any error counts, since the connection keeps only its
// last. A renewal that is refused is itself one, and so is tried again.
func (t *transport) keepSubscribed(seen error) {
	ticker := time.NewTicker(renewalPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-ticker.C:
		}
		last := t.nc.LastError()
		if last == nil || errors.Is(seen, last) {
			continue
		}
		seen = last
		if err := t.subscribe(); err != nil {
			t.end()
		}
	}
}

// end makes Recv fail, since the subscription has ended for good.
func (t *transport) end() {
	if t.nc.IsClosed() {
		t.cancel(nats.ErrConnectionClosed)
	} else {
		t.cancel(nats.ErrBadSubscription)
	}
}

// Close ends the subscription, and with it Recv. The connection stays open.
func (t *transport) Close() error {
	t.end()
	t.subscribing.Lock()
	defer t.subscribing.Unlock()
	if !t.sub.IsValid() {
		return nil
	}
	return t.sub.Unsubscribe()
}
