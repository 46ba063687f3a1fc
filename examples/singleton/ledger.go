package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// An entry is one write of the job.
type entry struct {
	Replica int
	Token   int64 `json:",string"` // some JSON readers round large numbers
}

var errStale = errors.New("the token is stale")

// A ledger stands for whatever the job writes to, such as a database. A leader that was
// paused may write long after its term, so the ledger must check the token itself.
type ledger struct {
	mu   sync.Mutex
	last entry
}

// add checks and writes in one step, as a database would in one transaction.
func (l *ledger) add(e entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Token < l.last.Token {
		return errStale
	}
	l.last = e
	return nil
}

func (l *ledger) latest() entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var e entry
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&e); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if err := l.add(e); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

var client = &http.Client{Timeout: 5 * time.Second}

// post sends an entry to the ledger at url.
func post(ctx context.Context, url string, e entry) error {
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusConflict:
		return errStale
	default:
		return fmt.Errorf("the ledger answered %s", response.Status)
	}
}
