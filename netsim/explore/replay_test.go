package explore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

func TestFailureIsShrunk(t *testing.T) {
	t.Parallel()
	// Nodes 3 and 4 have nothing to do with the bug, and neither do the faults.
	noise := on(5, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "talk")
		switch n.Index() {
		case 0:
			msg, err := c.Recv(ctx)
			if err == nil && msg.From == 2 {
				return errBug
			}
			return nil
		case 1, 2:
			return c.SendTo(0, 0)
		}
		for i := range 10 {
			if err := c.SendTo(7-n.Index(), i); err != nil {
				return err
			}
		}
		return nil
	})
	for seed := range uint64(testenv.Quick(3, 10)) {
		r := explore.Sample(t.Context(), noise, explore.Seed(seed), explore.MaxDrops(1))
		expect(t, r, explore.Fails, "the bug")
		if fields := strings.Split(r.Schedule, ":"); fields[3] != "m2-0,g0" || strings.Contains(fields[2], "d") {
			t.Errorf("seed %d: got %q, want just the arrival from node 2 and the error", seed, r.Schedule)
		}
	}
}

// Whatever a random program does in a sampled run, its schedule does again.
func TestSchedulesReplay(t *testing.T) {
	t.Parallel()
	forEachKind(t, schedulesReplay)
}

func schedulesReplay(t *testing.T, randomProgram func(uint64) program) {
	replayed := 0
	for seed := range uint64(testenv.Size(testenv.Quick(6, 60), 2000)) {
		p := randomProgram(seed)
		seen, target := map[string]bool{}, ""
		r := explore.Sample(t.Context(), func(ctx context.Context, opt netsim.Option) error {
			got := p.outcome(ctx, opt)
			seen[got] = true
			if len(seen) == 3 && target == "" {
				target = got
			}
			return failsOn(target)(got)
		}, append(p.options(), explore.MaxRuns(12))...)
		if r.Verdict == explore.Incomplete {
			continue
		}
		expect(t, r, explore.Fails)
		replayed++
		if p.outcome(t.Context(), explore.Replay(r.Schedule)) != target {
			t.Errorf("program %d: %q gives\n%s\nwant\n%s", seed, r.Schedule, p.outcome(t.Context(), explore.Replay(r.Schedule)), target)
		}
	}
	if replayed < testenv.Quick(1, 10) {
		t.Errorf("only %d programs had a schedule to replay", replayed)
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	t.Parallel()
	s := gather([]string{"AB", "CD"}, failsOn("CDAB"))
	good := explore.Exhaust(t.Context(), s).Schedule
	if err := s(t.Context(), explore.Replay(" "+good+"\n")); !errors.Is(err, errBug) {
		t.Fatalf("%q with space around it gave %v", good, err)
	}
	const foreign = "belongs to another program"
	for _, c := range []struct {
		s              explore.Scenario
		schedule, want string
	}{
		{s, "", "malformed schedule"},
		{s, "v4:" + good[3:], "version 4"},
		{s, "v2:" + good[3:], foreign},
		{s, good + ",", "is not understood"},
		{s, good[:strings.LastIndex(good, ",")], foreign},
		{s, good + ",m1-0,m1-0,m1-0", "(a message from node 1 arrives at node 0), which cannot happen"},
		{s, good + ",x9", "it names node 9"},
		{gather([]string{"AB", "CD", "E"}, failsOn("")), good, foreign},
		{gather([]string{"AB", "CDE"}, failsOn("")), good, foreign},
		{firstWins, good, foreign},
		{counter(true), good, foreign},
		{endless, good, foreign},
	} {
		contains(t, fmt.Sprint(c.s(t.Context(), explore.Replay(c.schedule))), c.want)
	}
}

// Users keep schedules in their tests. Each line of these files has the number of a
// program, a schedule, and the outcome. Never write them anew: if this test fails, the
// change needs a new version of the format.
func TestStoredSchedulesStillReplay(t *testing.T) {
	t.Parallel()
	for file, outcome := range map[string]func(program uint64, replay netsim.Option) string{
		"v1.txt":       func(n uint64, opt netsim.Option) string { return randomProgram(n).outcome(t.Context(), opt) },
		"v2.txt":       func(n uint64, opt netsim.Option) string { return randomService(n).outcome(t.Context(), opt) },
		"v2-timed.txt": func(n uint64, opt netsim.Option) string { return gossip(t.Context(), int(n), opt) },
	} {
		stored, err := os.ReadFile(filepath.Join("testdata", file))
		if err != nil || len(stored) == 0 {
			t.Fatal(file, err)
		}
		for line := range strings.Lines(string(stored)) {
			fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
			n, err := strconv.ParseUint(fields[0], 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			if got := outcome(n, explore.Replay(fields[1])); got != fields[2] {
				t.Errorf("%s, program %d under %s:\ngot  %s\nwant %s", file, n, fields[1], got, fields[2])
			}
		}
	}
}

// gossip has each node, for a second, save what it hears and pass on a count. It returns
// when each life began and what it found, and when each node last heard something.
func gossip(ctx context.Context, nodes int, opt netsim.Option) string {
	var lives []string
	heard := make([]time.Duration, nodes)
	start := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	stats, err := netsim.Run(ctx, topology.Complete(nodes), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[int](n, "gossip")
		lives = append(lives, fmt.Sprint(n.Index(), "@", n.Wall().Sub(start), ":", len(n.Load("heard"))))
		for n.Wall().Sub(start) < time.Second {
			if err := c.SendTo((n.Index()+1+n.Rand().IntN(nodes-1))%nodes, 0); err != nil {
				return err
			}
			_, ok, err := recvWithin(ctx, n, c, patience)
			if ok {
				heard[n.Index()] = n.Wall().Sub(start)
				n.Store("heard", append(n.Load("heard"), 0))
				err = n.Sync(ctx)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, opt, netsim.Jitter(0, 20*time.Millisecond), netsim.Chaos(200*time.Millisecond, time.Second))
	return fmt.Sprint(lives[min(nodes, len(lives)):], heard, stats.Sent, stats.Received, stats.Dropped, err)
}
