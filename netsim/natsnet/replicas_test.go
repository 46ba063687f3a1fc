//go:build unix

package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley/parley/internal/test/testenv"
)

// A trio is a cluster of three servers, each an OS process, named 0, 1 and 2.
type trio struct {
	site
	servers         [3]*broker
	stores          [3]string
	clients, routes [3]*proxy
}

func newTrio(t *testing.T, replicas int) *trio {
	c := &trio{site: site{t: t, role: role{Run: "job", Size: 3, Replicas: replicas, LostAfter: 15 * time.Second, BrokerTimeout: time.Minute}}}
	for i := range c.servers {
		c.stores[i], c.clients[i], c.routes[i] = t.TempDir(), startProxy(t, ""), startProxy(t, "")
	}
	for i := range c.servers {
		c.start(i)
	}
	// The cluster is whole when it can place three replicas.
	js := jetStream(t, connect(t, c.clients[0].url()))
	eventually(t, func(ctx context.Context) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "ready", Replicas: 3})
		return err
	})
	return c
}

func (c *trio) start(i int) {
	c.servers[i] = spawnBroker(c.t, c.stores[i], fmt.Sprintf(`server_name: "%d"`, i),
		fmt.Sprintf(`cluster {listen: "127.0.0.1:-1", name: trio, advertise: %q, routes: [%q, %q]}`,
			c.routes[i].address(), c.routes[(i+1)%3].url(), c.routes[(i+2)%3].url()),
		fmt.Sprintf("client_advertise: %q", c.clients[i].address()))
	c.routes[i].point(c.servers[i].addresses["route"])
	c.clients[i].point(c.servers[i].address())
}

func (c *trio) kill(i int) {
	c.clients[i].point("")
	c.routes[i].point("")
	c.servers[i].kill()
}

// running starts a host on each server. Each learns of the others from its own.
func (c *trio) running() (hosts []*child) {
	for i, p := range c.clients {
		c.role.URL = p.url()
		hosts = append(hosts, c.host(i))
	}
	hosts[0].progress()
	return hosts
}

// leader returns the server that leads the run's stream, once every replica is up to date.
func (c *trio) leader() (i int) {
	nc := connect(c.t, c.clients[0].url())
	defer nc.Close()
	eventually(c.t, func(ctx context.Context) error {
		stream, err := jetStream(c.t, nc).Stream(ctx, "parley-job")
		if err != nil {
			return err
		}
		info := stream.CachedInfo().Cluster
		if len(info.Replicas) != c.role.Replicas-1 || slices.ContainsFunc(info.Replicas, func(p *jetstream.PeerInfo) bool { return !p.Current }) {
			return errors.New("the stream has a replica that is missing or behind")
		}
		i, err = strconv.Atoi(info.Leader)
		return err
	})
	return i
}

// The hosts check that every message arrives once and in order. They have the
// default LostAfter and BrokerTimeout.
func TestClusterLosesAServer(t *testing.T) {
	if testenv.Race && !testenv.Long() {
		t.Skip("it waits for a cluster's elections: run it without -race, or set PARLEY_LONG")
	}
	t.Parallel()
	cases := map[string]func(*trio, []*child){
		"the stream's leader is killed": func(c *trio, _ []*child) { c.kill(c.leader()) },
	}
	if testenv.Long() {
		cases["a follower is killed"] = func(c *trio, _ []*child) { c.kill((c.leader() + 1) % 3) }
		cases["each leader in turn is killed, and comes back"] = func(c *trio, hosts []*child) {
			for range 3 {
				i := c.leader()
				c.kill(i)
				hosts[0].progress()
				c.start(i)
			}
		}
		cases["the leader freezes, and wakes"] = func(c *trio, _ []*child) {
			frozen := c.servers[c.leader()].process
			c.signal(frozen, syscall.SIGSTOP)
			<-time.After(10 * time.Second) // long enough for the others to choose a new one
			c.signal(frozen, syscall.SIGCONT)
		}
	}
	tests := map[string]func(*testing.T){}
	for name, fault := range cases {
		tests[name] = func(t *testing.T) {
			c := newTrio(t, 3)
			hosts := c.running()
			fault(c, hosts)
			hosts[0].progress()
			c.succeed(hosts...)
		}
	}
	together(t, tests)
}

func TestOnlyReplicaRestarts(t *testing.T) {
	if !testenv.Long() {
		t.Skip("it waits for a cluster's elections: set PARLEY_LONG")
	}
	t.Parallel()
	c := newTrio(t, 1)
	hosts := c.running()
	holder := c.leader()
	c.kill(holder)
	c.start(holder)
	hosts[0].progress()
	c.succeed(hosts...)
}
