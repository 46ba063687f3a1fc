// Package deploys plays an operator who deploys a service like the README's, on the real
// Serve and Lead. It checks from outside that there are never two leaders, and that tokens
// grow. The tests of each transport run its stories.
package deploys

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
)

// Settings are the flags of one replica.
type Settings struct {
	Story     string   // unique, and fit for the name of a cluster on NATS
	Broker    string   // from the Site
	Addresses []string // by index
	Self      int
	Secret    string
	Dir       string // empty for Diskless
	Name      string // of the election
	Lease     time.Duration
}

// A Connect makes a replica's transport, and says how to release it.
type Connect func(Settings) (t netsim.Transport, release func(), err error)

// A report is what a replica tells the operator. It has one of its parts.
type report struct {
	Starts int // on this folder, with this one
	Watch  *struct{ Leader int }
	Status *netsim.Status
	Held   *holding
}

// A holding is a time throughout which Held was true.
type holding struct {
	Token       int64
	From, Until time.Time
}

// serve runs a replica until ctx ends. Once killed is set, it sends nothing.
func serve(ctx context.Context, s Settings, connect Connect, killed *atomic.Bool, tell func(report)) error {
	t, release, err := connect(s)
	if err != nil {
		return err
	}
	defer release()
	var opts []netsim.Option
	if s.Dir != "" {
		opts = append(opts, netsim.StateDir(s.Dir))
	}
	return netsim.Serve(ctx, withSwitch(t, killed), replica{s, tell}.process, opts...)
}

type replica struct {
	Settings
	tell func(report)
}

func (r replica) process(ctx context.Context, n *netsim.Node) error {
	opts := []election.Option{election.Lease(r.Lease), election.Watch(func(t election.Term) {
		r.tell(report{Watch: &struct{ Leader int }{t.Node}})
	})}
	if r.Dir == "" {
		opts = append(opts, election.Diskless())
	} else if err := r.countStart(ctx, n); err != nil {
		return err
	}
	n.Go(ctx, "status", r.tellStatus)
	return election.Lead(ctx, n, r.Name, func(_ context.Context, t election.Term) error {
		// It works on after a lost lease, for as long as Held allows.
		began := time.Now()
		for now := began; t.Held(); now = time.Now() {
			r.tell(report{Held: &holding{t.Token, began, now}})
			if err := n.Sleep(ctx, r.Lease/20); err != nil {
				return err
			}
		}
		return nil
	}, opts...)
}

func (r replica) countStart(ctx context.Context, n *netsim.Node) error {
	starts, _ := strconv.Atoi(string(n.Load("starts"))) // 0 on an empty disk
	n.Store("starts", []byte(strconv.Itoa(starts+1)))
	r.tell(report{Starts: starts + 1})
	return n.Sync(ctx)
}

func (r replica) tellStatus(ctx context.Context, n *netsim.Node) error {
	for {
		if err := n.Sleep(ctx, r.Lease/2); err != nil {
			return err
		}
		status, err := n.Status(ctx)
		if err != nil {
			return err
		}
		r.tell(report{Status: &status})
	}
}

// A switched transport can fall silent, as a process does that is killed.
type switched struct {
	netsim.Transport
	off *atomic.Bool
}

func (t switched) Send(ctx context.Context, to int, packet []byte) error {
	if t.off.Load() {
		return nil
	}
	return t.Transport.Send(ctx, to, packet)
}

func (t switched) Flush(ctx context.Context) error {
	if buffered, ok := t.Transport.(interface{ Flush(context.Context) error }); ok {
		return buffered.Flush(ctx)
	}
	return nil
}

type indexSharer interface{ SharesIndexes() (echoes bool) }

func withSwitch(t netsim.Transport, off *atomic.Bool) netsim.Transport {
	if sharer, ok := t.(indexSharer); ok {
		return struct {
			switched
			indexSharer
		}{switched{t, off}, sharer}
	}
	return switched{t, off}
}

// settingsVariable holds the settings of a replica that is a process of its own.
const settingsVariable = "PARLEY_DEPLOYED"

// RunIfReplica comes first in a test whose [Site] has processes, since each of those runs
// that test. In such a process it serves until its input ends, and exits.
func RunIfReplica(connect Connect) {
	text := os.Getenv(settingsVariable)
	if text == "" {
		return
	}
	var s Settings
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends it too
		stop()
	}()
	var mu sync.Mutex
	out := json.NewEncoder(os.Stdout)
	err := serve(ctx, s, connect, new(atomic.Bool), func(r report) {
		mu.Lock()
		defer mu.Unlock()
		_ = out.Encode(r) // the operator has gone
	})
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
