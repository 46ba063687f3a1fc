package natsnet_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

// documentedUser returns the user in the manual's configuration for the run "job".
func documentedUser(t *testing.T) *server.User {
	t.Helper()
	manual, err := os.ReadFile("../../docs/hosts.md")
	check(t, err)
	path := filepath.Join(t.TempDir(), "nats.conf")
	check(t, os.WriteFile(path, regexp.MustCompile(`(?ms)^authorization \{.*?^\}`).Find(manual), 0o600))
	opts, err := server.ProcessConfigFile(path)
	check(t, err)
	if len(opts.Users) != 1 {
		t.Fatalf("the manual has %d users, want 1", len(opts.Users))
	}
	return opts.Users[0]
}

func guarded(t *testing.T, user *server.User) (url string) {
	return startBroker(t, func(o *server.Options) { o.Users = []*server.User{user} }).ClientURL()
}

func TestPasswordAndDocumentedPermissions(t *testing.T) {
	t.Parallel()
	user := documentedUser(t)
	url := guarded(t, user)
	_, err := dial(url)
	is(t, err, nats.ErrAuthorization)

	broker := strings.TrimPrefix(url, "nats://")
	way := startProxy(t, broker)
	nc := connect(t, way.url(), nats.UserInfo(user.Username, user.Password), nats.ReconnectWait(0))
	c := cluster{nc: nc, hosts: 2, name: "job", opts: []natsnet.Option{natsnet.LostAfter(briefSilence)}}
	_, err = c.run(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			way.point(broker) // a cut, after which each host replaces its consumer
		}
		return errors.Join(n.Sleep(ctx, briefSilence/5), greet(ctx, n)) // long enough for a purge
	})
	check(t, err)
	check(t, nc.LastError())
	if hasStream(t, nc, "job") {
		t.Error("the stream is still there")
	}
}

func TestMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for _, subject := range []string{"parley.job.>", "$JS.API.STREAM.CREATE.parley-job", "$JS.API.CONSUMER.MSG.NEXT.parley-job.*"} {
		cases[subject] = func(t *testing.T) {
			user := documentedUser(t)
			publish := user.Permissions.Publish
			publish.Allow = slices.DeleteFunc(publish.Allow, func(s string) bool { return s == subject })
			nc := connect(t, guarded(t, user), nats.UserInfo(user.Username, user.Password))
			c := cluster{nc: nc, hosts: 1, name: "job", opts: []natsnet.Option{natsnet.LostAfter(briefSilence)}}
			mentions(t, c.errors(t.Context(), pair, greet)[0], "Permissions Violation", subject[:len(subject)-1])
		}
	}
	together(t, cases)
}
