package browsertest

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/parley/parley/netsim/trace"
)

// spy runs before the page's script. It keeps the page's errors, and the text
// of the latest frame of the canvas, which is in no element.
const spy = `
window.spied = { errors: [], painted: [] };
addEventListener("error", e => spied.errors.push(e.message));
addEventListener("securitypolicyviolation", e => spied.errors.push("the page tried to load " + e.blockedURI));
const { getContext } = HTMLCanvasElement.prototype, { fillText } = CanvasRenderingContext2D.prototype;
HTMLCanvasElement.prototype.getContext = function (...args) {
  if (this.id === "canvas") spied.painted = [];
  return getContext.apply(this, args);
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
  const at = this.getTransform().transformPoint({ x, y });
  if (at.x >= 0 && at.x <= this.canvas.width && at.y >= 0 && at.y <= this.canvas.height) spied.painted.push(text);
  return fillText.call(this, text, x, y, ...rest);
};
// pixels counts those of the canvas, below the nodes' names, that have one of the style sheet's colours.
spied.pixels = (name, x = 0, y = 34, width = 1e4, height = 1e4) => {
  const canvas = document.getElementById("canvas"), hex = getComputedStyle(canvas).getPropertyValue("--" + name).trim();
  const want = [1, 3, 5].map(i => parseInt(hex.slice(i, i + 2), 16));
  const { data } = getContext.call(canvas, "2d").getImageData(x, y, Math.min(width, canvas.width), Math.min(height, canvas.height));
  let n = 0;
  for (let i = 0; i < data.length; i += 4) if (data[i + 3] > 200 && want.every((c, j) => Math.abs(data[i + j] - c) < 12)) n++;
  return n;
};`

// A tab shows one page. Its methods act as a reader would, with real input
// events, and fail the test if they cannot.
type tab struct {
	testing.TB
	ctx context.Context
}

func pageOf(t testing.TB, rec *trace.Recorder) []byte {
	t.Helper()
	var html bytes.Buffer
	if err := rec.WriteHTML(&html); err != nil {
		t.Fatal(err)
	}
	return html.Bytes()
}

// save writes a trace's page to a file, and returns its file:// address.
func save(t testing.TB, rec *trace.Recorder) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a trace.html")
	if err := os.WriteFile(path, pageOf(t, rec), 0o600); err != nil {
		t.Fatal(err)
	}
	return fileURL(path)
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// open shows a trace's page, from a file, in a window of the usual size.
func open(t testing.TB, rec *trace.Recorder) tab {
	t.Helper()
	return visit(t, save(t, rec), 1000)
}

func visit(t testing.TB, address string, width int64) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(cancel)
	p := tab{t, ctx}
	p.do(chromedp.EmulateViewport(width, 800), chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: "{" + spy + "}"})
		return err
	}), chromedp.Navigate(address))
	// Asking for the folder may schedule its removal, which must come after every tab's finish.
	folder := t.ArtifactDir()
	t.Cleanup(func() { p.finish(folder) })
	return p
}

// finish fails the test if the page's script met an error. Under -artifacts it leaves a picture.
func (p tab) finish(folder string) {
	if errs := eval[[]string](p, "spied.errors"); len(errs) > 0 {
		p.Errorf("the page's errors: %q", errs)
	}
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, strings.ReplaceAll(p.Name(), "/", "-")+".png"), picture, 0o600)
	}
	if err != nil {
		p.Error(err)
	}
}

// do runs the actions, and waits for the frame that follows from them.
func (p tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.Fatal(err)
	}
	eval[bool](p, "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")
}

// eval returns the value of a JavaScript expression, in which each %s stands for a string.
func eval[T any](p tab, expression string, texts ...string) T {
	p.Helper()
	for _, text := range texts {
		quoted, _ := json.Marshal(text)
		expression = strings.Replace(expression, "%s", string(quoted), 1)
	}
	v, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	return v
}

// text returns what can be seen of the text of the element with this id.
func (p tab) text(id string) string {
	p.Helper()
	return eval[string](p, `(e => e.checkVisibility() ? e.innerText : "")(document.getElementById(%s))`, id)
}

func (p tab) wantText(id string, parts ...string) {
	p.Helper()
	got := p.text(id)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			p.Errorf("#%s lacks %q:\n%s", id, part, got)
		}
	}
}

