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

// servers are the oldest nats-server that is accepted, the last of each line, and the last
// that skips frames after a purge. There was no 2.13.
var servers = []string{"v2.10.14", "v2.10.29", "v2.11.17", "v2.12.15", "v2.14.6", "v2.14.11", "v2.15.4"}

// serversGo builds them, since the newest need a later Go than go.mod names.
const serversGo = "go1.27.3"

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
	testenv.Check(t, err)
	for _, version := range servers {
		t.Run(version, func(t *testing.T) {
			execute(t, ".", []string{serverVariable + "=" + installServer(t, version)}, self, "-test.timeout=20m", "-test.parallel=4")
		})
	}
}

func TestOlderServerIsRefused(t *testing.T) {
	onlyWhenLong(t)
	nc := connect(t, spawnProgram(t, installServer(t, "v2.10.12"), t.TempDir()).url())
	_, err := netsim.Run(t.Context(), pair, greet, natsnet.Host(nc, "job", []int{0, 1}, natsnet.BrokerTimeout(time.Hour)))
	mentions(t, err, "nats-server 2.10.12: want 2.10.14 or later")
	if hasStream(t, nc, "job") {
		t.Error("a stream was made")
	}
}
