package browsertest

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
)

func TestFailureFoundAfterTheRun(t *testing.T) {
	const replay = `explore.Replay("v1:058362::m2-0,m1-0")`
	rec := record(t, 3, poll)
	rec.SetTitle("A stale cache")
	rec.SetNames("reader", "cache")
	rec.SetReplay(replay)
	rec.Fail(errors.New("the cache holds version 1"))
	p := open(t, rec)
	p.wantText("title", "A stale cache")
	p.wantText("outcomes", "A check failed after the run", "the cache holds version 1")
	p.wantPainted("node 0 (reader)", "node 1 (cache)", "node 2")
	if got := eval[string](p, "document.title"); got != "A stale cache" {
		t.Errorf("the tab's title is %q", got)
	}
	p.wantText("again", "To run it again, pass this option to the scenario")
	p.press("Copy")
	if got := eval[string](p, "String(getSelection())"); got != replay {
		t.Errorf("Copy selected %q", got)
	}
}

func TestWhatFollowsTheEndIsBelowIt(t *testing.T) {
	farewell := func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "news")
		_, err := c.Recv(ctx)
		n.Logf("bye")
		return errors.Join(err, c.SendTo(2, "bye"))
	}
	for name, c := range map[string]struct {
		last netsim.Process
		end  string
	}{
		"deadlock": {farewell, "wait"},
		"error":    {diskFull, "return"},
		"stop":     {stop, "stop"},
	} {
		t.Run(name, func(t *testing.T) {
			p := open(t, record(t, 3, func(ctx context.Context, n *netsim.Node) error {
				if n.Index() < 2 {
					return farewell(ctx, n)
				}
				return c.last(ctx, n)
			}))
			for node := range 2 {
				p.wantAbove(at(2, c.end), at(node, "note"))
				p.wantAbove(at(2, c.end), at(node, "send"))
			}
			p.clickItem(at(0, "note"))
			p.wantText("details", "bye", "The run had already ended.")
		})
	}
}

func TestDeadlockMarksEachWaiter(t *testing.T) {
	p := open(t, record(t, 4, relay(1, only(2, func(context.Context, *netsim.Node) error { return nil }))))
	p.wantText("outcomes", "The run failed", "deadlock", `node 3 waits on "news"`)
	p.wantLegend("waiting 3")
	p.wantPainted(`waits on "news"`)
	for _, node := range []int{0, 1, 3} {
		if !p.coloured(at(node, "wait"), "bad") || p.coloured(at(node, "return"), "bad") {
			t.Errorf("on node %d, the wait should be red and the return not", node)
		}
	}
	p.press("Show the cause")
	p.wantChosen("node 0 was waiting")
	p.wantText("details", "runs_test.go:")
}

func TestOnlyTheCauseIsRed(t *testing.T) {
	inChild := func(child netsim.Process) netsim.Process {
		return func(ctx context.Context, n *netsim.Node) error {
			n.Go(ctx, "worker", child)
			return listen(ctx, n)
		}
	}
	flood := func(_ context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "flood")
		for c.SendTo(0, 1) == nil {
		}
		return nil
	}
	for name, c := range map[string]struct {
		process    netsim.Process
		kind, text string
	}{
		"error":       {diskFull, "return", "the disk is full"},
		"child":       {inChild(diskFull), "failure", "the disk is full"},
		"child_panic": {inChild(func(context.Context, *netsim.Node) error { panic("no such key") }), "failure", "panic: no such key"},
		"limit":       {flood, "failure", "too many messages"},
	} {
		t.Run(name, func(t *testing.T) {
			p := open(t, record(t, 5, relay(1, only(3, c.process)), netsim.MaxMessages(8)))
			p.wantText("outcomes", "The run failed", "node 3", c.text)
			p.wantLegend("failure 1")
			p.wantPainted(c.text)
			if !p.coloured(at(3, c.kind), "bad") {
				t.Error("the cause is not red")
			}
			for _, node := range []int{0, 1, 2, 4} {
				if p.coloured(at(node, "return"), "bad") {
					t.Errorf("bystander %d is red", node)
				}
			}
			p.press("failure")
			p.wantChosen("node 3")
			p.wantText("details", c.text)
		})
	}
}

func TestASuccessHasNoRed(t *testing.T) {
	p := open(t, record(t, 4, gossip(2, only(1, stop)), netsim.Drop(0.4), netsim.Crash(3, 3e6)))
	p.wantText("outcomes", "The run ended without an error", "called Stop")
	p.wantLegend("crash 1")
	p.wantNoRed()
}

func TestAStackKeepsItsLines(t *testing.T) {
	p := open(t, record(t, 2, relay(1, only(1, func(context.Context, *netsim.Node) error { panic("no such key") }))))
	p.press("Show the cause")
	for _, id := range []string{"outcomes", "details"} {
		p.wantText(id, "panic: no such key\n\ngoroutine ", "\n\t", "outcome_test.go:")
		if got := p.text(id); strings.Contains(got, `\n`) {
			t.Errorf("#%s has an escaped line break:\n%s", id, got)
		}
	}
}

func TestALongRunOpensAtItsFailure(t *testing.T) {
	p := open(t, record(t, 3, relay(100, only(1, diskFull))))
	if cause := at(1, "return"); !p.inView(cause) || !p.coloured(cause, "bad") {
		t.Error("the cause cannot be seen")
	}
}

func TestNothingRecorded(t *testing.T) {
	p := open(t, new(trace.Recorder))
	p.keys("o0+")
	p.wantPainted("No events were recorded")
}

// The page comes from a server here, which would see anything that it loaded.
func TestUsersHTMLStaysText(t *testing.T) {
	const markup = `</script></title><img src=x onerror="window.ran=1"><b>&amp;`
	pageWith := func(text string) (p tab, requests *atomic.Int64) {
		rec := record(t, 2, func(_ context.Context, n *netsim.Node) error {
			n.Logf("%s", text)
			if n.Index() == 1 {
				return errors.New("run " + text)
			}
			return netsim.Open[string](n, text).SendTo(1, text)
		})
		rec.SetTitle(text)
		rec.SetNames(text, text)
		rec.SetReplay(text)
		rec.Fail(errors.New("check " + text))
		html, requests := pageOf(t, rec), new(atomic.Int64)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/favicon.ico" {
				requests.Add(1)
			}
			_, _ = w.Write(html)
		}))
		t.Cleanup(server.Close)
		p = visit(t, server.URL, 1000)
		p.press("Show the cause")
		return p, requests
	}
	const tags = `[...document.querySelectorAll("*")].map(e => e.tagName)`
	plain, _ := pageWith("plain")
	want := eval[[]string](plain, tags)

	p, requests := pageWith(markup)
	if diff := cmp.Diff(want, eval[[]string](p, tags)); diff != "" {
		t.Errorf("the elements changed (-want +got):\n%s", diff)
	}
	p.wantText("title", markup)
	p.wantText("replay", markup)
	p.wantText("outcomes", "run "+markup, "check "+markup)
	p.wantText("details", "node 1 ("+markup+")", "run "+markup)
	p.wantPainted("0 </script></title>")
	if got := eval[string](p, "document.title"); got != markup {
		t.Errorf("the tab's title is %q", got)
	}
	if eval[bool](p, `"ran" in window`) || requests.Load() != 1 {
		t.Errorf("the markup ran, or loaded something: %d requests", requests.Load())
	}
}
