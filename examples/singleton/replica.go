package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

// A replica is one process of the service. This is the file to copy.
type replica struct {
	peers         []string
	self          int
	tls           *tls.Config
	state         string
	lease         time.Duration
	ready, ledger string
	log           *slog.Logger

	leader atomic.Pointer[election.Term] // nil until this replica votes
}

// serve runs until ctx ends, and hands over before it returns.
func (r *replica) serve(ctx context.Context) error {
	transport, err := tcpnet.Listen(r.peers, r.self, r.tls)
	if err != nil {
		return err
	}
	defer transport.Close()
	if r.ready != "" {
		listener, err := net.Listen("tcp", r.ready)
		if err != nil {
			return fmt.Errorf("-ready: %w", err)
		}
		mux := http.NewServeMux()
		mux.HandleFunc("GET /ready", r.probe)
		defer serveHTTP(listener, mux)()
	}
	return netsim.Serve(ctx, transport, func(ctx context.Context, n *netsim.Node) error {
		return r.process(ctx, n, r.write)
	}, netsim.StateDir(r.state), netsim.Observe(r.observe))
}

// observe logs lost packets, which is how a dead peer or a refused certificate shows.
func (r *replica) observe(e netsim.Event) {
	if e.Kind == netsim.EventFault {
		r.log.Warn("lost a packet", "peer", e.Peer, "error", e.Body)
	}
}

// process is all that the replicas do together, so a test can run it under Chaos.
func (r *replica) process(ctx context.Context, n *netsim.Node, write func(ctx context.Context, token int64) error) error {
	return election.Lead(ctx, n, "singleton", func(ctx context.Context, term election.Term) error {
		r.log.Info("leading", "token", term.Token)
		defer r.log.Info("no longer leading", "token", term.Token)
		for {
			// To return this error would end the replica, whenever the ledger is down.
			if err := write(ctx, term.Token); err != nil && ctx.Err() == nil {
				r.log.Warn("the write failed", "error", err)
			}
			if err := n.Sleep(ctx, time.Second); err != nil {
				return err
			}
		}
	}, election.Lease(r.lease), election.Watch(func(term election.Term) {
		r.log.Info("leader changed", "leader", term.Node)
		r.leader.Store(&term)
	}))
}

// write stands for the job's real work.
func (r *replica) write(ctx context.Context, token int64) error {
	if r.ledger == "" {
		r.log.Info("working", "token", token)
		return nil
	}
	return post(ctx, r.ledger, entry{r.self, token})
}

// probe reports ready once this replica votes, leader or not. A rolling restart that
// waits for it never takes the majority away.
func (r *replica) probe(w http.ResponseWriter, _ *http.Request) {
	if term := r.leader.Load(); term == nil {
		http.Error(w, "not voting yet", http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "leader", term.Node)
	}
}

// serveHTTP serves in the background until stop is called.
func serveHTTP(l net.Listener, h http.Handler) (stop func()) {
	server, done := &http.Server{Handler: h, ReadHeaderTimeout: 5 * time.Second}, make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("serving HTTP", "address", l.Addr(), "error", err)
		}
	}()
	return func() {
		server.Close()
		<-done
	}
}
