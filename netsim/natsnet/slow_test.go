package natsnet_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/natsnet"
)

const megabit = 1_000_000 / 8

// documentedOptions are those that the manual gives a connection.
var documentedOptions = []nats.Option{
	nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(time.Second), nats.MaxPingsOutstanding(10),
}

// overSlowLink sends messages of 900 KB from node 0 to node 1, one of which is
// behind 1 Mbit/s. It returns each host's error, and how many frames of data were published.
func overSlowLink(t *testing.T, slow, messages int, conn []nats.Option, opts ...natsnet.Option) (errs [2]error, published int) {
	b := startBroker(t)
	way := startProxy(t, b.address())
	way.down.Store(megabit)
	way.up.Store(megabit)
	data := overhear(t, connect(t, b.url()), "parley.job.to.*")
	var results [2]func() error
	for node := range results {
		url := b.url()
		if node == slow {
			url = way.url()
		}
		p := sendBytes(slices.Repeat([]int{900_000}, messages)...)
		results[node] = background(t.Context(), pair, p, natsnet.Host(connect(t, url, conn...), "job", []int{node}, opts...))
	}
	errs = [2]error{results[0](), results[1]()}
	published, _, err := data.Pending()
	testenv.Check(t, err)
	return errs, published
}

// A message takes over seven seconds, during which nothing else passes.
func TestSlowLink(t *testing.T) {
	t.Parallel()
	messages := testenv.Size(1, 5)
	arrives := func(slow int) func(*testing.T) {
		return func(t *testing.T) {
			errs, published := overSlowLink(t, slow, messages, documentedOptions)
			testenv.Check(t, errors.Join(errs[:]...))
			if published != messages {
				t.Errorf("%d messages were published %d times", messages, published)
			}
		}
	}
	together(t, map[string]func(*testing.T){
		"from the sender": arrives(0),
		"to the receiver": arrives(1),
		"with pings that give up too soon": func(t *testing.T) {
			hasty := append(slices.Clone(documentedOptions), nats.MaxPingsOutstanding(1))
			errs, _ := overSlowLink(t, 1, 1, hasty, natsnet.BrokerTimeout(briefSilence), natsnet.LostAfter(2*briefSilence))
			mentions(t, errs[1], "BrokerTimeout", "MaxPingsOutstanding")
		},
	})
}
