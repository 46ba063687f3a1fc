//go:build unix

package natsnet_test

import (
	"syscall"
	"testing"

	"github.com/parley/parley/internal/test/jobtest"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/natsnet"
)

func TestJobsOnRealProcesses(t *testing.T) {
	if self, size, url, ok := jobtest.Role(); ok {
		transport := testenv.Must(natsnet.Transport(connect(t, url), "jobs", self, size))
		testenv.Check(t, jobtest.Member(transport))
		return
	}
	t.Parallel()
	jobtest.Start(t, t.Name(), testenv.Quick(3, 5), startBroker(t).url()).Trial(syscall.SIGSTOP, syscall.SIGCONT)
}
