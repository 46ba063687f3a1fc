package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

func TestServersLimitOnPulls(t *testing.T) {
	t.Parallel()
	for _, batch := range []int{256, 1} {
		c := cluster{nc: fresh(t, jetStreamWith(fmt.Sprintf("limits {max_request_batch: %d}", batch))), hosts: 2}
		testenv.Check(t, errors.Join(c.errors(t.Context(), pair, greet)...))
	}
}

// BrokerTimeout is an hour unless a case sets it, so these refusals end the run at once.
func TestRefusalsComeInTheServersWords(t *testing.T) {
	t.Parallel()
	brief := natsnet.BrokerTimeout(2 * time.Second)
	cases := map[string]func(*testing.T){}
	for words, c := range map[string]struct {
		config string
		opts   []natsnet.Option
	}{
		"requires a stream config to have max bytes set": {config: accountWith("max_bytes_required: true")},
		"see MaxBytes":                        {config: accountWith("max_bytes_required: true")},
		"exceeds account limit max stream":    {accountWith("disk_max_stream_bytes: 100KB"), []natsnet.Option{natsnet.MaxBytes(1 << 20)}},
		"not supported in non-clustered mode": {"", []natsnet.Option{natsnet.Replicas(3)}},
		"insufficient storage resources":      {accountWith("max_file: 100KB"), []natsnet.Option{natsnet.MaxBytes(1 << 20), brief}},
		"maximum subscriptions exceeded":      {"max_subscriptions: 1", []natsnet.Option{brief}},
		`Violation for Subscription to "_INBOX`: {
			`authorization {users: [{user: a, password: a, permissions: {subscribe: x}}]}, no_auth_user: a`, []natsnet.Option{brief},
		},
	} {
		cases[words] = func(t *testing.T) {
			opts := append([]natsnet.Option{natsnet.BrokerTimeout(time.Hour), natsnet.JoinTimeout(patient)}, c.opts...)
			err := cluster{nc: fresh(t, c.config), hosts: 1, opts: opts}.errors(t.Context(), pair, greet)[0]
			mentions(t, err, words)
			if err != nil && strings.Contains(err.Error(), "JoinTimeout") {
				t.Errorf("the host waited for JoinTimeout: %v", err)
			}
		}
	}
	together(t, cases)
}

// An operator lowers the limit of a consumer that is in use.
func TestRefusedPull(t *testing.T) {
	t.Parallel()
	nc := fresh(t, jetStreamWith("limits {max_request_batch: 2}"))
	js, pulls := jetStream(t, nc), overhear(t, nc, "$JS.API.CONSUMER.MSG.NEXT.parley-job.*")
	result := background(t.Context(), pair, listen, natsnet.Host(nc, "job", []int{0, 1}, natsnet.LostAfter(briefSilence)))
	subject := next(t, pulls).Subject
	consumer, err := js.Consumer(t.Context(), "parley-job", subject[strings.LastIndex(subject, ".")+1:])
	testenv.Check(t, err)
	config := consumer.CachedInfo().Config
	config.MaxRequestBatch = 1
	_, err = js.UpdateConsumer(t.Context(), "parley-job", config)
	testenv.Check(t, err)
	mentions(t, result(), "refuses to give frames", "Exceeded MaxRequestBatch of 1")
}

func TestDomainBehindALeafNode(t *testing.T) {
	t.Parallel()
	hub := startBroker(t, jetStreamWith("domain: hub"), `leafnodes {listen: "127.0.0.1:-1"}`)
	way := startProxy(t, hub.addresses["leafnode"])
	nc := fresh(t, noJetStream, fmt.Sprintf("leafnodes {remotes: [{url: %q}]}", way.url()))
	js, err := jetstream.NewWithDomain(nc, "hub")
	testenv.Check(t, err)
	eventually(t, func(ctx context.Context) error { _, err := js.AccountInfo(ctx); return err })

	c := cluster{nc: nc, hosts: 2, name: "job"}
	mentions(t, c.errors(t.Context(), pair, greet)[0], "does not offer JetStream", "see Domain")
	c.opts = []natsnet.Option{natsnet.Domain("hob")}
	mentions(t, c.errors(t.Context(), pair, greet)[0], `in domain "hob"`)

	c.opts = []natsnet.Option{natsnet.Domain("hub")}
	direct := connect(t, hub.url())
	mentions(t, c.errors(t.Context(), pair, func(context.Context, *netsim.Node) error { return nats.ErrBadSubject })[0], "invalid subject")
	testenv.Check(t, natsnet.DeleteIn(t.Context(), nc, "hub", "job"))
	if hasStream(t, direct, "job") {
		t.Error("DeleteIn left the stream")
	}

	// One host is on the hub itself, where it needs no Domain.
	p := sendBytes(1, 900_000, 900_000, 1)
	onHub := background(t.Context(), pair, p, natsnet.Host(direct, "job", []int{0}))
	testenv.Check(t, errors.Join(background(t.Context(), pair, p, natsnet.Host(nc, "job", []int{1}, c.opts...))(), onHub()))
	testenv.Check(t, errors.Join(c.errors(t.Context(), pair, greet)...))
	if hasStream(t, direct, "job") {
		t.Error("the stream is still there")
	}
}
