package explore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/parley/parley/internal/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

func TestFailureIsShrunk(t *testing.T) {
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
	for seed := range uint64(10) {
		r := explore.Sample(t.Context(), noise, explore.Seed(seed), explore.MaxDrops(1))
		expect(t, r, explore.Fails, "the bug")
		if fields := strings.Split(r.Schedule, ":"); fields[3] != "m2-0,g0" || strings.Contains(fields[2], "d") {
			t.Errorf("seed %d: got %q, want just the arrival from node 2 and the error", seed, r.Schedule)
		}
	}
}

// Whatever a random program does in a sampled run, its schedule does again.
func TestSchedulesReplay(t *testing.T) { forEachKind(t, schedulesReplay) }

func schedulesReplay(t *testing.T, randomProgram func(uint64) program) {
	replayed := 0
	for seed := range uint64(testenv.Size(quick(50, 200), 2000)) {
		p := randomProgram(seed)
		seen, target := map[string]bool{}, ""
		r := explore.Sample(t.Context(), func(ctx context.Context, opt netsim.Option) error {
			got := p.outcome(ctx, opt)
			if seen[got] = true; len(seen) == 3 && target == "" {
				target = got
			}
			return failsOn(target)(got)
		}, append(p.options(), explore.MaxRuns(12))...)
		if r.Verdict == explore.Incomplete {
			continue
		}
		expect(t, r, explore.Fails)
		if replayed++; p.outcome(t.Context(), explore.Replay(r.Schedule)) != target {
			t.Errorf("program %d: %q gives\n%s\nwant\n%s", seed, r.Schedule, p.outcome(t.Context(), explore.Replay(r.Schedule)), target)
		}
	}
	if replayed < 10 {
		t.Errorf("only %d programs had a schedule to replay", replayed)
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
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
		{s, "v3:" + good[3:], "version 3"},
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

// Users keep schedules in their tests. Each line of the file has the seed of a
// random program, a version 1 schedule, and the outcome. Never write it anew: if
// this test fails, the change needs a new version of the format.
func TestStoredSchedulesStillReplay(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(stored)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		seed, err := strconv.ParseUint(fields[0], 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		if got := randomProgram(seed).outcome(t.Context(), explore.Replay(fields[1])); got != fields[2] {
			t.Errorf("program %d under %s:\ngot  %s\nwant %s", seed, fields[1], got, fields[2])
		}
	}
}
