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

// names gives the stream and the subjects of a run. They are part of the wire format.
type names string

func (n names) stream() string          { return "parley-" + string(n) }
func (n names) subject(s string) string { return "parley." + string(n) + "." + s }
func (n names) joins() string           { return n.subject("all.join") }
func (n names) from(id hostID) string   { return n.subject("all." + id.String()) }
func (n names) to(id hostID) string     { return n.subject("to." + id.String()) }

// A broker is the stream of one run, as one host reaches it. Its methods keep
// trying through an outage, and end with the context given to connect.
type broker struct {
	nc       *nats.Conn
	names    names
	timeout  time.Duration // for an outage
	firstTry time.Duration // for one request

	// Set by open.
	js         jetstream.JetStream
	stream     jetstream.Stream
	created    time.Time
	maxPayload atomic.Int64 // a run may fail, and ask for it, before then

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
	b := &broker{ctx: ctx, nc: nc, names: n, timeout: s.brokerTimeout}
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

// A finalError is one that trying again will not cure.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

var errDisconnected = errors.New("the connection is down")

// An outage is a series of failed tries at one thing.
type outage struct {
	began time.Time // at the first failure, so that a host that was paused tries again
	tries int
}

// endure waits to try again after err, or returns the reason not to.
func (b *broker) endure(o *outage, err error) error {
	if b.ctx.Err() != nil {
		return b.ctx.Err()
	}
	err = b.explain(err)
	b.mu.Lock()
	b.trouble = err
	b.mu.Unlock()
	if o.tries++; o.tries == 1 {
		o.began = time.Now()
	}
	if _, final := errors.AsType[finalError](err); final {
		return err
	}
	if time.Since(o.began) >= b.timeout {
		return finalError{fmt.Errorf("gave up on the broker after %v (see BrokerTimeout): %w", b.timeout, err)}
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
	switch {
	case errors.As(err, new(finalError)):
		return err
	case b.nc.IsClosed() && last != nil:
		return finalError{fmt.Errorf("the broker is out of reach: %w: %w", nats.ErrConnectionClosed, last)}
	case b.nc.IsClosed():
		return finalError{fmt.Errorf("the broker is out of reach: %w", nats.ErrConnectionClosed)}
	case errors.Is(err, nats.ErrMaxPayload), errors.Is(err, nats.ErrHeadersNotSupported):
		return finalError{err}
	case !b.nc.IsConnected(), errors.Is(err, context.Canceled):
		return errDisconnected
	case !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, jetstream.ErrNoHeartbeat):
		return err
	case !errors.Is(last, nats.ErrPermissionViolation):
		return errors.New("the broker does not answer")
	}
	// A forbidden request gets no answer, only an error on the connection, which may have other users.
	for _, ours := range []string{b.names.subject(""), "." + b.names.stream() + ".", "." + b.names.stream() + `"`} {
		if strings.Contains(last.Error(), ours) {
			return finalError{last}
		}
	}
	return fmt.Errorf("the broker does not answer, and the connection last reported: %w", last)
}

// retry repeats a request until it succeeds. The time allowed doubles whenever it
// runs out, so that repeats do not choke a slow link.
func (b *broker) retry(request func(context.Context) error) error {
	var o outage
	for allowed := b.firstTry; ; {
		err := b.try(allowed, request)
		if err == nil {
			return nil
		}
		if errors.Is(err, context.DeadlineExceeded) {
			allowed = max(min(2*allowed, b.timeout/2), b.firstTry)
		}
		if err := b.endure(&o, err); err != nil {
			return err
		}
	}
}

func (b *broker) try(allowed time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(b.currentEpoch(), allowed)
	defer cancel()
	if !b.nc.IsConnected() {
		return errDisconnected // rather than fill the connection's buffer with repeats
	}
	return request(ctx)
}

// open finds the run's stream, or makes it.
func (b *broker) open() (err error) {
	if b.js, err = jetstream.New(b.nc); err != nil {
		return err
	}
	config := jetstream.StreamConfig{
		Name:     b.names.stream(),
		Subjects: []string{b.names.subject(">")},
		Storage:  jetstream.FileStorage,
		Discard:  jetstream.DiscardNew,
	}
	return b.retry(func(ctx context.Context) (err error) {
		b.stream, err = b.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			b.stream, err = b.js.CreateStream(ctx, config)
		}
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		switch {
		case err == nil:
			b.created = b.stream.CachedInfo().Created
			b.maxPayload.Store(b.nc.MaxPayload())
			return nil
		case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled),
			errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
			return finalError{fmt.Errorf("the broker does not offer JetStream to this account: %w", err)}
		case refused && refusal.Code < 500 && refusal.ErrorCode != jetstream.JSErrCodeStreamNameInUse:
			return finalError{fmt.Errorf("the broker refuses to make stream %s: %w", config.Name, err)}
		}
		return err
	})
}

// publish returns once the stream holds data, perhaps more than once. The
// client's asynchronous publish is no use here, since its retries reorder, nor is
// the server's deduplication, which forgets after two minutes.
func (b *broker) publish(subject string, data []byte) error {
	return b.retry(func(ctx context.Context) error {
		known := b.reached()
		ack, err := b.js.Publish(ctx, subject, data)
		if err != nil {
			return unstored(len(data), err)
		}
		if ack.Sequence <= known {
			return rolledBack(ack.Sequence-1, known)
		}
		b.stored.Store(ack.Sequence)
		return nil
	})
}

// The broker's codes for a want of room, which the client does not name.
const (
	codeAccountFull jetstream.ErrorCode = 10002
	codeServerFull  jetstream.ErrorCode = 10023
	codeBusy        jetstream.ErrorCode = 10167
)

// unstored tells a frame that the broker may take later from one that it never will.
func unstored(size int, err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok:
		return err
	case refusal.ErrorCode == codeAccountFull, refusal.ErrorCode == codeServerFull:
		return fmt.Errorf("the broker is full: %w", err)
	case refusal.ErrorCode == codeBusy, refusal.Code >= 500:
		return err
	}
	return finalError{fmt.Errorf("the broker refuses a frame of %d bytes: %w", size, err)}
}

// reached returns a place that the stream is known to have reached.
func (b *broker) reached() uint64 { return max(b.cursor.Load(), b.stored.Load()) }

func rolledBack(now, before uint64) error {
	return finalError{fmt.Errorf("the broker has lost frames: its store was rolled back from frame %d of the run to frame %d", before, now)}
}

// purge removes the frames on a subject up to a place in the stream.
func (b *broker) purge(subject string, through uint64) error {
	if through == 0 {
		return nil // some brokers would take that for no limit
	}
	return b.retry(func(ctx context.Context) error {
		return b.stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(through+1))
	})
}

func (b *broker) deleteStream() error {
	return b.retry(func(ctx context.Context) error { return Delete(ctx, b.nc, string(b.names)) })
}
