package browsertest

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestMouseShowsBothMessagesOfADot(t *testing.T) {
	p := open(t, record(t, 3, relay(2, nil)))
	both := []string{"node 1 received #1 from node 0", "node 1 sent #2 to node 2", `"token lap=1"`}
	x, y := p.place(at(1, "recv"))
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	p.wantText("tip", both...)

	p.clickItem(at(1, "recv"))
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, 5, 5))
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
