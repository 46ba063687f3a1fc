package deploys

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

// A Site is where the stories take place.
type Site struct {
	Connect Connect
	Lease   time.Duration

	Broker    string // if not empty, packets go by index, to every process that has it
	Secrets   bool   // Connect uses Settings.Secret
	Processes bool   // each replica is a process of its own; see [RunIfReplica]
	Bubble    bool   // each story runs under testing/synctest, so its times are checked too
}

// An operator starts and stops the replicas of one story. A machine is a number, with an
// address and a folder of its own.
type operator struct {
	t         *testing.T
	site      Site
	flags     Settings // of the replicas that start from now on
	service   string   // to which those belong; services may have a leader each
	root      string
	addresses map[int]string
	machines  map[int]*running

	mu      sync.Mutex // for terms, and all that a replica has told
	changed chan struct{}
	terms   []*term
}

// running is a replica, as the operator knows it.
type running struct {
	machine  int
	service  string
	settings Settings
	end      func(gently bool)

	ready  bool
	leader int
	starts int
	status netsim.Status
	log    string
	gone   bool
	err    error
}

type term struct {
	holding
	leader *running
}

var stories atomic.Int64

func newOperator(t *testing.T, site Site) *operator {
	o := &operator{
		t: t, site: site, root: t.TempDir(),
		addresses: map[int]string{}, machines: map[int]*running{}, changed: make(chan struct{}, 1),
	}
	o.flags = Settings{
		Story: fmt.Sprint("story-", stories.Add(1)), Broker: site.Broker,
		Secret: "what only this story's replicas know: " + o.root, Name: "billing", Lease: site.Lease,
	}
	t.Cleanup(func() {
		o.stop(slices.Collect(maps.Keys(o.machines))...)
		o.judge()
	})
	return o
}

func (o *operator) dir(machine int) string {
	if o.root == "" {
		return ""
	}
	return filepath.Join(o.root, fmt.Sprint("machine-", machine))
}

// ports are taken from below those that systems give to outgoing connections, since a
// machine needs its port back after a restart.
var (
	firstPort = rand.Int64N(10_000)
	ports     atomic.Int64
)

func (o *operator) address(machine int) string {
	for o.addresses[machine] == "" {
		address := fmt.Sprint("127.0.0.1:", 20_000+(firstPort+ports.Add(1))%10_000)
		if !o.site.Bubble {
			l, err := net.Listen("tcp", address)
			if err != nil {
				continue
			}
			l.Close()
		}
		o.addresses[machine] = address
	}
	return o.addresses[machine]
}

// start starts a replica with the list on each machine, after stopping any that runs there.
func (o *operator) start(list []int, machines ...int) {
	for _, machine := range machines {
		o.stop(machine)
		r := &running{machine: machine, service: o.service, settings: o.flags}
		r.settings.Self, r.settings.Dir = slices.Index(list, machine), o.dir(machine)
		for _, member := range list {
			r.settings.Addresses = append(r.settings.Addresses, o.address(member))
		}
		if o.site.Processes {
			testenv.Check(o.t, o.launchProcess(r))
		} else {
			o.launchGoroutine(r)
		}
		o.machines[machine] = r
	}
}

func (o *operator) stop(machines ...int) { o.end(true, machines) }
func (o *operator) kill(machines ...int) { o.end(false, machines) }

func (o *operator) end(gently bool, machines []int) {
	var ending []*running
	for _, machine := range machines {
		if r := o.machines[machine]; r != nil {
			r.end(gently)
			ending = append(ending, r)
			delete(o.machines, machine)
		}
	}
	for _, r := range ending {
		o.await("a replica to exit", func() bool { return r.gone })
		if r.err != nil {
			o.t.Errorf("machine %d: %v\n%s", r.machine, r.err, r.log)
		}
	}
}

func (o *operator) update(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f()
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

func (o *operator) exited(r *running, err error) { o.update(func() { r.gone, r.err = true, err }) }

func (o *operator) hear(r *running, rep report) {
	o.update(func() {
		switch {
		case rep.Watch != nil:
			r.ready, r.leader = true, rep.Watch.Leader
		case rep.Status != nil:
			r.status = *rep.Status
		case rep.Held != nil:
			o.terms = slices.DeleteFunc(o.terms, func(t *term) bool { return t.leader == r && t.Token == rep.Held.Token })
			o.terms = append(o.terms, &term{*rep.Held, r})
		default:
			r.starts = rep.Starts
		}
	})
}

// look calls f while no replica tells anything.
func (o *operator) look(f func() bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return f()
}

func (o *operator) await(what string, done func() bool) {
	o.t.Helper()
	timeout := time.NewTimer(2 * time.Minute)
	defer timeout.Stop()
	for !o.look(done) {
		select {
		case <-o.changed:
		case <-timeout.C:
			o.t.Fatalf("waited in vain for %s\n%s", what, o.describe())
		}
	}
}

func (o *operator) describe() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var b strings.Builder
	for machine, r := range o.machines {
		fmt.Fprintf(&b, "machine %d: ready %v, leader %d, %+v, error %v\n%s", machine, r.ready, r.leader, r.status, r.err, r.log)
	}
	return b.String()
}

