package trace

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var errDisk = errors.New("the disk is full")

func diskFull(context.Context, *netsim.Node) error { return errDisk }

// listen waits for a message that never comes, and hides the error's type.
func listen(ctx context.Context, n *netsim.Node) error {
	_, err := netsim.Open[string](n, "news").Recv(ctx)
	return fmt.Errorf("recv: %v", err) //nolint:errorlint // as users do
}

// recordEnding records three nodes. Node 1 does p, while the others listen.
func recordEnding(t *testing.T, r *Recorder, p netsim.Process, opts ...netsim.Option) error {
	t.Helper()
	_, err := netsim.Run(t.Context(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		if n.Index() != 1 {
			return listen(ctx, n)
		}
		if err := n.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
		return p(ctx, n)
	}, append(opts, netsim.Seed(1), r.Option())...)
	return err
}

// lastWords returns a transcript from the end of its last event on.
func lastWords(t *testing.T, r *Recorder) string {
	t.Helper()
	return strings.Join(lines(written(t, r.WriteText))[len(r.Events()):], "\n")
}

// red lists the points that are drawn as the cause of a failure.
func red(d *diagram) (marks []string) {
	for _, p := range d.Points {
		if p.Bad {
			marks = append(marks, fmt.Sprint(p.Kind, " ", d.Lanes[p.Lane].Node))
		}
	}
	slices.Sort(marks)
	return marks
}

func TestEveryEndingIsToldAndMarked(t *testing.T) {
	t.Parallel()
	inChild := func(child netsim.Process) netsim.Process {
		return func(ctx context.Context, n *netsim.Node) error {
			n.Go(ctx, "worker", child)
			return listen(ctx, n)
		}
	}
	panics := func(context.Context, *netsim.Node) error { panic("no such key") }
	flood := func(_ context.Context, n *netsim.Node) error {
		for c := netsim.Open[int](n, "flood"); c.SendTo(0, 1) == nil; {
		}
		return nil
	}
	stop := func(_ context.Context, n *netsim.Node) error {
		n.Stop()
		return nil
	}
	const stack = `panic: no such key\n\n\tgoroutine .*\n\t.*\n\t\t`
	for name, c := range map[string]struct {
		process netsim.Process
		words   string
		red     []string
	}{
		"error":       {diskFull, `^The run failed:\n\t.*node 1: the disk is full$`, []string{"return 1"}},
		"panic":       {panics, `^The run failed:\n\t.*node 1: ` + stack, []string{"return 1"}},
		"child":       {inChild(diskFull), `^The run failed:\n\t.*node 1: .*the disk is full$`, []string{"failure 1"}},
		"child panic": {inChild(panics), `^The run failed:\n\t.*node 1: .*` + stack, []string{"failure 1"}},
		"limit":       {flood, `^The run failed:\n\t.*too many messages`, []string{"failure 1"}},
		"deadlock":    {listen, `^The run failed:\n\t.*deadlock.*\n\t\tnode 0 waits on "news"`, []string{"wait 0", "wait 1", "wait 2"}},
		"stop":        {stop, `^The run ended without an error when .* called Stop\.$`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var r Recorder
			err := recordEnding(t, &r, c.process, netsim.Virtual(), netsim.MaxMessages(4))
			if got := lastWords(t, &r); !regexp.MustCompile(c.words).MatchString(got) {
				t.Errorf("the run's error is %v, and the transcript ends:\n%s", err, got)
			}
			d := layOut(r.snapshot())
			if diff := cmp.Diff(c.red, red(d)); diff != "" {
				t.Errorf("red marks (-want +got):\n%s", diff)
			}
			for _, cause := range d.Points {
				for _, p := range d.Points {
					if (cause.Bad || cause.Kind == stopPoint) && !p.Bad && strings.HasPrefix(p.Text, "recv:") && p.Row <= cause.Row {
						t.Errorf("the effect %+v is not below its cause %+v", p, cause)
					}
				}
			}
		})
	}
}

func TestOnlyTheCauseOfALiveFailureIsRed(t *testing.T) {
	t.Parallel()
	for range 20 {
		var r Recorder
		err := recordEnding(t, &r, diskFull)
		if got := red(layOut(r.snapshot())); !slices.Equal(got, []string{"return 1"}) {
			t.Fatalf("red marks %q for %v", got, err)
		}
	}
}

func TestFail(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fail func(runErr error) error
		want string
	}{
		"nil":             {func(error) error { return nil }, "netsim (seed 1): node 1: the disk is full"},
		"the run's error": {func(err error) error { return err }, "netsim (seed 1): node 1: the disk is full"},
		"wrapped":         {func(err error) error { return fmt.Errorf("saving: %w", err) }, "saving: netsim (seed 1): node 1: the disk is full"},
		"another":         {func(error) error { return errors.New("two\nlines") }, "netsim (seed 1): node 1: the disk is full\n\ttwo\n\tlines"},
	} {
		var r Recorder
		r.Fail(c.fail(recordEnding(t, &r, diskFull, netsim.Virtual())))
		if diff := cmp.Diff("The run failed:\n\t"+c.want, lastWords(t, &r)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEachRunHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	var r Recorder
	if err := recordEnding(t, &r, diskFull, netsim.Virtual()); !errors.Is(err, errDisk) {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := netsim.Run(t.Context(), topology.Complete(2), chatter(3), netsim.Virtual(), r.Option()); err != nil {
			t.Fatal(err)
		}
	}
	r.Fail(errors.New("two leaders"))
	want := []outcome{
		{Verdict: failed, Headline: "The run failed", Errors: []string{"netsim (seed 1): node 1: the disk is full"}},
		{Verdict: passed, Headline: "The run ended without an error"},
		{Verdict: failed, Headline: "A check failed after the run", Errors: []string{"two leaders"}},
	}
	d := layOut(r.snapshot())
	if diff := cmp.Diff(want, d.Outcomes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := red(d); !slices.Equal(got, []string{"return 1"}) || len(d.Rules) != 3 {
		t.Errorf("red marks %q, rules %v", got, d.Rules)
	}
}

func TestARefusedRunSaysSo(t *testing.T) {
	t.Parallel()
	var r Recorder
	err := recordEnding(t, &r, diskFull, netsim.Drop(2))
	r.Fail(err)
	if err == nil || !strings.HasPrefix(lastWords(t, &r), "The run failed:\n\t"+err.Error()) {
		t.Errorf("the error is %v, and the transcript:\n%s", err, lastWords(t, &r))
	}
}
