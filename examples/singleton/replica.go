package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

// A replica is one process of the service. Copy this file, and health.go.
type replica struct {
	peers         []string
	self          int
	secret        string
	otherSecret   string
	state         string
	lease         time.Duration
	ready, ledger string
	log           *slog.Logger
	health        health
}

// serve runs until ctx ends, and hands over before it returns.
func (r *replica) serve(ctx context.Context) error {
	config, err := tcpnet.Secret(r.secret, r.otherSecret)
	if err != nil {
		return err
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
		stop := serveHTTP(listener, r.health.handler())
		defer stop()
	}
	return netsim.Serve(ctx, transport, func(ctx context.Context, n *netsim.Node) error {
		r.health.node.Store(n)
		return r.process(ctx, n, r.write)
	}, netsim.StateDir(r.state), netsim.Observe(r.health.observe))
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
		r.health.leader.Store(&term)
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
