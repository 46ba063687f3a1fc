package main

import (
	"encoding/json"
	"errors"
	"expvar"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
)

// health is what a replica tells its operator.
type health struct {
	node   atomic.Pointer[netsim.Node]   // nil until Serve has started
	leader atomic.Pointer[election.Term] // nil until the first call of Watch
	losses expvar.Map                    // counts of packets, by why they were lost
}

func (h *health) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", h.ready)
	mux.HandleFunc("GET /status", h.status)
	return mux
}

// observe counts lost packets, which is how a dead peer or a wrong secret shows.
func (h *health) observe(e netsim.Event) {
	var loss netsim.Loss
	if err, ok := e.Body.(error); ok && e.Kind == netsim.EventFault && errors.As(err, &loss) {
		h.losses.Add(string(loss), 1)
	}
}

// ready succeeds once this replica votes and has heard a leader. A rolling restart that
// waits for it never takes the majority away, and stops at a replica that is set up wrongly.
func (h *health) ready(w http.ResponseWriter, _ *http.Request) {
	term := h.leader.Load()
	if term == nil {
		http.Error(w, "not voting yet", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "leader", term.Node)
}

// status says who is up, what a deploy is waiting for, and what has been lost.
func (h *health) status(w http.ResponseWriter, r *http.Request) {
	n := h.node.Load()
	if n == nil {
		http.Error(w, "not serving yet", http.StatusServiceUnavailable)
		return
	}
	status, err := n.Status(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	err = json.NewEncoder(w).Encode(struct {
		netsim.Status
		Lost json.RawMessage
	}{status, json.RawMessage(h.losses.String())})
	if err != nil {
		slog.Warn("writing the status", "error", err)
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
