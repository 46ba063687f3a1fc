package election_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/election/internal/lease"
	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

// These tests are of what an operator sees: logs, statuses, and folders that outlast an upgrade.

// A logbook is the default log, with each line's time in whole leases.
type logbook struct {
	mu    sync.Mutex
	began time.Time
	lines []string
}

// keepLog is for a test that is not parallel.
func keepLog(t *testing.T) *logbook {
	book, before := &logbook{began: time.Now()}, slog.Default()
	output, flags := log.Writer(), log.Flags()
	slog.SetDefault(slog.New(slog.NewTextHandler(book, nil)))
	t.Cleanup(func() {
		slog.SetDefault(before)
		log.SetOutput(output)
		log.SetFlags(flags)
	})
	return book
}

func (b *logbook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, text, _ := bytes.Cut(line, []byte("level="))
	b.lines = append(b.lines, fmt.Sprint(int(time.Since(b.began)/l), " ", string(text)))
	return len(line), nil
}

// want checks a part of each line so far.
func (b *logbook) want(t *testing.T, parts ...string) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.EqualFunc(b.lines, parts, strings.Contains) {
		t.Errorf("the log is %q, want %q", b.lines, parts)
	}
}

func TestAWaitIsLoggedAfterTwoLeasesAndThenEachMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book, s := keepLog(t), newService(t, 3)
		s.start(0, s.lead(jobName, election.Diskless()))
		time.Sleep(70 * l)
		s.start(1, s.lead(jobName, election.Diskless()))
		time.Sleep(l + l/4)
		s.start(2, s.lead(jobName, election.Diskless()))
		time.Sleep(5 * l)
		book.want(t, `2 WARN msg="parley: members [1 2] do not answer`, `62 WARN msg="parley: members [1 2]`, `71 WARN msg="parley: members [2]`)
	})
}

func TestAReplicaThatCannotSendLogsWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book, s := keepLog(t), newService(t, 2)
		s.dead.Store(0, true)
		s.start(0, s.lead(jobName, election.Diskless()))
		time.Sleep(3 * l)
		book.want(t, `member=0 members=2 last_loss="the work failed"`)
	})
}

func TestAMisspeltNameIsLoggedAndNeverReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book, s := keepLog(t), newService(t, 3)
		s.start(0, s.lead("billing", election.Diskless()))
		s.start(1, s.lead("billing", election.Diskless()))
		s.start(2, s.lead("biling\n", election.Diskless(), election.Watch(func(election.Term) { t.Error("it is ready") })))
		time.Sleep(12 * l)
		book.want(t, `with this name" name="biling\n" member=2`)
	})
}

func TestStatusFollowsTheRoster(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, nodes := newService(t, 3), make(chan *netsim.Node, 1)
		process := s.lead(jobName, election.Diskless())
		s.start(0, func(ctx context.Context, n *netsim.Node) error {
			nodes <- n
			return process(ctx, n)
		})
		s.start(1, process)
		n := <-nodes
		want := func(took time.Duration, voting bool, waiting string, up ...bool) {
			t.Helper()
			began := time.Now()
			got := testenv.Must(n.Status(t.Context()))
			testenv.Same(t, "the time taken", time.Since(began).Round(time.Millisecond), took.Round(time.Millisecond))
			got.Waiting, _, _ = strings.Cut(got.Waiting, ",")
			testenv.Same(t, "the status", got, netsim.Status{Up: up, Voting: voting, Waiting: waiting})
		}
		time.Sleep(l)
		want(l/3, false, "members [2] do not answer", true, true, false)
		s.start(2, process)
		time.Sleep(3 * l)
		want(2*time.Millisecond, true, "", true, true, true)
		s.kill(1)
		want(l/3, true, "", true, false, true)
	})
}

// The README's program wrote these folders, with a lease of 2 s: the first in a release that
// had no rosters, and the second after an upgrade. Never write them again. In a bubble it is
// the year 2000, so only the folders can make a token as high as theirs.
func TestStoredFoldersAreHonoured(t *testing.T) {
	t.Parallel()
	for folder, token := range map[string]int64{"without-roster": 1798601963112202, "roster-v1": 1798601982235657} {
		inBubble(t, folder, func(t *testing.T) {
			s, dir := newService(t, 3), t.TempDir()
			testenv.Check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", folder))))
			// Only one folder is left, and its member does not stand.
			testenv.Check(t, os.RemoveAll(filepath.Join(dir, "node-1")), os.RemoveAll(filepath.Join(dir, "node-2")))
			s.start(0, func(ctx context.Context, n *netsim.Node) error {
				testenv.Same(t, "the user's data", string(n.Load("greeting")), "hello")
				return election.Lead(ctx, n, "billing", nil, election.Lease(l))
			}, netsim.StateDir(dir))
			s.start(1, s.lead("billing"), netsim.StateDir(t.TempDir()))
			s.start(2, s.lead("billing"), netsim.StateDir(t.TempDir()))
			if took := s.timeUntilLed(1, l/100); took < l/2+2*l {
				t.Errorf("there was a leader after %v, before the stored lease had run out", took)
			}
			testenv.Same(t, "the token", s.latest("billing").Token, token+1)
		})
	}
}

// The test plays a leader of a release that had no rosters, which still runs beside the list.
func TestNobodyFoundsBesideAnOlderRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book, s := keepLog(t), newService(t, 1)
		s.start(0, s.lead("billing", election.Diskless()))
		s.size = 2
		old, release := s.connect(1)
		defer release()
		header := wire.Header{Size: 2, From: 1, To: 0, Name: "election.Lead/v1/billing", Type: "lease.Message"}
		renewal := testenv.Must(wire.Pack(header, lease.Message{Kind: lease.Renew, Term: lease.Term{Node: 1, Token: 7}}))
		for range 20 {
			testenv.Check(t, old.Send(t.Context(), 0, renewal))
			time.Sleep(l / 4)
		}
		testenv.Same(t, "the token", s.latest("billing").Token, 0)
		book.want(t, "restart every member with this one")
		wantWithin(t, "the upgrade", s.timeUntilLed(1, l/100), 2)
	})
}

// A set of one starts while its broker is down, beside one that leads.
func TestALoneReplicaFoundsNothingWithoutItsBroker(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newService(t, 1)
		s.broker = "memory"
		s.start(0, s.lead(jobName, election.Diskless()))
		stopFirst := s.stops[0]
		s.timeUntilLed(1, l/100)
		first := s.latest(jobName)
		s.dead.Store(0, true)
		s.start(0, s.lead(jobName, election.Diskless()))
		time.Sleep(5 * l)
		s.dead.Clear()
		time.Sleep(5 * l)
		testenv.Same(t, "the token", s.latest(jobName).Token, first.Token)
		stopFirst()
		wantWithin(t, "the switch", s.timeUntilLed(1, l/100), 2.2)
	})
}

func TestServeEndsIfTheRosterCannotBeSaved(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, dir := newService(t, 1), t.TempDir()
		transport, release := s.connect(0)
		defer release()
		err := netsim.Serve(t.Context(), transport, func(ctx context.Context, n *netsim.Node) error {
			if err := os.RemoveAll(filepath.Join(dir, "node-0", "roster")); err != nil {
				return nil // Windows keeps a file that is open
			}
			return s.lead(jobName)(ctx, n)
		}, netsim.StateDir(dir))
		if runtime.GOOS != "windows" {
			testenv.WantError(t, err, "saving the roster")
		}
		testenv.Same(t, "the token", s.latest(jobName).Token, 0)
	})
}
