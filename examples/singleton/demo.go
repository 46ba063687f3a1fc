package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

// demo serves a ledger, runs this program once for each of three replicas, and kills
// the one that leads.
func demo(ctx context.Context, w io.Writer, lease time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var book ledger
	defer serveHTTP(listener, &book)()
	url := "http://" + listener.Addr().String()
	dir, err := os.MkdirTemp("", "singleton")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	children, err := newChildren(3, dir, url, lease)
	if err != nil {
		return err
	}
	for _, c := range children {
		fmt.Fprintln(w, "starting:", c)
		if err := c.start(); err != nil {
			return err
		}
		defer c.kill()
	}

	var first, next entry
	if err := await(ctx, children, func() bool { first = book.latest(); return first.Token != 0 }); err != nil {
		return fmt.Errorf("waiting for a leader: %w", err)
	}
	fmt.Fprintf(w, "replica %d leads, and writes with token %d\n", first.Replica, first.Token)

	victim, killed := children[first.Replica], time.Now()
	victim.kill()
	fmt.Fprintf(w, "killed replica %d\n", first.Replica)
	if err := await(ctx, children, func() bool { next = book.latest(); return next.Replica != first.Replica }); err != nil {
		return fmt.Errorf("waiting for the next leader: %w", err)
	}
	fmt.Fprintf(w, "replica %d took over after %v, and writes with token %d\n", next.Replica, time.Since(killed).Round(time.Millisecond), next.Token)

	if err := victim.start(); err != nil {
		return err
	}
	leader := -1
	if err := await(ctx, children, func() bool { leader = victim.leader(ctx); return leader >= 0 }); err != nil {
		return fmt.Errorf("waiting for replica %d to rejoin: %w", first.Replica, err)
	}
	fmt.Fprintf(w, "replica %d is back and ready, and knows that replica %d leads\n", first.Replica, leader)

	// This is what a write of the first leader would look like, had the network held it up.
	if err := post(ctx, url, first); !errors.Is(err, errStale) {
		return errors.Join(errors.New("the ledger did not refuse a stale token"), err)
	}
	fmt.Fprintf(w, "the ledger refuses a late write with token %d: %v\n", first.Token, errStale)
	return nil
}

// await polls until done reports true, or a child exits by itself.
func await(ctx context.Context, children []*child, done func() bool) error {
	for !done() {
		for _, c := range children {
			if err := c.failure(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}