// linger leaves things as they are for some leases, so that a second leader could appear.
func (o *operator) linger(leases float64) { time.Sleep(time.Duration(leases * float64(o.site.Lease))) }

// settle waits until all on the list vote, have nothing to wait for, and follow one of
// them. It returns the machine that leads.
func (o *operator) settle(list []int) (leader int) {
	o.t.Helper()
	since := time.Now()
	o.await(fmt.Sprint(list, " to settle"), func() bool {
		leader = o.leaderSince(since, list)
		return leader >= 0 && !slices.ContainsFunc(list, func(machine int) bool {
			r := o.machines[machine]
			return !r.ready || r.leader != slices.Index(list, leader) || !r.status.Voting || r.status.Waiting != ""
		})
	})
	return leader
}

// leaderSince returns one of the machines that has led since the given time, or -1.
func (o *operator) leaderSince(since time.Time, machines []int) int {
	for _, t := range slices.Backward(o.terms) {
		if t.Until.After(since) && slices.Contains(machines, t.leader.machine) {
			return t.leader.machine
		}
	}
	return -1
}

func (o *operator) awaitLeader(among ...int) {
	o.t.Helper()
	since := time.Now()
	o.await(fmt.Sprint("a leader among ", among), func() bool { return o.leaderSince(since, among) >= 0 })
}

// found starts a cluster, and returns the machine that leads it.
func (o *operator) found(list []int) (leader int) {
	o.t.Helper()
	o.start(list, list...)
	return o.settle(list)
}

// roll restarts seated members one by one, and waits until each is ready.
func (o *operator) roll(list []int, machines ...int) {
	o.t.Helper()
	for _, machine := range machines {
		o.start(list, machine)
		o.await(fmt.Sprint("machine ", machine, " to be ready"), func() bool { return o.machines[machine].ready })
	}
}

// awaitWaiting waits until a replica's status, and its log, give a reason with these words.
func (o *operator) awaitWaiting(machine int, words string) {
	o.t.Helper()
	o.await(words, func() bool { return strings.Contains(o.machines[machine].status.Waiting, words) })
	o.awaitLog(machine, words)
}

// awaitLog needs processes. Without them, all replicas have one log.
func (o *operator) awaitLog(machine int, words string) {
	o.t.Helper()
	if o.site.Processes {
		o.await(words, func() bool { return strings.Contains(o.machines[machine].log, words) })
	}
}

func (o *operator) wantNotReady(machines ...int) {
	o.t.Helper()
	for _, machine := range machines {
		if o.look(func() bool { return o.machines[machine].ready }) {
			o.t.Errorf("machine %d is ready", machine)
		}
	}
}

func (o *operator) history() []term {
	o.mu.Lock()
	defer o.mu.Unlock()
	var terms []term
	for _, t := range o.terms {
		terms = append(terms, *t)
	}
	slices.SortFunc(terms, func(a, b term) int { return a.From.Compare(b.From) })
	return terms
}

// wantGap checks the longest time without a leader, which is exact only in a bubble.
func (o *operator) wantGap(leases float64) {
	o.t.Helper()
	terms := o.history()
	for i := 1; i < len(terms) && o.site.Bubble; i++ {
		if gap := float64(terms[i].From.Sub(terms[i-1].Until)) / float64(o.site.Lease); gap > leases {
			o.t.Errorf("there was no leader for %.2f leases, want at most %v", gap, leases)
		}
	}
}

// judge checks the promises.
func (o *operator) judge() {
	last := map[string]term{}
	for _, t := range o.history() {
		before, exists := last[t.leader.service]
		if exists && t.From.Before(before.Until) {
			o.t.Errorf("machines %d and %d both led, for %v", before.leader.machine, t.leader.machine, before.Until.Sub(t.From))
		}
		if exists && t.Token <= before.Token {
			o.t.Errorf("token %d follows token %d", t.Token, before.Token)
		}
		last[t.leader.service] = t
	}
}
