package browsertest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

// asJob has member 0 run p on four nodes, until no member is lost meanwhile.
func asJob(p netsim.Process) netsim.Process {
	four := func(int, int) topology.Graph { return topology.Complete(4) }
	return func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "crawl", four, func(ctx context.Context, n *netsim.Node, _ int) (int, error) { return 0, p(ctx, n) })
		if n.Index() > 0 {
			_, err := n.Select(ctx)
			return err
		}
		for {
			if _, err := j.Run(ctx, 0); !errors.Is(err, job.ErrUnavailable) {
				n.Stop()
				return err
			}
		}
	}
}

// inJob is the expression for the first point of a kind, of a job's node on a member.
func inJob(member, node int, kind string) string {
	return fmt.Sprintf("points.find(p => (l => l.job && l.node === %d && l.jobNode === %d)(lanes[p.lane]) && p.kind === %q)", member, node, kind)
}

func TestAJobShowsItsOwnMessages(t *testing.T) {
	rec := record(t, 2, asJob(relay(1, func(ctx context.Context, n *netsim.Node) error {
		n.Logf("has the token")
		return n.Sleep(ctx, time.Minute)
	})), netsim.Crash(1, time.Second))
	p := open(t, rec)
	p.press("Fit")
	p.wantPainted("node 1", "crawl 3", `"token`, "has the token", "crashed")
	p.wantNoRed()
	if got := eval[[]string](p, "kinds.map(k => k.conn)"); len(got) != 1 || got[0] != "ring" {
		t.Errorf("the conversations are %q, want the job's own alone", got)
	}

	p.clickItem(inJob(1, 2, "recv"))
	p.keys("o")
	p.wantChosen("crawl node 1 on node 0 sent #")
	p.wantText("details", "to crawl node 2 on node 1")
	if !eval[bool](p, "state.lit.has("+at(0, "note")+")") {
		t.Error("the note with which the attempt begins is not among the causes")
	}
	p.wantAbove(inJob(1, 3, "note"), at(1, "crash"))
	p.wantAbove(at(1, "crash"), inJob(0, 2, "recv")) // the second attempt has the survivor alone

	var text strings.Builder
	if err := rec.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(text.String()) {
		if strings.Contains(line, "crawl node 3 on node 1") {
			p.search(line)
			p.wantChosen("crawl node 3 on node 1")
		}
	}
	p.search("crawl node 3")
	p.wantChosen("crawl node 3 on node 1 received")
}

func TestAJobThatHangsShowsWhoWaits(t *testing.T) {
	t.Run("the_attempt_ends", func(t *testing.T) {
		p := open(t, record(t, 2, asJob(relay(1, listen))))
		p.wantText("outcomes", "The run failed", "deadlock")
		p.search(`crawl node 2 on node 1 note waits on "news"`)
		p.wantText("details", "runs_test.go:")
		p.wantAbove("state.chosen", inJob(1, 2, "return"))
		p.wantAbove("state.chosen", inJob(1, 3, "return"))
		if !eval[bool](p, "lanes.every(lane => lane.lives.length === 1)") {
			t.Error("a node lives again after it has returned")
		}
		p.keys(kb.Escape)
	})
	t.Run("the_run_ends", func(t *testing.T) {
		p := open(t, record(t, 2, asJob(relay(1, only(0, diskFull))), netsim.MaxTime(500*time.Millisecond)))
		if !p.coloured(inJob(1, 2, "wait"), "bad") {
			t.Error("the wait of the job's node is not red")
		}
	})
}
