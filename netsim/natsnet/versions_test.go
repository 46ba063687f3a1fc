//go:build unix

package natsnet_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

// servers are the last nats-server of each line, and the last that skips frames after
// a purge. There was no 2.13. The manual warns against 2.10.0, which fails now and then.
var servers = []string{"v2.10.29", "v2.11.17", "v2.12.15", "v2.14.6", "v2.14.11", "v2.15.4"}

// serversGo builds them, since the newest need a later Go than go.mod names.
const serversGo = "go1.27.3"

// firstRelease is the commit of the first release with wire format 1.
const firstRelease = "74cc4bc"

func onlyWhenLong(t *testing.T) {
	if !testenv.Long() || os.Getenv(serverVariable) != "" {
		t.Skipf("it builds other programs: set PARLEY_LONG, and not %s", serverVariable)
	}
}

func execute(t *testing.T, dir string, env []string, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
}

func installServer(t *testing.T, version string) (program string) {
	dir := t.TempDir()
	execute(t, dir, []string{"GOBIN=" + dir, "GOTOOLCHAIN=" + serversGo}, "go", "install", "github.com/nats-io/nats-server/v2@"+version)
	return filepath.Join(dir, "nats-server")
}

// It runs this package's tests again for each server.
func TestServerVersions(t *testing.T) {
	onlyWhenLong(t)
	self, err := os.Executable()
	check(t, err)
	for _, version := range servers {
		t.Run(version, func(t *testing.T) {
			execute(t, ".", []string{serverVariable + "=" + installServer(t, version)}, self, "-test.timeout=20m", "-test.parallel=4")
		})
	}
}

func TestOlderServerIsRefused(t *testing.T) {
	onlyWhenLong(t)
	nc := connect(t, spawnProgram(t, installServer(t, "v2.9.25"), t.TempDir()).url())
	_, err := netsim.Run(t.Context(), pair, greet, natsnet.Host(nc, "job", []int{0, 1}, natsnet.BrokerTimeout(time.Hour)))
	mentions(t, err, "nats-server 2.9.25: want 2.10 or later")
	if hasStream(t, nc, "job") {
		t.Error("a stream was made")
	}
}

// That release's own test binary plays its host.
func TestBesideTheFirstRelease(t *testing.T) {
	onlyWhenLong(t)
	dir := t.TempDir()
	execute(t, "../..", nil, "git", "archive", "-o", filepath.Join(dir, "source.tar"), firstRelease)
	execute(t, dir, nil, "tar", "xf", "source.tar")
	execute(t, dir, nil, "go", "test", "-c", "-vet=off", "-o", "host", "./netsim/natsnet")
	old := filepath.Join(dir, "host")

	cases := map[string]func(*testing.T){}
	for name, binaries := range map[string][2]string{"old host first": {old, ""}, "new host first": {"", old}} {
		start := func(t *testing.T) (*site, []*child) {
			s := newSite(t)
			s.role.LostAfter, s.binary = briefSilence, binaries[0]
			first := s.joined(0, 1)
			s.binary = binaries[1]
			hosts := []*child{first, s.host(2, 3)}
			first.progress()
			return s, hosts
		}
		cases[name+", through purges and a restart of the broker"] = func(t *testing.T) {
			s, hosts := start(t)
			purges := overhear(t, connect(t, s.proxy.url()), "$JS.API.STREAM.PURGE.*")
			for range 20 {
				next(t, purges)
			}
			s.killBroker()
			s.startBroker()
			s.succeed(hosts...)
			if hasStream(t, connect(t, s.proxy.url()), "job") {
				t.Error("the stream is still there")
			}
		}
		cases[name+", and it fails"] = func(t *testing.T) {
			s, hosts := start(t)
			hosts[0].tell("fail")
			s.fail(hosts, "node 0: the disk is on fire")
		}
		cases[name+", and it is killed"] = func(t *testing.T) {
			s, hosts := start(t)
			hosts[0].kill()
			s.fail(hosts[1:], "lost=true", "nodes 0-1")
		}
	}
	together(t, cases)
}
