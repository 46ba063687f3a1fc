package natsnet_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley/parley/internal/test/deploys"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

func connectReplica(s deploys.Settings) (netsim.Transport, func(), error) {
	nc, err := nats.Connect(s.Broker, nats.Timeout(time.Minute))
	if err != nil {
		return nil, nil, err
	}
	t, err := natsnet.Transport(nc, s.Story, s.Self, len(s.Addresses))
	if err != nil {
		nc.Close()
	}
	return t, nc.Close, err
}

// Under PARLEY_LONG each replica is a process of its own.
func TestDeploys(t *testing.T) {
	deploys.RunIfReplica(connectReplica)
	t.Parallel()
	deploys.Test(t, deploys.Site{
		Connect: connectReplica, Lease: 500 * time.Millisecond, Broker: startBroker(t).url(), Processes: testenv.Long(),
	})
}
