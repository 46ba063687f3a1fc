package natsnet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A broker is the stream of one run, as one host reaches it. Its methods keep
// trying through an outage, and end with the context given to newBroker.
type broker struct {
	settings
	nc       *nats.Conn
	names    names
	firstTry time.Duration // the time allowed for one request

	// Set by open.
	js         jetstream.JetStream
	stream     jetstream.Stream
	created    time.Time
	replicated bool                       // until then, it is what this host asks for
	limit      atomic.Pointer[frameLimit] // a run may fail, and ask for it, before then

	ctx       context.Context
	connected atomic.Bool
	cursor    atomic.Uint64 // the place in the stream of the last frame read
	stored    atomic.Uint64 // that of a frame lately published

	mu       sync.Mutex
	epoch    context.Context // ends when the connection drops or returns
	endEpoch context.CancelFunc
	trouble  error // why the latest request that failed did so
}

func newBroker(ctx context.Context, nc *nats.Conn, n names, s settings) *broker {
	b := &broker{ctx: ctx, nc: nc, names: n, settings: s, replicated: s.replicas.value > 1}
	b.limit.Store(&frameLimit{})
	b.firstTry = min(max(min(s.lostAfter/3, s.brokerTimeout/2), 250*time.Millisecond), 5*time.Second)
	b.epoch, b.endEpoch = context.WithCancel(ctx)
	return b
}

// watch starts a new epoch at each change in the connection. Whatever was under
// way then may have been lost, and is better repeated at once than timed out.
func (b *broker) watch() error {
	changes := b.nc.StatusChanged()
	defer b.nc.RemoveStatusListener(changes)
	for {
		b.connected.Store(b.nc.IsConnected())
		select {
		case <-b.ctx.Done():
			return nil
		case <-changes:
		}
		b.mu.Lock()
		b.endEpoch()
		b.epoch, b.endEpoch = context.WithCancel(b.ctx)
		b.mu.Unlock()
	}
}

func (b *broker) currentEpoch() context.Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.epoch
}

func (b *broker) lastTrouble() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.trouble
}

var errDisconnected = errors.New("the connection is down")

// An outage is a series of failed tries at one thing.
type outage struct {
	began   time.Time // at the first failure, so that a host that was paused tries again
	tries   int
	refused error // the server's latest refusal
}

// endure waits to try again after err, or returns the reason not to.
func (b *broker) endure(o *outage, err error) error {
	if b.ctx.Err() != nil {
		return b.ctx.Err()
	}
	err = b.explain(err)
	if errors.As(err, new(refusal)) || codeOf(err) != 0 {
		o.refused = err
	} else if o.refused != nil {
		err = fmt.Errorf("%w; before that: %w", err, o.refused)
	}
	b.mu.Lock()
	b.trouble = err
	b.mu.Unlock()
	o.tries++
	if o.tries == 1 {
		o.began = time.Now()
	}
	if _, final := errors.AsType[finalError](err); final {
		return err
	}
	if time.Since(o.began) >= b.brokerTimeout {
		return finalError{fmt.Errorf("gave up on the broker after %v (see BrokerTimeout): %w", b.brokerTimeout, err)}
	}
	select {
	case <-time.After(min(time.Duration(o.tries)*10*time.Millisecond, 250*time.Millisecond)):
	case <-b.currentEpoch().Done():
	}
	return nil
}

// explain turns the error of one try into its cause. It never wraps a context's
// error, which a caller of Run would take for that of its own context.
func (b *broker) explain(err error) error {
	last := b.nc.LastError()
	if errors.Is(last, context.DeadlineExceeded) { // as a dial's time-out is
		last = errors.New(last.Error())
	}
	switch {
	case errors.As(err, new(finalError)):
		return err
	case b.nc.IsClosed() && last != nil:
		return finalError{fmt.Errorf("the broker is out of reach: %w: %w", nats.ErrConnectionClosed, last)}
	case b.nc.IsClosed():
		return finalError{fmt.Errorf("the broker is out of reach: %w", nats.ErrConnectionClosed)}
	case errors.Is(err, nats.ErrMaxPayload), errors.Is(err, nats.ErrHeadersNotSupported):
		return finalError{err}
	case !b.nc.IsConnected() && last != nil:
		return fmt.Errorf("%w: %w", errDisconnected, last)
	case !b.nc.IsConnected(), errors.Is(err, context.Canceled):
		return errDisconnected
	case !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, errSilent) && !errors.Is(err, errGone):
		return err
	case !errors.Is(err, errGone):
		err = errSilent
	}
	if last == nil {
		return err
	}
	// A forbidden request gets no answer, only an error on the connection, which may have other users.
	for _, ours := range []string{b.names.subject(""), "." + b.names.stream() + ".", "." + b.names.stream() + `"`} {
		if errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), ours) {
			return finalError{last}
		}
	}
	return fmt.Errorf("%w, and the connection last reported: %w", err, last)
}

// retry repeats a small request until it succeeds.
func (b *broker) retry(request func(context.Context) error) error { return b.retryUpload(0, request) }

// retryUpload is retry for a request that may take the given time to send.
func (b *broker) retryUpload(upload time.Duration, request func(context.Context) error) error {
	var o outage
	for allowed := b.firstTry + upload; ; {
		err := b.try(allowed, request)
		if err == nil {
			return nil
		}
		if errors.Is(err, context.DeadlineExceeded) {
			allowed = b.longer(allowed, upload)
		}
		if err := b.endure(&o, err); err != nil {
			return err
		}
	}
}

// longer returns the time to allow a request after one that ran out of it.
//
// A lone server answers in the end, so the time doubles, and repeats do not choke a
// slow link. A cluster that has lost a server never answers some requests: it drops
// them while it elects a leader, and may place a consumer on the lost server.
// Doubling would leave only four tries in the default BrokerTimeout.
func (b *broker) longer(allowed, upload time.Duration) time.Duration {
	step := allowed
	if b.replicated {
		step = allowed/10 + upload
	}
	return max(min(allowed+step, b.brokerTimeout/2), allowed)
}

func (b *broker) try(allowed time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(b.currentEpoch(), allowed)
	defer cancel()
	if !b.nc.IsConnected() {
		return errDisconnected // rather than fill the connection's buffer with repeats
	}
	return request(ctx)
}
