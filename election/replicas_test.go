package election_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

// A replica is this test binary, run as one node of a service on 127.0.0.1. It finds
// its settings in this variable.
const replicaVariable = "PARLEY_REPLICA"

type replica struct {
	Peers   []string
	Self    int
	Dir     string
	Lease   time.Duration
	Resigns bool // each term ends after a twentieth of a lease
}

// replicaMain prints "ready" when it begins to vote, and "leads" for each term. For each
// line that it reads it prints its counts, and it ends with its input.
func replicaMain(settings string) error {
	var r replica
	if err := json.Unmarshal([]byte(settings), &r); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	transport, err := tcpnet.Listen(r.Peers, r.Self, nil)
	if err != nil {
		return err
	}
	defer transport.Close()
	var sent atomic.Int64
	go func() {
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			fmt.Println("counts", sent.Load(), runtime.NumGoroutine(), testenv.LiveHeap())
		}
		stop()
	}()
	ready := false
	return netsim.Serve(ctx, transport, func(ctx context.Context, n *netsim.Node) error {
		return election.Lead(ctx, n, "job", func(ctx context.Context, _ election.Term) error {
			fmt.Println("leads")
			if r.Resigns {
				return n.Sleep(ctx, r.Lease/20)
			}
			<-ctx.Done()
			return nil
		}, election.Lease(r.Lease), election.Watch(func(election.Term) {
			if !ready {
				ready = true
				fmt.Println("ready")
			}
		}))
	}, netsim.StateDir(r.Dir), netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventSend {
			sent.Add(1)
		}
	}))
}

// A fleet is a set of processes, each started by one command line, and what they print.
type fleet struct {
	testing.TB
	command   func(i int) *exec.Cmd
	processes map[int]*process
	lines     chan line
	ready     map[int]bool
}

type process struct {
	*exec.Cmd
	input  io.Writer
	silent chan struct{} // closed at the end of its output
}

type line struct {
	from int
	text string
	at   time.Time
}

func startFleet(tb testing.TB, size int, command func(i int) *exec.Cmd) *fleet {
	f := &fleet{tb, command, map[int]*process{}, make(chan line, 1024), map[int]bool{}}
	tb.Cleanup(func() {
		for i := range f.processes {
			f.signal(i, os.Kill)
			f.wait(i)
		}
	})
	for i := range size {
		f.start(i)
	}
	return f
}

// startReplicas returns the fleet, and the directory of each.
func startReplicas(tb testing.TB, size int, r replica) (*fleet, []string) {
	self, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	r.Peers = testenv.FreeAddresses(size)
	dirs := make([]string, size)
	for i := range dirs {
		dirs[i] = tb.TempDir()
	}
	return startFleet(tb, size, func(i int) *exec.Cmd {
		r.Self, r.Dir = i, dirs[i]
		settings, _ := json.Marshal(r)
		cmd := exec.Command(self)
		cmd.Env, cmd.Stderr = append(os.Environ(), replicaVariable+"="+string(settings)), os.Stderr
		return cmd
	}), dirs
}

func (f *fleet) start(i int) {
	cmd := f.command(i)
	input, err1 := cmd.StdinPipe()
	output, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		f.Fatal(err)
	}
	p := &process{cmd, input, make(chan struct{})}
	f.processes[i], f.ready[i] = p, false
	ctx := f.Context()
	go func() {
		defer close(p.silent)
		for out := bufio.NewScanner(output); out.Scan(); {
			select {
			case f.lines <- line{i, out.Text(), time.Now()}:
			case <-ctx.Done():
			}
		}
	}()
}

func (f *fleet) signal(i int, s os.Signal) {
	if err := f.processes[i].Process.Signal(s); err != nil {
		f.Error(err)
	}
}

func (f *fleet) wait(i int) {
	p := f.processes[i]
	<-p.silent
	_ = p.Wait() // it was sent a signal
	delete(f.processes, i)
}

// await skips to the next line that begins with prefix.
func (f *fleet) await(prefix string) line {
	for timeout := time.After(time.Minute); ; {
		select {
		case l := <-f.lines:
			f.ready[l.from] = f.ready[l.from] || l.text == "ready"
			if strings.HasPrefix(l.text, prefix) {
				return l
			}
		case <-timeout:
			f.Fatalf("no process printed %q for a minute", prefix)
		}
	}
}

func (f *fleet) awaitReady() {
	for i := range f.processes {
		for !f.ready[i] {
			f.await("ready")
		}
	}
}

// counts returns the sums of all replicas' counts.
func (f *fleet) counts() (sent, goroutines, heap float64) {
	for _, p := range f.processes {
		fmt.Fprintln(p.input)
	}
	for range f.processes {
		var s, g, h float64
		if _, err := fmt.Sscanf(f.await("counts").text, "counts %g %g %g", &s, &g, &h); err != nil {
			f.Fatal(err)
		}
		sent, goroutines, heap = sent+s, goroutines+g, heap+h
	}
	return sent, goroutines, heap
}
