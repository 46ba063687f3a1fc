package natsnet_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/topology"
)

// The test binary runs itself as a broker or a host when this variable holds a role.
const roleVariable = "PARLEY_TEST_ROLE"

// A role is what a child process is to be: a broker if it has a Config, or else a
// host. It takes commands on its input, and exits when that closes.
type role struct {
	Config string

	URL, Run                              string
	Size, Replicas                        int
	Nodes                                 []int
	JoinTimeout, LostAfter, BrokerTimeout time.Duration
	ClientDefaults                        bool
}

func play(encoded string) (status int) {
	var r role
	err := json.Unmarshal([]byte(encoded), &r)
	if err == nil && r.Config != "" {
		err = r.beBroker()
	} else if err == nil {
		err = r.beHost()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func (r role) beHost() error {
	var opts []nats.Option
	if !r.ClientDefaults {
		opts = append(opts, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	}
	nc, err := dial(r.URL, opts...)
	if err != nil {
		return err
	}
	defer nc.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	commands := make(chan string, 10)
	go func() {
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			if in.Text() == "cancel" {
				cancel()
			}
			commands <- in.Text()
		}
		os.Exit(1)
	}()
	others := []goleak.Option{goleak.IgnoreCurrent()}
	for _, f := range []string{"doReconnect", "readLoop", "flusher", "waitForMsgs"} { // the connection's own
		others = append(others, goleak.IgnoreAnyFunction("github.com/nats-io/nats%2ego.(*Conn)."+f))
	}

	host := natsnet.Host(nc, r.Run, r.Nodes, natsnet.Replicas(max(r.Replicas, 1)), natsnet.JoinTimeout(cmp.Or(r.JoinTimeout, time.Hour)),
		natsnet.LostAfter(cmp.Or(r.LostAfter, patient)), natsnet.BrokerTimeout(cmp.Or(r.BrokerTimeout, time.Hour)))
	_, err = netsim.Run(ctx, topology.Complete(r.Size), func(ctx context.Context, n *netsim.Node) error {
		fmt.Println("started")
		return exchange(ctx, n, commands)
	}, host)
	if err == nil {
		fmt.Println("result")
	} else {
		fmt.Printf("result lost=%t refused=%t cancelled=%t %q\n", errors.Is(err, natsnet.ErrHostLost),
			errors.Is(err, natsnet.ErrRefused), errors.Is(err, context.Canceled), err)
	}
	for range 20 { // each look waits only half a second for goroutines to end
		if err = goleak.Find(others...); err == nil {
			break
		}
	}
	return err
}

// A count is the N-th message of its link. Last marks node 0's final round.
type count struct {
	N    int
	Last bool
}

// exchange sends counts to every other node, round after round, and checks that
// each arrives once and in order. Node 0 obeys a command some rounds after it comes.
func exchange(ctx context.Context, n *netsim.Node, commands <-chan string) error {
	const burst, delay = 5, 5
	c, degree := netsim.Open[count](n, "count"), n.Graph().Degree(n.Index())
	got := make([]int, degree)
	command, due, end := "", -1, -1
	for round := 0; ; round++ {
		if n.Index() == 0 && round > due && len(commands) > 0 {
			command, due = <-commands, round+delay
		}
		switch {
		case round != due:
		case command == "progress":
			fmt.Println("progress")
		case command == "fail":
			return errors.New("the disk is on fire")
		case command == "panic":
			panic("the disk is on fire")
		case command == "finish":
			end = round
		}
		for i := range burst * degree {
			if err := c.Send(topology.Port(i%degree), count{round*burst + i/degree, round == end}); err != nil {
				return err
			}
		}
		for p := range got {
			for got[p] < (round+1)*burst {
				msg, err := c.Recv(ctx)
				if err != nil {
					return err
				}
				if msg.Body.N != got[msg.Port] {
					return fmt.Errorf("OUT OF ORDER: got %d from node %d, want %d", msg.Body.N, msg.From, got[msg.Port])
				}
				got[msg.Port]++
				if msg.Body.Last {
					end = msg.Body.N / burst
				}
			}
		}
		if round == end {
			return nil
		}
		if err := n.Sleep(ctx, 10*time.Millisecond); err != nil { // leaves the cores to other tests
			return err
		}
	}
}

// A child is the test's handle on one of its processes.
type child struct {
	t       *testing.T
	cmd     *exec.Cmd
	input   io.WriteCloser
	lines   chan string
	wait    func() error
	started bool // some process code has run
}

// command returns one that plays r in this test binary.
func (r role) command(t testing.TB) *exec.Cmd {
	t.Helper()
	encoded, err := json.Marshal(r)
	testenv.Check(t, err)
	self, err := os.Executable()
	testenv.Check(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), roleVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	return cmd
}

func spawn(t *testing.T, cmd *exec.Cmd) *child {
	t.Helper()
	c := &child{t: t, cmd: cmd, lines: make(chan string, 100)}
	var err error
	c.cmd.Stderr = os.Stderr
	c.input, err = c.cmd.StdinPipe()
	testenv.Check(t, err)
	output, err := c.cmd.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, c.cmd.Start())
	exited := make(chan error, 1)
	go func() {
		for in := bufio.NewScanner(output); in.Scan(); {
			c.lines <- in.Text()
		}
		close(c.lines)
		exited <- c.cmd.Wait()
	}()
	c.wait = sync.OnceValue(func() error { return <-exited })
	t.Cleanup(c.kill)
	return c
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // it may have exited
	_ = c.wait()
}

func (c *child) tell(command string) {
	c.t.Helper()
	_, err := fmt.Fprintln(c.input, command)
	testenv.Check(c.t, err)
}

// expect returns the rest of the next line, which must begin with word.
func (c *child) expect(word string) string {
	c.t.Helper()
	for {
		select {
		case line := <-c.lines:
			if rest, ok := strings.CutPrefix(line, word); ok {
				return strings.TrimSpace(rest)
			}
			c.started = true
			if line != "started" {
				c.t.Fatalf("a child said %q, want %q", line, word)
			}
		case <-time.After(patient):
			c.t.Fatalf("a child hangs before saying %q", word)
		}
	}
}

// progress returns once every host has done a few more rounds. The child has node 0.
func (c *child) progress() {
	c.t.Helper()
	c.tell("progress")
	c.expect("progress")
}

// result returns the text of the run's error, once the host has exited with no goroutine left.
func (c *child) result() error {
	c.t.Helper()
	text := c.expect("result")
	testenv.Check(c.t, c.wait())
	if text == "" {
		return nil
	}
	return errors.New(text)
}
