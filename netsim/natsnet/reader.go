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
	puller    *puller // nil between consumers
	consumer  string
	serial    int
	delivered uint64 // by this consumer
	absences  int    // times in a row that the stream was not found
	drops     int    // times in this outage that the connection dropped under a consumer
	outage    outage // ends when a frame comes, or when the consumer has none to give
}

var errSkipped = errors.New("frames went missing on their way from the broker")

// next returns the next frame. While needed reports true, it outlasts errors.
func (r *reader) next(needed func() bool) ([]byte, error) {
	for {
		data, err := r.read()
		switch {
		case err == nil:
			r.outage, r.drops = outage{}, 0
			return data, nil
		case errors.Is(err, errIdle):
			r.outage, r.drops = outage{}, 0
			continue
		case errors.Is(err, errSilent): // a long frame may be on its way, so keep the consumer
		case r.puller != nil && r.epoch.Err() != nil:
			r.drops++
			r.stop()
		default:
			r.stop()
		}
		if errors.Is(err, jetstream.ErrConsumerDeleted) && !needed() {
			return nil, err
		}
		if err := r.endure(&r.outage, err); err != nil {
			if r.drops > 1 {
				err = fmt.Errorf("%w; the connection dropped %d times while a frame was on its way: "+
					"if the link is slow, raise nats.MaxPingsOutstanding here, or write_deadline on the broker", err, r.drops)
			}
			return nil, err
		}
	}
}

func (r *reader) read() ([]byte, error) {
	if r.puller == nil {
		r.epoch = r.currentEpoch()
		if err := r.retry(r.subscribe); err != nil {
			return nil, err
		}
	}
	msg, err := r.puller.next(r.epoch)
	if err != nil {
		return nil, err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return nil, err
	}
	r.delivered++
	if meta.Sequence.Consumer != r.delivered {
		return nil, errSkipped
	}
	if cursor := r.cursor.Load(); meta.Sequence.Stream <= cursor {
		return nil, r.behind(meta.Sequence.Stream, cursor)
	}
	r.cursor.Store(meta.Sequence.Stream)
	return msg.Data, r.ctx.Err()
}

// subscribe makes a consumer that begins after the last frame read.
func (r *reader) subscribe(ctx context.Context) error {
	if err := r.checkStream(ctx); err != nil {
		return err
	}
	if r.consumer != "" {
		// It may be gone, or on a server that is and cannot answer. It would expire anyway.
		ctx, cancel := context.WithTimeout(ctx, r.firstTry/5)
		_ = r.js.DeleteConsumer(ctx, r.names.stream(), r.consumer)
		cancel()
	}
	r.serial++
	r.consumer, r.delivered = fmt.Sprint(r.self, "-", r.serial), 0
	consumer, err := r.js.CreateConsumer(ctx, r.names.stream(), jetstream.ConsumerConfig{
		Name:              r.consumer,
		FilterSubjects:    filters(r.self),
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       r.cursor.Load() + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		InactiveThreshold: 30 * time.Second,
		MemoryStorage:     true,
		Replicas:          1,
	})
	switch {
	case errors.Is(err, jetstream.ErrMaximumConsumersLimit):
		return finalError{fmt.Errorf("the broker allows the run no more hosts: %w", err)}
	case errors.Is(err, jetstream.ErrConsumerMultipleFilterSubjectsNotSupported):
		return finalError{fmt.Errorf("the server that holds the stream is older than nats-server %s: %w", oldestServer, err)}
	case err != nil:
		return refused("a consumer", err)
	}
	info := consumer.CachedInfo()
	if info.NumPending == 0 {
		r.outage, r.drops = outage{}, 0
	}
	r.puller, err = newPuller(r.nc, r.api(), info, max(r.firstTry, time.Second))
	return err
}

// checkStream makes sure that the stream is still the one that was being read.
func (r *reader) checkStream(ctx context.Context) error {
	known := r.reached()
	stream, err := r.js.Stream(ctx, r.names.stream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		r.absences++
		if r.absences < 3 { // a broker that is stopping may say so too
			return err
		}
	} else {
		r.absences = 0
		if err != nil {
			return err
		}
	}
	if err != nil || r.replaced(stream.CachedInfo()) {
		return finalError{fmt.Errorf("the broker no longer has stream %s: it was deleted, or the broker's store was wiped", r.names.stream())}
	}
	if last := stream.CachedInfo().State.LastSeq; last < known {
		return r.behind(last, known)
	}
	return nil
}

// replaced reports whether the stream is a new one with the old name. In a cluster
// the time of creation cannot tell, since a server of 2.10 or 2.11 gives another once
// it has restarted. There, a new stream shows as one that has lost frames.
func (r *reader) replaced(info *jetstream.StreamInfo) bool {
	clustered := info.Cluster != nil && info.Cluster.Name != ""
	return !clustered && !info.Created.Equal(r.created)
}

// behind is the error for a server whose copy of the stream ends before a place
// that this host knows of. One replica of several may yet catch up.
func (r *reader) behind(now, before uint64) error {
	if r.replicated {
		return rolledBack(now, before)
	}
	return finalError{rolledBack(now, before)}
}

func (r *reader) stop() {
	if r.puller != nil {
		r.puller.stop()
		r.puller = nil
	}
}
