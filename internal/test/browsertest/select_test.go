package browsertest

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/parley/parley/netsim/trace"
)

func TestMouseShowsBothMessagesOfADot(t *testing.T) {
	p := open(t, record(t, 3, relay(2, nil)))
	both := []string{"node 1 received #1 from node 0", "node 1 sent #2 to node 2", `"token lap=1"`}
	p.pointAt(p.place(at(1, "recv")))
	p.wantText("tip", both...)

	p.clickItem(at(1, "recv"))
	p.pointAt(5, 5)
	p.wantChosen(both[0])
	p.wantText("details", both...)

	// A triple click selects a line of the panel, which stays.
	xy := eval[[2]float64](p, `(box => [box.x + 20, box.y + 5])(document.querySelector("#details .body").getBoundingClientRect())`)
	p.do(chromedp.MouseClickXY(xy[0], xy[1], chromedp.ClickCount(3)))
	if got := eval[string](p, "String(getSelection())"); strings.TrimSpace(got) != both[2] {
		t.Errorf("selected %q", got)
	}
	p.press("Close")
	if got := p.text("details"); got != "" {
		t.Errorf("the panel stays open: %s", got)
	}
}

func TestSelectionFadesWhatIsUnrelated(t *testing.T) {
	p := open(t, record(t, 3, poll))
	own, concurrent := at(1, "return"), at(2, "return")
	if !p.coloured(concurrent, "ink") {
		t.Fatal("faded from the start")
	}
	p.clickItem(at(1, "recv"))
	if !p.coloured(own, "ink") || p.coloured(concurrent, "ink") {
		t.Error("node 1's return should stay, and node 2's fade")
	}
	p.keys(kb.Escape)
	if !p.coloured(concurrent, "ink") {
		t.Error("still faded after Esc")
	}
}

func TestKeyboardAlone(t *testing.T) {
	p := open(t, record(t, 3, relay(40, nil)))
	for tabs := 0; !eval[bool](p, `document.activeElement.id === "view"`); tabs++ {
		if tabs > 20 {
			t.Fatal("Tab does not reach the diagram")
		}
		p.keys(kb.Tab)
	}
	if eval[string](p, "getComputedStyle(document.activeElement).outlineStyle") == "none" {
		t.Error("the diagram has no focus ring")
	}
	if got := eval[string](p, "document.activeElement.ariaLabel"); !strings.Contains(got, "diagram") {
		t.Errorf("its accessible name is %q", got)
	}
	for _, step := range []struct{ key, want string }{
		{kb.ArrowDown, "node 0 sent #1"},
		{kb.Enter, "node 1 received #1"},
		{kb.ArrowDown, "node 1 sent #2"},
		{"o", "node 2 received #2"},
		{"o", "node 1 sent #2"},
		{kb.ArrowUp, "node 1 received #1"},
		{kb.ArrowUp, "node 1 received #1"},
		{kb.ArrowRight, "node 2 received #2"},
		{kb.End, "node 2 returned"},
		{kb.ArrowLeft, "node 1 returned"},
		{kb.Home, "node 1 received #1"},
	} {
		p.keys(step.key)
		p.wantChosen(step.want)
		if got := eval[string](p, `document.querySelector("[aria-live]").textContent`); !strings.HasPrefix(got, step.want) {
			t.Errorf("a screen reader is told %q, want %q", got, step.want)
		}
	}
	p.keys("/")
	if got := eval[string](p, "document.activeElement.id"); got != "search" {
		t.Errorf("after a slash, the focus is on %q", got)
	}
}

func TestDiscardedLeadsToItsMark(t *testing.T) {
	p := open(t, record(t, 3, poll))
	p.press("discarded")
	p.wantChosen("node 0 discarded #4 from node 2")
	p.keys("o")
	p.wantChosen("node 2 sent #4")
	p.press("Other end")
	p.wantChosen("node 0 discarded #4")
}

func TestKeysWorkWhereverTheFocusIs(t *testing.T) {
	p := open(t, record(t, 3, relay(40, nil)))
	scrolled := func() int { return eval[int](p, "Math.round(view.scrollTop)") }
	p.keys(kb.PageDown)
	if scrolled() < 400 {
		t.Errorf("PageDown on a fresh page scrolled by %d", scrolled())
	}
	p.keys(kb.PageUp)

	for _, focus := range []string{"document.activeElement.blur()", `$("fit").focus()`} {
		eval[bool](p, "("+focus+", true)")
		p.keys(kb.ArrowDown + kb.Enter)
		p.wantChosen("node 1 received #1")
		p.keys(kb.Escape)
	}

	p.keys("/lap=2" + kb.Escape + kb.ArrowDown + "o")
	p.wantChosen("node 1 received #1")
	p.keys(kb.PageDown)
	if scrolled() < 400 {
		t.Errorf("PageDown after a selection scrolled by %d", scrolled())
	}
}

func TestTheSelectedEventComesFirstInThePanel(t *testing.T) {
	p := visit(t, save(t, record(t, 3, relay(2, nil))), 400)
	p.clickItem(at(1, "recv"))
	const firstIsWhole = `(e => e.ariaCurrent === "true" && e.getBoundingClientRect().bottom <= $("details").getBoundingClientRect().bottom)($("entries").firstChild)`
	for _, step := range []struct{ key, want string }{{kb.ArrowDown, "node 1 sent #2"}, {kb.ArrowUp, "node 1 received #1"}} {
		p.keys(step.key)
		p.wantChosen(step.want)
		if !eval[bool](p, firstIsWhole) {
			t.Errorf("the panel does not begin with %q:\n%s", step.want, p.text("details"))
		}
	}
}

func TestCausesStayWithinARun(t *testing.T) {
	rec := new(trace.Recorder)
	for range 2 {
		record(t, 3, relay(1, nil), rec.Option())
	}
	p := open(t, rec)
	firstRun, secondRun := at(2, "return"), "points.findLast(p => p.lane === 2)"
	p.clickItem(`points.findLast(p => p.lane === 0 && p.kind === "send")`)
	p.wantChosen("node 0 sent #1")
	p.wantText("details", "In run 2.")
	if p.coloured(firstRun, "ink") || !eval[bool](p, "[...state.lit].every(item => !item || runOf(item) === 1)") {
		t.Error("the first run is lit as a cause of the second")
	}
	p.clickItem(at(0, "send"))
	p.wantText("details", "In run 1.")
	if !p.coloured(firstRun, "ink") || p.coloured(secondRun, "ink") {
		t.Error("the first run alone should be lit as an effect of its send")
	}

	p.search("run 2 #1")
	p.wantFound("1 of 1")
	p.wantText("details", "In run 2.")
}
