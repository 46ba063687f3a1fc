package election_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/deploys"
	"github.com/parley/parley/netsim"
)

// A service is replicas under the real Serve, on links in memory. Most tests put it in a
// bubble of testing/synctest, where a sleep takes no real time.
type service struct {
	tb      testing.TB
	network deploys.Network
	size    int
	broker  string // see deploys.Site
	stops   map[int]func()

	perPacket time.Duration // for how long a packet takes up its link
	sent      atomic.Int64
	stalled   atomic.Pointer[chan struct{}] // if not nil, no Send returns until it is closed
	dead      sync.Map                      // of indexes, which send nothing

	mu    sync.Mutex
	terms map[string]election.Term // the latest of each name
}

func newService(tb testing.TB, size int) *service {
	s := &service{tb: tb, size: size, stops: map[int]func(){}, terms: map[string]election.Term{}}
	s.network.Pace = s.pace
	tb.Cleanup(s.stopAll)
	return s
}

func (s *service) pace(ctx context.Context, from, _ int) error {
	if _, dead := s.dead.Load(from); dead {
		return errWork
	}
	if healed := s.stalled.Load(); healed != nil {
		select {
		case <-*healed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	time.Sleep(s.perPacket)
	s.sent.Add(1)
	return nil
}

func (s *service) stall(d time.Duration) {
	healed := make(chan struct{})
	s.stalled.Store(&healed)
	time.Sleep(d)
	s.stalled.Store(nil)
	close(healed)
}

func (s *service) connect(index int) (netsim.Transport, func()) {
	settings := deploys.Settings{Self: index, Broker: s.broker}
	for i := range s.size {
		settings.Addresses = append(settings.Addresses, fmt.Sprint(i))
	}
	t, release, _ := s.network.Connect(settings) // which cannot fail
	return t, release
}

func (s *service) start(index int, p netsim.Process, opts ...netsim.Option) {
	t, release := s.connect(index)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error)
	go func() { result <- netsim.Serve(ctx, t, p, opts...) }()
	s.stops[index] = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			s.tb.Errorf("replica %d: %v", index, err)
		}
		release()
	})
}

func (s *service) startAll(p netsim.Process, opts ...netsim.Option) {
	for index := range s.size {
		s.start(index, p, opts...)
	}
}

func (s *service) stopAll() {
	var stopping sync.WaitGroup
	for _, stop := range s.stops {
		stopping.Go(stop)
	}
	stopping.Wait()
}

func (s *service) kill(indexes ...int) {
	for _, index := range indexes {
		s.dead.Store(index, true)
	}
	for _, index := range indexes {
		s.stops[index]()
	}
}

// lead stands under one name, and checks each term against the last.
func (s *service) lead(name string, opts ...election.Option) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		return election.Lead(ctx, n, name, func(ctx context.Context, term election.Term) error {
			s.mu.Lock()
			if last := s.terms[name]; term.Held() && (last.Held() || term.Token <= last.Token) {
				s.tb.Errorf("%s: the term of replica %d is beside or below that of replica %d", name, term.Node, last.Node)
			}
			s.terms[name] = term
			s.mu.Unlock()
			<-ctx.Done()
			return nil
		}, append([]election.Option{election.Lease(l)}, opts...)...)
	}
}

// leadShards stands under so many names, without a disk.
func (s *service) leadShards(count int, opts ...election.Option) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		for i := range count {
			name := fmt.Sprint("shard-", i)
			n.Go(ctx, name, s.lead(name, append(slices.Clip(opts), election.Diskless())...))
		}
		<-ctx.Done()
		return nil
	}
}

// shares counts the names that each replica leads, and all that have a leader.
func (s *service) shares() (each []int, all int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	each = make([]int, s.size)
	for _, term := range s.terms {
		if term.Held() {
			each[term.Node]++
			all++
		}
	}
	return each, all
}

// timeUntilLed returns how long it takes until so many names have a leader at once.
func (s *service) timeUntilLed(count int, step time.Duration) time.Duration {
	s.tb.Helper()
	began := time.Now()
	for {
		_, led := s.shares()
		if led == count {
			return time.Since(began)
		}
		if time.Since(began) > 3000*step {
			s.tb.Fatalf("only %d of %d names have a leader", led, count)
		}
		time.Sleep(step)
	}
}

func (s *service) latest(name string) election.Term {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terms[name]
}

// wantWithin checks a time that is given in leases.
func wantWithin(t *testing.T, what string, took time.Duration, leases float64) {
	t.Helper()
	t.Logf("%s took %.2f leases", what, inLeases(took))
	if inLeases(took) > leases {
		t.Errorf("want at most %v", leases)
	}
}
