package browsertest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
)

func TestAFoundEventStaysInView(t *testing.T) {
	p := open(t, record(t, 60, relay(10, nil)))
	p.search("#410")
	for _, button := range []string{"+", "+", "+", "−", "Fit", "Fit", "−", "−", "−", "Fit", "+"} {
		p.press(button)
		p.wantChosen("#410 ")
	}
}

func TestThePlaceIsKeptWithNothingSelected(t *testing.T) {
	p := open(t, record(t, 3, relay(100, only(1, diskFull))))
	p.do(chromedp.EmulateViewport(700, 500))
	if !p.inView("causes[0]") {
		t.Error("in a smaller window, the failure is out of view")
	}
	const middle = "points[300]"
	eval[bool](p, "(reveal("+middle+"), true)")
	p.do()
	for _, buttons := range [][]string{{"Fit", "Fit"}, {"+", "+", "+"}, {"−"}, {"Fit", "+"}} {
		for _, button := range buttons {
			p.press(button)
		}
		if !p.inView(middle) {
			t.Fatalf("after %q, what was in the middle is out of view", buttons)
		}
	}
}

func TestTheCulpritAmongManyHasARedHeading(t *testing.T) {
	p := open(t, record(t, 200, relay(1, only(173, diskFull))))
	const red = `spied.pixels("bad", inView(spot(causes[0]))[0] - 20, 0, 40, HEADING) > 20`
	for _, button := range []string{"Fit", "Fit", "−"} {
		p.press(button)
		p.wantPainted("173")
		if !eval[bool](p, red) {
			t.Errorf("after %s, the heading is not red", button)
		}
	}
}

// elect has node 2 make a note, and then node 3 fail.
func elect(ctx context.Context, n *netsim.Node) error {
	if n.Index() == 2 {
		n.Logf("I am the leader")
	}
	return only(3, diskFull)(ctx, n)
}

func TestErrorsAndNotesKeepTheirLabels(t *testing.T) {
	for _, c := range []struct {
		nodes int
		width int64
	}{{20, 1000}, {5, 400}, {20, 400}} {
		t.Run(fmt.Sprintf("%d_nodes_in_%d_px", c.nodes, c.width), func(t *testing.T) {
			p := visit(t, save(t, record(t, c.nodes, gossip(1, elect))), c.width)
			p.wantPainted("the disk is full", "I am the leader")
		})
	}
}

func TestANarrowWindowHoldsEverything(t *testing.T) {
	rec := record(t, 5, relay(2, only(3, func(context.Context, *netsim.Node) error { panic("no such key") })))
	rec.SetTitle("A title that is a good deal wider than the window of a telephone")
	rec.SetNames("reader", "cache", "primary", "replica", "writer")
	rec.SetReplay(`explore.Replay("v1:058362::m2-0,m1-0,m2-0,m1-0,m2-0,m1-0,m2-0,m1-0,m2-0,m1-0")`)
	p := visit(t, save(t, rec), 400)
	p.wantPainted("1 ca", "panic: no such key")
	p.press("Show the cause")
	p.wantChosen("node 3 (replica) returned an error")
	const sticksOut = `[...document.querySelectorAll("body, header *, aside, aside *, footer")]
		.filter(e => e.getBoundingClientRect().right > 400 || e.getBoundingClientRect().left < 0).map(e => e.outerHTML)`
	if got := eval[[]string](p, sticksOut); len(got) > 0 {
		t.Errorf("outside the window: %q", got)
	}
	if got := eval[int](p, `document.getElementById("search").offsetWidth`); got < 100 {
		t.Errorf("the search box is %d pixels wide", got)
	}
	if got := eval[int](p, "view.clientHeight"); got < 300 {
		t.Errorf("%d of 800 pixels are left for the diagram", got)
	}
}

// huge records over 100,000 events, among which node 5 crashes and node 3 fails.
func huge(t testing.TB) *trace.Recorder {
	t.Helper()
	rec := record(t, 16, gossip(2200, only(3, diskFull)), netsim.Crash(5, 3*time.Second))
	if n := len(rec.Events()); n < 100_000 {
		t.Fatalf("only %d events", n)
	}
	return rec
}

func TestFaultsStandOutOfAHugeRun(t *testing.T) {
	p := open(t, huge(t))
	p.press("Fit")
	p.wantPainted("the disk is full", "crashed")
	if !p.coloured(at(3, "return"), "bad") || !p.coloured(at(5, "crash"), "fault") {
		t.Error("the failure or the crash cannot be seen")
	}
	const dark = `(data => data.filter((c, i) => i % 4 === 0 && c < 150 && data[i + 3] > 128).length / (data.length / 4))(
		canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data)`
	if got := eval[float64](p, dark); got > 0.05 {
		t.Errorf("%.0f%% of the diagram is a solid block", 100*got)
	}
}

// BenchmarkOpen loads the page of a huge run, up to its first frame.
func BenchmarkOpen(b *testing.B) {
	address := save(b, huge(b))
	p := visit(b, address, 1000)
	for b.Loop() {
		p.do(chromedp.Navigate(address))
	}
}
