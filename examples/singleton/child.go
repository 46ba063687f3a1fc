package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A child is a replica that the demo runs, as a process of its own.
type child struct {
	args    []string
	secret  string
	ready   string
	process *os.Process // nil while it is down
	exited  chan struct{}
	result  error // set before exited is closed
}

func newChildren(count int, dir, ledger string, lease time.Duration) ([]*child, error) {
	addrs, err := freeAddresses(2 * count)
	if err != nil {
		return nil, err
	}
	secret := rand.Text()
	children := make([]*child, count)
	for i := range children {
		ready := addrs[count+i]
		children[i] = &child{ready: ready, secret: secret, args: []string{
			"-peers", strings.Join(addrs[:count], ","), "-self", fmt.Sprint(i), "-state", filepath.Join(dir, fmt.Sprint(i)),
			"-lease", lease.String(), "-ready", ready, "-ledger", ledger,
		}}
	}
	return children, nil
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

func (c *child) String() string { return "singleton " + strings.Join(c.args, " ") }

func (c *child) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, c.args...)
	cmd.Env = append(os.Environ(), secretVariable+"="+c.secret)
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	c.process, c.exited = cmd.Process, make(chan struct{})
	go func() {
		c.result = cmd.Wait()
		close(c.exited)
	}()
	return nil
}

// kill is kill -9: the replica gets no chance to hand over.
func (c *child) kill() {
	if c.process != nil {
		_ = c.process.Kill() // it may have exited already
		<-c.exited
		c.process = nil
	}
}

// failure returns an error if the child has exited without being killed.
func (c *child) failure() error {
	if c.process == nil {
		return nil
	}
	select {
	case <-c.exited:
		return fmt.Errorf("%v exited early, with the result: %v", c, c.result) //nolint:errorlint // it may be nil
	default:
		return nil
	}
}

// leader returns the leader that the child names, or -1 if it is not ready or knows none.
func (c *child) leader(ctx context.Context) (node int) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.ready+"/ready", nil)
	if err != nil {
		return -1
	}
	response, err := client.Do(request)
	if err != nil {
		return -1
	}
	defer response.Body.Close()
	if _, err := fmt.Fscanf(response.Body, "leader %d", &node); err != nil {
		return -1
	}
	return node
}
