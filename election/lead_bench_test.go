package election_test

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

// These benchmarks run real processes, on tcpnet and with real disks. Give each its count
// with -benchtime, as .ci/bench does.

const benchLease = 2 * time.Second

// A contest is a fleet of which one process leads, and says so in a line.
type contest struct {
	*fleet
	prefix string
	leader int
	took   []time.Duration
}

func newContest(f *fleet, prefix string) *contest {
	return &contest{fleet: f, prefix: prefix, leader: f.await(prefix).from}
}

// depose signals the leader, times the arrival of the next, and starts the old one again.
// First it waits for a part of period, to spread the signals evenly between two renewals.
func (c *contest) depose(s os.Signal, period time.Duration) {
	_, part := math.Modf(float64(len(c.took)+1) * math.Phi)
	time.Sleep(time.Duration(part * float64(period)))
	began := time.Now()
	c.signal(c.leader, s)
	next := c.await(c.prefix)
	if next.at.Before(began) {
		c.Fatal("the leader changed by itself")
	}
	c.took = append(c.took, next.at.Sub(began))
	c.wait(c.leader)
	c.start(c.leader)
	c.leader = next.from
}

func (c *contest) report(b *testing.B, name string) {
	slices.Sort(c.took)
	count := len(c.took)
	b.ReportMetric((c.took[(count-1)/2]+c.took[count/2]).Seconds()*500, name+"median-ms")
	b.ReportMetric(c.took[count-1].Seconds()*1000, name+"worst-ms")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLeadKill times a new leader after kill -9. If etcd and etcdctl are on the PATH,
// it takes turns with killing the holder of a lock, whose three servers all stay up.
func BenchmarkLeadKill(b *testing.B) {
	etcd := startEtcd(b)
	f, _ := startReplicas(b, 3, replica{Lease: benchLease})
	ours := newContest(f, "leads")
	for b.Loop() {
		ours.awaitReady()
		ours.depose(os.Kill, benchLease/4)
		if etcd != nil {
			etcd.depose(os.Kill, time.Second) // its client renews about once a second
		}
	}
	ours.report(b, "")
	if etcd != nil {
		etcd.report(b, "etcd-")
	}
}

// startEtcd starts three servers, and three clients that want one lock.
func startEtcd(b *testing.B) *contest {
	for _, program := range []string{"etcd", "etcdctl"} {
		if _, err := exec.LookPath(program); err != nil {
			b.Logf("no comparison with etcd: %v", err)
			return nil
		}
	}
	addrs, dir := testenv.FreeAddresses(6), b.TempDir()
	var cluster []string
	for i, addr := range addrs[3:] {
		cluster = append(cluster, fmt.Sprintf("m%d=http://%s", i, addr))
	}
	startFleet(b, 3, func(i int) *exec.Cmd {
		name, clients, peers := fmt.Sprint("m", i), "http://"+addrs[i], "http://"+addrs[3+i]
		return exec.Command("etcd", "--name", name, "--data-dir", filepath.Join(dir, name),
			"--listen-client-urls", clients, "--advertise-client-urls", clients,
			"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers,
			"--initial-cluster", strings.Join(cluster, ","))
	})
	etcdctl := func(args ...string) *exec.Cmd {
		return exec.Command("etcdctl", append([]string{"--endpoints", strings.Join(addrs[:3], ",")}, args...)...)
	}
	for tries := 1; ; tries++ {
		if out, err := etcdctl("endpoint", "health").CombinedOutput(); err == nil {
			break
		} else if tries == 10 {
			b.Fatalf("etcd did not start: %v\n%s", err, out)
		}
	}
	return newContest(startFleet(b, 3, func(int) *exec.Cmd {
		return etcdctl("lock", "--ttl", fmt.Sprint(benchLease.Seconds()), "job")
	}), "job/")
}

// BenchmarkLeadTerminate times a new leader after SIGTERM, as in a rolling restart.
func BenchmarkLeadTerminate(b *testing.B) {
	f, _ := startReplicas(b, 3, replica{Lease: benchLease})
	c := newContest(f, "leads")
	for b.Loop() {
		c.awaitReady()
		c.depose(syscall.SIGTERM, benchLease/4)
	}
	c.report(b, "")
}

// BenchmarkLeadIdle counts the messages of each lease, and the state files that change.
func BenchmarkLeadIdle(b *testing.B) {
	for _, size := range []int{3, 5, 9} {
		b.Run(fmt.Sprint("nodes=", size), func(b *testing.B) {
			f, dirs := startReplicas(b, size, replica{Lease: benchLease})
			began := f.await("leads").at
			f.awaitReady()
			time.Sleep(benchLease) // until the last cards have been answered
			// Count from halfway between two renewals, so that none lies on the edge.
			time.Sleep(benchLease/4 - time.Since(began)%(benchLease/4) + benchLease/8)
			leases, files := time.NewTicker(benchLease), stamps(b, dirs)
			defer leases.Stop()
			before, _, _ := f.counts()
			for b.Loop() {
				<-leases.C
			}
			after, _, _ := f.counts()
			changed := slices.DeleteFunc(stamps(b, dirs), func(s string) bool { return slices.Contains(files, s) })
			b.ReportMetric((after-before)/float64(b.N), "messages/lease")
			b.ReportMetric(float64(len(changed)), "files-written")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// stamps lists the name, size and time of change of each file in dirs.
func stamps(b testing.TB, dirs []string) (list []string) {
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			info, err := d.Info()
			if err == nil {
				list = append(list, fmt.Sprint(path, info.Size(), info.ModTime()))
			}
			return err
		})
		if err != nil || len(list) == 0 {
			b.Fatalf("found %d state files: %v", len(list), err)
		}
	}
	return list
}

// BenchmarkLeadChanges hands over once for each operation. It reports the heap and the
// goroutines of one replica, before and after.
func BenchmarkLeadChanges(b *testing.B) {
	const size, warmUp = 3, 100
	f, _ := startReplicas(b, size, replica{Lease: benchLease / 10, Resigns: true})
	for range warmUp {
		f.await("leads")
	}
	_, goroutines, heap := f.counts()
	for b.Loop() {
		f.await("leads")
	}
	_, goroutinesAfter, heapAfter := f.counts()
	b.ReportMetric(goroutines/size, "goroutines-before")
	b.ReportMetric(goroutinesAfter/size, "goroutines-after")
	b.ReportMetric(heap/size/1000, "heap-kB-before")
	b.ReportMetric(heapAfter/size/1000, "heap-kB-after")
}

// BenchmarkLeadShares reports the most names that one of five replicas leads, as a multiple
// of its share, before and after a fail-over. Its links are in memory.
func BenchmarkLeadShares(b *testing.B) {
	for _, names := range []int{60, 300} {
		b.Run(fmt.Sprint("names=", names), func(b *testing.B) {
			var worstBefore, worstAfter float64
			for b.Loop() {
				before, after := largestShares(b, names)
				worstBefore, worstAfter = max(worstBefore, before), max(worstAfter, after)
			}
			b.ReportMetric(worstBefore, "shares-before")
			b.ReportMetric(worstAfter, "shares-after")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkLeadZone times the worst fail-over with 25 of 51 nodes down, in virtual time.
func BenchmarkLeadZone(b *testing.B) {
	var took time.Duration
	for b.Loop() {
		took = zoneFailOver(b, 51)
	}
	b.ReportMetric(inLeases(took), "leases")
	b.ReportMetric(0, "ns/op")
}
