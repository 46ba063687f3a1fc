package deploys

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/parley/parley/netsim"
)

// A Network carries packets in memory, so it works in a bubble of testing/synctest. Its
// zero value is ready for use.
type Network struct {
	// Pace, unless it is nil, is called in each Send. It may block, and its error loses the packet.
	Pace func(ctx context.Context, from, to int) error

	mu      sync.Mutex
	members map[*endpoint]bool
}

// latency is how long each packet takes.
const latency = time.Millisecond

type endpoint struct {
	network *Network
	Settings
	inbox chan parcel
}

type parcel struct {
	packet []byte
	due    time.Time
}

// A sharedEndpoint is an endpoint on a broker.
type sharedEndpoint struct{ *endpoint }

func (sharedEndpoint) SharesIndexes() (echoes bool) { return true }

// Connect is a [Connect].
func (n *Network) Connect(s Settings) (netsim.Transport, func(), error) {
	e := &endpoint{n, s, make(chan parcel, 1<<14)}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.members == nil {
		n.members = map[*endpoint]bool{}
	}
	n.members[e] = true
	release := func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.members, e)
	}
	if s.Broker != "" {
		return sharedEndpoint{e}, release, nil
	}
	return e, release, nil
}

func (e *endpoint) Members() (self, size int) { return e.Self, len(e.Addresses) }

func (e *endpoint) Send(ctx context.Context, to int, packet []byte) error {
	n := e.network
	if n.Pace != nil {
		if err := n.Pace(ctx, e.Self, to); err != nil {
			return err
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for other := range n.members {
		if e.reaches(to, other) {
			select {
			case other.inbox <- parcel{bytes.Clone(packet), time.Now().Add(latency)}:
			default:
			}
		}
	}
	return nil
}

func (e *endpoint) reaches(index int, other *endpoint) bool {
	if other.Story != e.Story || other.Secret != e.Secret {
		return false
	}
	if e.Broker != "" {
		return other.Self == index
	}
	return other.Addresses[other.Self] == e.Addresses[index]
}

func (e *endpoint) Recv(ctx context.Context) ([]byte, error) {
	select {
	case p := <-e.inbox:
		time.Sleep(time.Until(p.due))
		return p.packet, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
