package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

type payload [4]uint64 // 32 bytes

// An end is one of two parties, on raw JetStream or on natsnet.
type end struct{ send, recv func() error }

// A talk is what party 0 or 1 does for n messages.
type talk func(party, n int, e end) error

func pingPong(party, n int, e end) (err error) {
	for hop := 0; hop < n && err == nil; hop++ {
		if hop%2 == party {
			err = e.send()
		} else {
			err = e.recv()
		}
	}
	return err
}

// flood is acknowledged now and then, so that it stays within MaxQueue.
func flood(party, n int, e end) (err error) {
	const window = 200_000
	forth, back := e.send, e.recv
	if party == 1 {
		forth, back = back, forth
	}
	for i := 1; i <= n && err == nil; i++ {
		if err = forth(); err == nil && (i%window == 0 || i == n) {
			err = back()
		}
	}
	return err
}

// timedTalk leaves set-up and tear-down out of the time.
func timedTalk(b *testing.B, t talk, party int, e end) error {
	if err := pingPong(party, 2, e); err != nil {
		return err
	}
	if party == 0 {
		b.ResetTimer()
		defer b.StopTimer()
	}
	return t(party, b.N, e)
}

// both runs two parties, each on a connection of its own to one broker.
func both(b *testing.B, f func(ctx context.Context, party int, nc *nats.Conn) error) {
	url := startBroker(b).url()
	parties, ctx := errgroup.WithContext(b.Context())
	for party := range 2 {
		nc := connect(b, url)
		parties.Go(func() error { return f(ctx, party, nc) })
	}
	testenv.Check(b, parties.Wait())
}

func onNatsnet(t talk) func(*testing.B) {
	return func(b *testing.B) {
		both(b, func(ctx context.Context, party int, nc *nats.Conn) error {
			_, err := netsim.Run(ctx, pair, func(ctx context.Context, n *netsim.Node) error {
				c := netsim.Open[payload](n, "talk")
				return timedTalk(b, t, party, end{
					send: func() error { return c.Send(0, payload{1 << 60, 2 << 60, 3 << 60, 4 << 60}) },
					recv: func() error { _, err := c.Recv(ctx); return err },
				})
			}, natsnet.Host(nc, "bench", []int{party}))
			return err
		})
	}
}

// onJetStream has a stream like a run's, an ordered consumer for each party, and no codec.
func onJetStream(t talk, async bool) func(*testing.B) {
	return func(b *testing.B) {
		both(b, func(ctx context.Context, party int, nc *nats.Conn) error {
			js, err := jetstream.New(nc)
			if err != nil {
				return err
			}
			stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "raw", Subjects: []string{"raw.*"}, Discard: jetstream.DiscardNew})
			if err != nil {
				return err
			}
			consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{FilterSubjects: []string{fmt.Sprint("raw.", party)}})
			if err != nil {
				return err
			}
			messages, err := consumer.Messages()
			if err != nil {
				return err
			}
			defer messages.Stop()
			subject, data := fmt.Sprint("raw.", 1-party), make([]byte, 32)
			send := func() error { _, err := js.Publish(ctx, subject, data); return err }
			if async {
				send = func() (err error) {
					for err = jetstream.ErrTooManyStalledMsgs; errors.Is(err, jetstream.ErrTooManyStalledMsgs); {
						_, err = js.PublishAsync(subject, data)
					}
					return err
				}
			}
			return timedTalk(b, t, party, end{send, func() error { _, err := messages.Next(jetstream.NextContext(ctx)); return err }})
		})
	}
}

// BenchmarkHop is one message of a ping-pong between two hosts.
func BenchmarkHop(b *testing.B) {
	b.Run("impl=baseline", onJetStream(pingPong, false))
	b.Run("impl=netsim", onNatsnet(pingPong))
}

// BenchmarkFlood is one 32-byte message of many from one host to another.
func BenchmarkFlood(b *testing.B) {
	b.Run("impl=baseline", onJetStream(flood, true))
	b.Run("impl=netsim", onNatsnet(flood))
}
