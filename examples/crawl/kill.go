package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	replicas  = 3
	fatalPage = 20 // the request at which the site kills the replica that makes it
)

// A trial is the demo site, and three real processes that crawl it.
type trial struct {
	out, log io.Writer
	requests atomic.Int64
	mu       sync.Mutex
	children [replicas]*exec.Cmd
}

// showKill kills a replica in the middle of a crawl, and copies the report of the others.
func showKill(ctx context.Context, out, log io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dir, err := os.MkdirTemp("", "crawl")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	reports, printed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reports.Close()
	t := &trial{out: printed, log: log}
	server := httptest.NewServer(t)
	defer server.Close()
	defer t.stop()
	err = t.start(ctx, server.URL, dir)
	printed.Close() // so that the pipe ends if all the replicas do
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(reports); lines.Scan(); {
		if _, err := fmt.Fprintln(out, lines.Text()); err != nil || strings.HasSuffix(lines.Text(), " broken") {
			return err
		}
	}
	return errors.Join(ctx.Err(), errors.New("the replicas have exited without a report"))
}

func (t *trial) start(ctx context.Context, site, dir string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	program, err := os.Executable()
	if err != nil {
		return err
	}
	peers, err := freeAddresses(replicas)
	if err != nil {
		return err
	}
	env := append(os.Environ(), secretVariable+"="+rand.Text())
	for self := range replicas {
		child := exec.CommandContext(ctx, program, "-peers", strings.Join(peers, ","), "-self", fmt.Sprint(self),
			"-state", filepath.Join(dir, fmt.Sprint(self)), "-lease", time.Second.String(), "-url", site)
		child.Env, child.Stdout, child.Stderr = env, t.out, t.log
		if err := child.Start(); err != nil {
			return err
		}
		t.children[self] = child
	}
	return nil
}

func (t *trial) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, child := range t.children {
		if child != nil {
			_ = child.Process.Kill() // it may be dead already
			_ = child.Wait()
		}
	}
}

// ServeHTTP is the demo site, but for the one request that it never answers.
func (t *trial) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if t.requests.Add(1) != fatalPage {
		demoSite().ServeHTTP(w, r)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for self, child := range t.children {
		if r.UserAgent() == agentOf(self) && child.Process.Kill() == nil {
			fmt.Fprintf(t.log, "killed replica %d while it was fetching %s\n", self, r.URL)
		}
	}
}

func freeAddresses(count int) (addrs []string, err error) {
	for range count {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		addrs = append(addrs, l.Addr().String())
	}
	return addrs, nil
}
