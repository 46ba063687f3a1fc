package natsnet_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

// documentedAccount returns the manual's configuration for the run "job".
func documentedAccount(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/hosts.md")
	testenv.Check(t, err)
	return string(regexp.MustCompile(`(?ms)^authorization \{.*?^\}`).Find(manual))
}

var documentedUser = nats.UserInfo("parley", "change me")

func TestPasswordAndDocumentedPermissions(t *testing.T) {
	t.Parallel()
	url := startBroker(t, documentedAccount(t)).url()
	_, err := dial(url)
	is(t, err, nats.ErrAuthorization)

	broker := strings.TrimPrefix(url, "nats://")
	way := startProxy(t, broker)
	nc := connect(t, way.url(), documentedUser, nats.ReconnectWait(0))
	c := cluster{nc: nc, hosts: 2, name: "job", opts: []natsnet.Option{natsnet.LostAfter(briefSilence)}}
	_, err = c.run(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			way.point(broker) // a cut, after which each host replaces its consumer
		}
		return errors.Join(n.Sleep(ctx, briefSilence/5), greet(ctx, n)) // long enough for a purge
	})
	testenv.Check(t, err)
	testenv.Check(t, nc.LastError())
	if hasStream(t, nc, "job") {
		t.Error("the stream is still there")
	}
}

func TestMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for _, subject := range []string{"parley.job.>", "$JS.API.STREAM.CREATE.parley-job", "$JS.API.CONSUMER.MSG.NEXT.parley-job.*"} {
		cases[subject] = func(t *testing.T) {
			nc := connect(t, startBroker(t, strings.Replace(documentedAccount(t), `"`+subject+`"`, "", 1)).url(), documentedUser)
			c := cluster{nc: nc, hosts: 1, name: "job", opts: []natsnet.Option{natsnet.LostAfter(briefSilence)}}
			mentions(t, c.errors(t.Context(), pair, greet)[0], "Permissions Violation", subject[:len(subject)-1])
		}
	}
	together(t, cases)
}
