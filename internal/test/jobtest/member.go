package jobtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/termination"
)

// Timeout is that of the jobs of a [Member].
const Timeout = 500 * time.Millisecond

// Member is the program of one process of a [Cluster]. It obeys the lines of its input
// until that closes, and answers each with a line that begins with "done".
func Member(t netsim.Transport) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_, size := t.Members()
	return netsim.Serve(ctx, t, func(ctx context.Context, n *netsim.Node) error {
		m := &member{self: n.Index()}
		m.work = job.Join(ctx, n, "work", Graph, Process, job.Timeout(Timeout), job.AtLeast(size))
		m.hold = job.Join(ctx, n, "hold", nil, hold, job.Timeout(Timeout), job.AtLeast(size))
		m.walk = job.Join(ctx, n, "walk", nil, m.crawl, job.Timeout(Timeout))
		go func() { // no goroutine of netsim's, like a handler of HTTP
			defer cancel()
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				fmt.Println("done", strings.ReplaceAll(m.obey(ctx, lines.Text()), "\n", " "))
			}
		}()
		_, err := n.Select(ctx)
		return err
	})
}

type member struct {
	self   int
	serial int
	work   *job.Job[Order, int]
	hold   *job.Job[bool, bool]
	walk   *job.Job[crawl, map[string]int]
	memo   termination.Memo[int]
	visits atomic.Int64
}

func (m *member) obey(ctx context.Context, line string) string {
	switch command, rest, _ := strings.Cut(line, " "); command {
	case "work":
		return fmt.Sprint(m.workAll(ctx))
	case "hold":
		_, err := m.hold.Run(ctx, true)
		return fmt.Sprint(err)
	case "walk":
		var c crawl
		testenv.Must(fmt.Sscan(rest, &c.Round, &c.Keys, &c.Victim, &c.Until))
		return m.walkAll(ctx, c)
	default: // what it has used so far
		return fmt.Sprint(m.visits.Load(), int64(testenv.CPUTime()), peakMemory())
	}
}

// retry tries again after a loss, which a busy machine can bring about at any time.
func retry[R any](attempt func() ([]R, error)) ([]R, error) {
	for {
		if results, err := attempt(); !errors.Is(err, job.ErrUnavailable) {
			return results, err
		}
	}
}

func (m *member) workAll(ctx context.Context) error {
	for i := range Workloads {
		results, err := retry(func() ([]int, error) {
			m.serial++
			return m.work.Run(ctx, Order{i, m.serial})
		})
		if err == nil {
			err = Order{i, m.serial}.Check(results)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hold waits until its attempt fails, on a context that never ends.
func hold(_ context.Context, n *netsim.Node, _ bool) (bool, error) {
	fmt.Println("holding")
	defer fmt.Println("released")
	return false, n.Sleep(context.Background(), time.Hour)
}

// A crawl is a walk in which one member, after so many visits, waits to be killed.
type crawl struct {
	Round               string
	Keys, Victim, Until int
}

func (m *member) crawl(ctx context.Context, n *netsim.Node, c crawl) (map[string]int, error) {
	return termination.Walk(ctx, n, &m.memo, c.Round, []string{"0"}, func(ctx context.Context, n *netsim.Node, key string) (int, []string, error) {
		if m.visits.Add(1) > int64(c.Until) && m.self == c.Victim {
			fmt.Println("holding")
			return 0, nil, n.Sleep(ctx, time.Hour)
		}
		number, next := Links(key, c.Keys)
		return number, next, nil
	}, termination.Limit(8))
}

// walkAll returns how many keys have the right value, and how many shares they came in.
func (m *member) walkAll(ctx context.Context, c crawl) string {
	shares, err := retry(func() ([]map[string]int, error) { return m.walk.Run(ctx, c) })
	if err != nil {
		return err.Error()
	}
	found := make([]bool, c.Keys)
	count := 0
	for _, share := range shares {
		for key, number := range share {
			if fmt.Sprint(number) != key || found[number] {
				return fmt.Sprintf("the key %s is repeated, or has the value %d", key, number)
			}
			found[number] = true
			count++
		}
	}
	return fmt.Sprintf("%d keys in %d shares", count, len(shares))
}

// peakMemory is all that the runtime has ever asked of the system.
func peakMemory() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Sys
}
