package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

// secretVariable holds the secret that the replicas share. A flag would show in ps.
const secretVariable = "CRAWL_SECRET"

// A replica is one process of the service.
type replica struct {
	peers        []string
	self         int
	state, ready string

	node   atomic.Pointer[netsim.Node]
	leader atomic.Pointer[election.Term] // nil until this replica has known a leader
}

// serve runs c until ctx ends, and hands over before it returns.
func (r *replica) serve(ctx context.Context, c *crawler) error {
	config, err := tcpnet.Secret(os.Getenv(secretVariable))
	if err != nil {
		return fmt.Errorf("%s: %w", secretVariable, err)
	}
	transport, err := tcpnet.Listen(r.peers, r.self, config)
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
		server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
		defer server.Close()
		go func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				c.log.Error("serving /ready", "error", err)
			}
		}()
	}
	c.watch = func(term election.Term) {
		c.log.Info("leader changed", "leader", term.Node)
		r.leader.Store(&term)
	}
	return netsim.Serve(ctx, transport, func(ctx context.Context, n *netsim.Node) error {
		r.node.Store(n)
		return c.process(ctx, n)
	}, netsim.StateDir(r.state))
}

// probe reports ready once this replica votes, leader or not. A rolling restart that
// waits for it never takes the majority away.
func (r *replica) probe(w http.ResponseWriter, request *http.Request) {
	term := r.leader.Load()
	if term == nil {
		http.Error(w, "it has known no leader yet", http.StatusServiceUnavailable)
		return
	}
	switch status, err := r.node.Load().Status(request.Context()); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case !status.Voting:
		http.Error(w, "it does not vote: "+status.Waiting, http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "leader", term.Node, "up", status.Up)
	}
}