// wantFound checks what stands beside the search box.
func (p tab) wantFound(want string) {
	p.Helper()
	if got := p.text("found"); got != want {
		p.Errorf("found %q, want %q", got, want)
	}
}

// wantChosen checks how the title of the selected event begins, and that the
// event is in view and not under the panel.
func (p tab) wantChosen(want string) {
	p.Helper()
	got := eval[string](p, `document.querySelector("#details [aria-current=true] .title")?.textContent ?? ""`)
	if !strings.HasPrefix(got, want) {
		p.Fatalf("%q is selected, want %q", got, want)
	}
	if !p.inView("state.chosen") {
		p.Errorf("%q cannot be seen", got)
	}
}

// wantPainted checks that the canvas has a text in view that begins with each of these.
func (p tab) wantPainted(texts ...string) {
	p.Helper()
	painted := eval[[]string](p, "spied.painted")
	for _, want := range texts {
		if !slices.ContainsFunc(painted, func(s string) bool { return strings.HasPrefix(s, want) }) {
			p.Errorf("the canvas lacks %q: %q", want, painted)
		}
	}
}

// at is the expression for a node's first point of a kind.
func at(node int, kind string) string {
	return fmt.Sprintf("points.find(p => !lanes[p.lane].job && lanes[p.lane].node === %d && p.kind === %q)", node, kind)
}

// place returns where the item that an expression gives is in the window.
func (p tab) place(item string) (x, y float64) {
	p.Helper()
	xy := eval[[2]float64](p, `(([x, y], box) => [x + box.left, y + box.top])(inView(spot(`+item+`)), view.getBoundingClientRect())`)
	return xy[0], xy[1]
}

func (p tab) inView(item string) bool {
	p.Helper()
	x, y := p.place(item)
	return eval[bool](p, fmt.Sprintf(`document.elementFromPoint(%f, %f)?.closest("#view") != null && %[2]f > view.getBoundingClientRect().top + HEADING`, x, y))
}

// coloured reports whether the mark of an item has one of the style sheet's colours.
func (p tab) coloured(item, colour string) bool {
	p.Helper()
	return eval[bool](p, `(([x, y]) => spied.pixels(%s, x - 8, y - 8, 16, 16) > 20)(inView(spot(`+item+`)))`, colour)
}

func (p tab) wantNoRed() {
	p.Helper()
	if n := eval[int](p, `spied.pixels("bad", 0, 0)`); n > 0 {
		p.Errorf("%d pixels are red", n)
	}
}

func (p tab) pointAt(x, y float64) {
	p.Helper()
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

// wantAbove checks that one item is drawn higher than another.
func (p tab) wantAbove(upper, lower string) {
	p.Helper()
	_, top := p.place(upper)
	_, bottom := p.place(lower)
	if top >= bottom {
		p.Errorf("%s is not above %s", upper, lower)
	}
}

func (p tab) clickItem(item string) {
	p.Helper()
	p.do(chromedp.MouseClickXY(p.place(item)))
}

// press clicks the button whose text begins so.
func (p tab) press(name string) {
	p.Helper()
	xy := eval[[2]float64](p, `(b => {
		b.scrollIntoView({ block: "nearest" });
		const box = b.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})([...document.querySelectorAll("button")].find(b => b.textContent.startsWith(%s)))`, name)
	p.do(chromedp.MouseClickXY(xy[0], xy[1]))
}

func (p tab) keys(keys string) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// search pastes a query into the search box.
func (p tab) search(query string) {
	p.Helper()
	eval[bool](p, `(box => (box.focus(), box.select(), document.execCommand("insertText", false, %s)))(document.getElementById("search"))`, query)
	p.do()
}

// legend returns the entries for marks, each as its name and its count.
func (p tab) legend() []string {
	p.Helper()
	return eval[[]string](p, `[...document.querySelectorAll("#marks button")].map(b => b.childNodes[1].data + " " + b.lastChild.textContent)`)
}

func (p tab) wantLegend(entries ...string) {
	p.Helper()
	got := p.legend()
	for _, want := range entries {
		if !slices.Contains(got, want) {
			p.Errorf("the legend lacks %q: %q", want, got)
		}
	}
}
