package election_test

import (
	"testing"
	"time"

	"github.com/parley/parley/internal/test/deploys"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

func TestDeploysInVirtualTime(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector has its stories on tcpnet")
	}
	t.Parallel()
	for name, broker := range map[string]string{"by address": "", "by index": "memory"} {
		t.Run(name, func(t *testing.T) {
			deploys.Test(t, deploys.Site{Connect: new(deploys.Network).Connect, Lease: l, Broker: broker, Secrets: true, Bubble: true})
		})
	}
}

func connectWithSecret(s deploys.Settings) (netsim.Transport, func(), error) {
	config, err := tcpnet.Secret(s.Secret)
	if err != nil {
		return nil, nil, err
	}
	t, err := tcpnet.Listen(s.Addresses, s.Self, config)
	return t, func() { t.Close() }, err
}

// Each replica is a process of its own, except under the race detector.
func TestDeploysOnTCP(t *testing.T) {
	deploys.RunIfReplica(connectWithSecret)
	if !testenv.Race { // else a process that another test is starting could hold on to a closed listener
		t.Parallel()
	}
	deploys.Test(t, deploys.Site{Connect: connectWithSecret, Lease: 500 * time.Millisecond, Secrets: true, Processes: !testenv.Race})
}
