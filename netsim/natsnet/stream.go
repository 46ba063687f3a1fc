package natsnet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// oldestServer is the first that skips no message for a consumer with two filters.
const oldestServer = "2.10.14"

// checkVersion refuses an older server. One whose version is not in the usual
// form gets the benefit of the doubt.
func checkVersion(server string) error {
	if number := parseVersion(server); number != nil && slices.Compare(number, parseVersion(oldestServer)) < 0 {
		return finalError{fmt.Errorf("the broker is nats-server %s: want %s or later", server, oldestServer)}
	}
	return nil
}

func parseVersion(text string) []int {
	var major, minor, patch int
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return nil
	}
	return []int{major, minor, patch}
}

func jetStreamIn(nc *nats.Conn, domain string) (jetstream.JetStream, error) {
	if domain == "" {
		return jetstream.New(nc)
	}
	return jetstream.NewWithDomain(nc, domain)
}

// api returns the prefix of the subjects of requests to JetStream.
func (b *broker) api() string {
	if b.domain == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + b.domain + ".API."
}

// open finds the run's stream, or makes it.
func (b *broker) open() (err error) {
	b.js, err = jetStreamIn(b.nc, b.domain)
	if err != nil {
		return err
	}
	return b.retry(func(ctx context.Context) (err error) {
		if err := checkVersion(b.nc.ConnectedServerVersion()); err != nil {
			return err
		}
		b.stream, err = b.js.Stream(ctx, b.names.stream())
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			b.stream, err = b.js.CreateStream(ctx, jetstream.StreamConfig{
				Name:     b.names.stream(),
				Subjects: []string{b.names.subject(">")},
				Storage:  jetstream.FileStorage,
				Discard:  jetstream.DiscardNew,
				MaxBytes: b.maxBytes.value,
				Replicas: b.replicas.value,
			})
		}
		if err != nil {
			return b.unopened(err)
		}
		return b.adopt(b.stream.CachedInfo())
	})
}

// unopened explains why the stream could be neither found nor made.
func (b *broker) unopened(err error) error {
	absent := errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)
	switch {
	case absent && b.domain != "":
		return finalError{fmt.Errorf("the broker does not offer JetStream to this account in domain %q: %w", b.domain, err)}
	case absent:
		return finalError{fmt.Errorf("the broker does not offer JetStream to this account (behind a leaf node, see Domain): %w", err)}
	case codeOf(err) == codeMaxBytesRequired:
		return refused("to make stream "+b.names.stream()+" (see MaxBytes)", err)
	}
	return refused("to make stream "+b.names.stream(), err)
}

// adopt takes note of the stream, which another host may have made with other options.
func (b *broker) adopt(info *jetstream.StreamInfo) error {
	config := info.Config
	if b.replicas.given && config.Replicas != b.replicas.value {
		return finalError{fmt.Errorf("this host has Replicas(%d), but stream %s was made with %d", b.replicas.value, config.Name, config.Replicas)}
	}
	if b.maxBytes.given && config.MaxBytes != b.maxBytes.value {
		return finalError{fmt.Errorf("this host has MaxBytes(%d), but stream %s was made with %d", b.maxBytes.value, config.Name, config.MaxBytes)}
	}
	limit := frameLimit{int(b.nc.MaxPayload()), "the broker's max_payload"}
	if half := config.MaxBytes / 2; half > 0 && half < int64(limit.bytes) { // which leaves room for beats
		limit = frameLimit{int(half), "half of the stream's MaxBytes"}
	}
	b.created, b.replicated = info.Created, config.Replicas > 1
	b.limit.Store(&limit)
	return nil
}

// A frameLimit is the size of the largest frame, and what sets it.
type frameLimit struct {
	bytes int
	name  string
}

// slowLink is the least speed, in bytes a second, at which a frame is sent only once.
const slowLink = 64 << 10

// publish returns once the stream holds data, perhaps more than once. The
// client's asynchronous publish is no use here, since its retries reorder, nor is
// the server's deduplication, which forgets after two minutes.
func (b *broker) publish(subject string, data []byte) error {
	upload := time.Duration(len(data)) * time.Second / slowLink
	return b.retryUpload(min(upload, b.brokerTimeout/2), func(ctx context.Context) error {
		known := b.reached()
		ack, err := b.js.Publish(ctx, subject, data)
		if err != nil {
			return unstored(len(data), err)
		}
		if ack.Sequence <= known {
			return finalError{rolledBack(ack.Sequence-1, known)}
		}
		b.stored.Store(ack.Sequence)
		return nil
	})
}

// reached returns a place that the stream is known to have reached.
func (b *broker) reached() uint64 { return max(b.cursor.Load(), b.stored.Load()) }

func rolledBack(now, before uint64) error {
	return fmt.Errorf("the broker has lost frames: its store was rolled back from frame %d of the run to frame %d", before, now)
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
	return b.retry(func(ctx context.Context) error { return DeleteIn(ctx, b.nc, b.domain, string(b.names)) })
}
