//go:build unix

package job_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/jobtest"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/tcpnet"
)

func startCluster(t testing.TB, size int) *jobtest.Cluster {
	return jobtest.Start(t, "TestRealProcessesOnTLS", size, strings.Join(testenv.FreeAddresses(size), ","))
}

func TestRealProcessesOnTLS(t *testing.T) {
	if self, _, addrs, ok := jobtest.Role(); ok {
		transport := testenv.Must(tcpnet.Listen(strings.Split(addrs, ","), self, testenv.Must(tcpnet.Secret("a secret for this test alone"))))
		defer transport.Close()
		testenv.Check(t, jobtest.Member(transport))
		return
	}
	t.Parallel()
	startCluster(t, testenv.Quick(3, 5)).Trial(syscall.SIGSTOP, syscall.SIGCONT)
}

// BenchmarkKill measures the time from kill -9 to the caller's error, in time-outs.
func BenchmarkKill(b *testing.B) {
	var total, worst time.Duration
	for i := time.Duration(0); b.Loop(); i++ {
		c := startCluster(b, 3)
		c.Hold(1, "hold")
		time.Sleep(jobtest.Timeout/4 + i%5*jobtest.Timeout/20) // the time since the last ping matters
		c.Signal(1, syscall.SIGKILL)
		killed := time.Now()
		c.Answer()
		took := time.Since(killed)
		total, worst = total+took, max(worst, took)
	}
	b.ReportMetric(float64(total)/float64(b.N)/float64(jobtest.Timeout), "timeouts")
	b.ReportMetric(float64(worst)/float64(jobtest.Timeout), "worst-timeouts")
}

func usageOf(c *jobtest.Cluster, members ...int) (visits int, cpu time.Duration, memory int64) {
	for _, member := range members {
		v, t, m := c.Usage(member)
		visits, cpu, memory = visits+v, cpu+t, memory+m
	}
	return visits, cpu, memory
}

// BenchmarkWalk sums the CPU time, and the memory taken from the system, of three processes.
func BenchmarkWalk(b *testing.B) {
	for _, keys := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			for b.Loop() {
				c := startCluster(b, 3)
				c.Ask(0, "work") // until all are up
				_, cpuBefore, _ := usageOf(c, 0, 1, 2)
				testenv.Same(b, "the walk", c.Ask(0, fmt.Sprint("walk first ", keys, " -1 0")), fmt.Sprint(keys, " keys in 3 shares"))
				_, cpu, memory := usageOf(c, 0, 1, 2)
				b.ReportMetric((cpu - cpuBefore).Seconds(), "cpu-s")
				b.ReportMetric(float64(memory)/(1<<20), "MiB")
			}
		})
	}
}

// BenchmarkWalkAfterAKill kills one member of three when it has done four fifths of its share.
func BenchmarkWalkAfterAKill(b *testing.B) {
	const keys, lost = 100_000, 100_000 / 3 * 4 / 5
	for b.Loop() {
		c := startCluster(b, 3)
		c.Ask(0, "work")
		c.Hold(2, fmt.Sprint("walk first ", keys, " 2 ", lost))
		c.Signal(2, syscall.SIGKILL)
		testenv.Same(b, "the walk", c.Answer(), fmt.Sprint(keys, " keys in 2 shares"))
		visits, _, _ := usageOf(c, 0, 1)
		b.ReportMetric(100*float64(visits+lost-keys)/keys, "%-twice")
	}
}
