package natsnet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A reader gives one host's part of the stream, in order, through any outage.
//
// It does the job of the client's ordered consumer, which cannot be used: while
// that one replaces its consumer it ignores its context, for ten seconds a try,
// and it does not notice that the stream has been rolled back.
type reader struct {
	*broker
	self hostID

	epoch     context.Context
	messages  jetstream.MessagesContext // nil between consumers
	consumer  string
	serial    int
	delivered uint64 // by this consumer
	absences  int    // times in a row that the stream was not found
	outage    outage // ends when a frame comes, or when a new consumer has none to give
}

const (
	pullFrames = 512
	pullBytes  = 4 << 20
)

var errSkipped = errors.New("frames went missing on their way from the broker")

// next returns the next frame. While needed reports true, it outlasts errors.
func (r *reader) next(needed func() bool) ([]byte, error) {
	for {
		data, err := r.pull()
		if err == nil {
			r.outage = outage{}
			return data, nil
		}
		r.stop()
		if errors.Is(err, jetstream.ErrConsumerDeleted) && !needed() {
			return nil, err
		}
		if err := r.endure(&r.outage, err); err != nil {
			return nil, err
		}
	}
}

func (r *reader) pull() ([]byte, error) {
	if r.messages == nil {
		r.epoch = r.currentEpoch()
		if err := r.retry(r.subscribe); err != nil {
			return nil, err
		}
	}
	msg, err := r.messages.Next(jetstream.NextContext(r.epoch))
	if err != nil {
		return nil, err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return nil, err
	}
	if r.delivered++; meta.Sequence.Consumer != r.delivered {
		return nil, errSkipped
	}
	if cursor := r.cursor.Load(); meta.Sequence.Stream <= cursor {
		return nil, rolledBack(meta.Sequence.Stream, cursor)
	}
	r.cursor.Store(meta.Sequence.Stream)
	return msg.Data(), r.ctx.Err()
}

// subscribe makes a consumer that begins after the last frame read.
func (r *reader) subscribe(ctx context.Context) error {
	if err := r.checkStream(ctx); err != nil {
		return err
	}
	if r.consumer != "" {
		_ = r.js.DeleteConsumer(ctx, r.names.stream(), r.consumer) // it may be gone, and would expire
	}
	r.serial++
	r.consumer, r.delivered = fmt.Sprint(r.self, "-", r.serial), 0
	consumer, err := r.js.CreateConsumer(ctx, r.names.stream(), jetstream.ConsumerConfig{
		Name:              r.consumer,
		FilterSubjects:    []string{r.names.subject("all.*"), r.names.to(r.self)},
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       r.cursor.Load() + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		InactiveThreshold: 30 * time.Second,
		MemoryStorage:     true,
		Replicas:          1,
	})
	if errors.Is(err, jetstream.ErrMaximumConsumersLimit) {
		return finalError{fmt.Errorf("the broker allows the run no more hosts: %w", err)}
	}
	if err != nil {
		return err
	}
	if consumer.CachedInfo().NumPending == 0 {
		r.outage = outage{}
	}
	r.messages, err = consumer.Messages(
		jetstream.PullMaxMessagesWithBytesLimit(pullFrames, max(pullBytes, 2*int(r.maxPayload.Load()))),
		jetstream.PullHeartbeat(max(r.firstTry/2, 500*time.Millisecond))) // the least that the client allows
	return err
}

// checkStream makes sure that the stream is still the one that was being read.
func (r *reader) checkStream(ctx context.Context) error {
	known := r.reached()
	stream, err := r.js.Stream(ctx, r.names.stream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if r.absences++; r.absences < 3 { // a broker that is stopping may say so too
			return err
		}
	} else if r.absences = 0; err != nil {
		return err
	}
	if err != nil || !stream.CachedInfo().Created.Equal(r.created) {
		return finalError{fmt.Errorf("the broker no longer has stream %s: it was deleted, or the broker's store was wiped", r.names.stream())}
	}
	if last := stream.CachedInfo().State.LastSeq; last < known {
		return rolledBack(last, known)
	}
	return nil
}

func (r *reader) stop() {
	if r.messages != nil {
		r.messages.Stop()
		r.messages = nil
	}
}
