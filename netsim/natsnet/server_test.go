package natsnet_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/parley/parley/internal/test/testenv"
)

// serverVariable names a nats-server program for the tests to use, in place of
// the version in go.mod.
const serverVariable = "PARLEY_NATS_SERVER"

// A broker is a NATS server of a test's own, on 127.0.0.1.
type broker struct {
	t         testing.TB
	store     string
	file      string            // its configuration
	addresses map[string]string // by what connects there: client, leafnode or route

	embedded *server.Server // if it runs in this process
	process  *os.Process    // if it does not
	wait     func()
}

// noJetStream is a line of configuration that takes the place of the usual store.
const noJetStream = "jetstream: false"

// jetStreamWith is a line of configuration that adds settings to the usual store.
func jetStreamWith(settings string) string { return "jetstream {store_dir: $STORE, " + settings + "}" }

func newBroker(t testing.TB, store string, config []string) *broker {
	b := &broker{t: t, store: store, file: filepath.Join(t.TempDir(), "nats.conf"), addresses: map[string]string{}}
	b.configure(config)
	return b
}

func (b *broker) configure(config []string) {
	text := strings.Join(config, "\n")
	if !regexp.MustCompile(`(?m)^jetstream`).MatchString(text) {
		text += "\njetstream {store_dir: $STORE}"
	}
	text = "listen: \"127.0.0.1:-1\"\n" + strings.ReplaceAll(text, "$STORE", strconv.Quote(b.store)) + "\n"
	testenv.Check(b.t, os.WriteFile(b.file, []byte(text), 0o600))
}

// startBroker starts a broker with the given lines of configuration, in this
// process unless the tests were given a program.
func startBroker(t testing.TB, config ...string) *broker {
	t.Helper()
	if os.Getenv(serverVariable) != "" {
		return spawnBroker(t, t.TempDir(), config...)
	}
	b := newBroker(t, t.TempDir(), config)
	opts, err := server.ProcessConfigFile(b.file)
	testenv.Check(t, err)
	opts.NoSigs, opts.NoLog = true, true
	b.embedded, err = server.NewServer(opts)
	testenv.Check(t, err)
	b.embedded.Start()
	t.Cleanup(func() {
		b.embedded.Shutdown()
		b.embedded.WaitForShutdown()
	})
	if !b.embedded.ReadyForConnections(patient) {
		t.Fatal("the broker did not start")
	}
	b.addresses["client"], b.addresses["leafnode"] = b.embedded.Addr().String(), fmt.Sprint("127.0.0.1:", opts.LeafNode.Port)
	return b
}

// spawnBroker starts a broker as a process of its own.
func spawnBroker(t testing.TB, store string, config ...string) *broker {
	t.Helper()
	return spawnProgram(t, os.Getenv(serverVariable), store, config...)
}

var listening = regexp.MustCompile(`Listening for (\w+) connections on (\S+)`)

// spawnProgram starts the given nats-server, or else the test binary as one.
func spawnProgram(t testing.TB, program, store string, config ...string) *broker {
	t.Helper()
	b := newBroker(t, store, config)
	cmd := exec.Command(program, "-c", b.file)
	if program == "" {
		cmd = role{Config: b.file}.command(t)
	}
	_, err := cmd.StdinPipe()
	testenv.Check(t, err)
	log, err := cmd.StderrPipe()
	testenv.Check(t, err)
	testenv.Check(t, cmd.Start())
	var reading sync.WaitGroup
	b.process, b.wait = cmd.Process, sync.OnceFunc(func() {
		reading.Wait()
		_ = cmd.Wait() // it ends by a signal
	})
	t.Cleanup(b.kill)

	defer time.AfterFunc(patient, func() { _ = b.process.Kill() }).Stop()
	wanted := 1 + len(regexp.MustCompile(`(?m)^(cluster|leafnodes) \{listen`).FindAllString(strings.Join(config, "\n"), -1))
	var said []string
	for lines := bufio.NewScanner(log); len(b.addresses) < wanted; said = append(said, lines.Text()) {
		if !lines.Scan() {
			t.Fatalf("the broker did not start:\n%s", strings.Join(said, "\n"))
		}
		if m := listening.FindStringSubmatch(lines.Text()); m != nil {
			b.addresses[m[1]] = m[2]
		}
	}
	reading.Go(func() { _, _ = io.Copy(io.Discard, log) })
	return b
}

// beBroker does what the nats-server program does, until its input closes.
func (r role) beBroker() error {
	opts, err := server.ProcessConfigFile(r.Config)
	if err != nil {
		return err
	}
	s, err := server.NewServer(opts)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func (b *broker) address() string { return b.addresses["client"] }

func (b *broker) url() string { return "nats://" + b.address() }

// reconfigure gives a running broker other lines of configuration.
func (b *broker) reconfigure(config ...string) error {
	b.configure(config)
	if b.embedded != nil {
		return b.embedded.Reload()
	}
	return b.process.Signal(syscall.SIGHUP)
}

func (b *broker) kill() {
	_ = b.process.Kill() // it may have exited
	b.wait()
}

func (b *broker) shutDown() {
	testenv.Check(b.t, b.process.Signal(os.Interrupt))
	b.wait()
}
