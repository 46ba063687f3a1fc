package trace

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestEventsAreWhatAnObserverSees(t *testing.T) {
	t.Parallel()
	var want []netsim.Event
	r, _ := recordRun(t, topology.Complete(3), chatter(8), netsim.Observe(func(e netsim.Event) { want = append(want, e) }))
	clear(r.Events()) // the caller's own
	if diff := cmp.Diff(want, r.Events()); diff != "" || len(want) == 0 {
		t.Errorf("%d events (-want +got):\n%s", len(want), diff)
	}
}

func TestBodyIsShownAsItWasSent(t *testing.T) {
	t.Parallel()
	r, _ := recordRun(t, topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[[]string](n, "c")
		if n.Index() == 0 {
			return c.Send(0, []string{"before"})
		}
		for range 2 {
			m, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			m.Body[0] = "after"
		}
		return nil
	}, netsim.Duplicate(1))
	for name, write := range writers {
		got := written(t, func(w io.Writer) error { return write(r, w) })
		if strings.Count(got, `"before`) < 2 || strings.Contains(got, `"after`) {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestPanickingStringDoesNotFailTheRun(t *testing.T) {
	t.Parallel()
	r, _ := recordRun(t, topology.Complete(1), func(_ context.Context, n *netsim.Node) error {
		return netsim.Open[explodes](n, "c").Send(netsim.Self, explodes{})
	})
	if got := written(t, r.WriteText); !strings.Contains(got, "panicked: boom") {
		t.Error(got)
	}
}

func TestWritingDuringARun(t *testing.T) {
	t.Parallel()
	var r Recorder
	_, err := netsim.Run(t.Context(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		n.Logf("here")
		for name, write := range writers {
			var out strings.Builder
			if err := write(&r, &out); err != nil || !strings.Contains(out.String(), "here") {
				t.Errorf("%s lacks the note; error %v", name, err)
			}
		}
		return chatter(5)(ctx, n)
	}, r.Option())
	if err != nil {
		t.Fatal(err)
	}
}

func TestMessagesWithOneIDAreKeptApart(t *testing.T) {
	t.Parallel()
	r := replay(
		msg(netsim.EventSend, 0, 1, 1, says("ours")),
		msg(netsim.EventRecv, 1, 2, 1, says("another host's")),
		msg(netsim.EventRecv, 1, 0, 1, nil),
		msg(netsim.EventSend, 0, 1, 1, says("the next run's")),
		msg(netsim.EventRecv, 1, 0, 1, nil),
	)
	want := []string{
		"node 0  send  #1 to 1    c: ours",
		"node 1  recv  #1 from 2  c: another host's",
		"node 1  recv  #1 from 0  c: ours",
		"node 0  send  #1 to 1    c: the next run's",
		"node 1  recv  #1 from 0  c: the next run's",
		"The run has not ended.",
	}
	if diff := cmp.Diff(want, lines(written(t, r.WriteText))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTranscriptOfEveryKind(t *testing.T) {
	t.Parallel()
	odd := msg(netsim.EventSend, 0, 10, 2, 7)
	odd.Conn = "two\nlines"
	r := replay(
		msg(netsim.EventSend, 0, 10, 1, "a\nb"),
		msg(netsim.EventDuplicate, 0, 10, 1, nil),
		odd,
		msg(netsim.EventDrop, 0, 10, 2, nil),
		msg(netsim.EventRecv, 10, 0, 1, nil),
		msg(netsim.EventDiscard, 10, 0, 1, nil),
		local(netsim.EventNote, 0, 1500, "</script>\r\n"),
		local(netsim.EventTimer, 0, 1234567, time.Millisecond),
		local(netsim.EventCrash, 10, time.Second, nil),
		local(netsim.EventReturn, 0, time.Second, errors.New("no\nquorum")),
	)
	want := []string{
		`     0s  node 0   send       #1 to 10   c: "a\nb"`,
		`     0s  node 0   duplicate  #1 to 10   c: "a\nb"`,
		`     0s  node 0   send       #2 to 10   two\nlines: 7`,
		`     0s  node 0   drop       #2 to 10   c: 7`,
		`     0s  node 10  recv       #1 from 0  c: "a\nb"`,
		`     0s  node 10  discard    #1 from 0  c: "a\nb"`,
		`  1.5µs  node 0   note       </script>\r\n`,
		`1.235ms  node 0   timer      1ms`,
		`     1s  node 10  crash`,
		`     1s  node 0   return     no\nquorum`,
		`The run has not ended.`,
	}
	if diff := cmp.Diff(want, lines(written(t, r.WriteText))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	t.Parallel()
	for name, write := range writers {
		var got [2]string
		for i := range got {
			r, _ := recordRun(t, topology.Complete(4), chatter(10), netsim.Virtual(), netsim.Seed(1), netsim.Jitter(0, time.Millisecond))
			got[i] = written(t, func(w io.Writer) error { return write(r, w) })
		}
		if got[0] != got[1] {
			t.Errorf("%s differs between two runs", name)
		}
	}
}

func TestNothingRecorded(t *testing.T) {
	t.Parallel()
	var r Recorder
	if got := written(t, r.WriteText); got != "" {
		t.Errorf("text: %q", got)
	}
	if got := written(t, r.WriteShiViz); got != shiVizEvent+"\n\n" {
		t.Errorf("ShiViz: %q", got)
	}
	if diff := cmp.Diff(&diagram{}, pageData(t, written(t, r.WriteHTML))); diff != "" {
		t.Errorf("HTML:\n%s", diff)
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	t.Parallel()
	pr, pw := io.Pipe()
	pr.Close()
	for name, write := range writers {
		if err := write(replay(local(netsim.EventCrash, 0, 0, nil)), pw); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkTrace(b *testing.B) {
	r, _ := recordRun(b, topology.Complete(16), chatter(5000), netsim.Virtual(), netsim.Seed(1), netsim.Jitter(0, time.Millisecond))
	events := r.Events()
	measure := func(name string, f func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := f(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/event")
		})
	}
	measure("record", func() error { replay(events...); return nil })
	for _, name := range []string{"text", "html", "shiviz"} {
		measure(name, func() error { return writers[name](r, io.Discard) })
	}
}
