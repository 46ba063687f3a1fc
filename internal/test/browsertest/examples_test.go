package browsertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// openExample shows the page that an example writes, whatever its exit status.
func openExample(t *testing.T, name string, args ...string) tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), name+".html")
	example := exec.CommandContext(t.Context(), "go", append([]string{"run", "./examples/" + name, "-html", path}, args...)...)
	example.Dir = "../../.."
	out, runErr := example.CombinedOutput()
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v\n%s", runErr, out)
	}
	return visit(t, fileURL(path), 1000)
}

func TestThePageOfFindbug(t *testing.T) {
	p := openExample(t, "findbug")
	p.wantText("title", "cache")
	p.wantText("outcomes", "failed", "the cache is stale")
	p.wantText("replay", `explore.Replay("v`)
	p.wantPainted("node 0 (reader)", "node 1 (cache)", "invalidate v2", "fill v1", "the cache is stale")
	p.wantLegend("failure 1")
	if !p.coloured(at(1, "return"), "bad") {
		t.Error("the cache's failure is not red")
	}
}

func TestThePageOfRaft(t *testing.T) {
	const line = `explore.Replay("v2:e43573:s323799597,v:M0@522.000165ms-742.718252ms~129.553063ms,M2@750.749098ms-867.872237ms~413.60201ms,` +
		`R0+2@897.999657ms-1.461711591s,R2+3+4@1.611711591s-2.03068633s,M0@1.989521996s-2.111451641s~155.876168ms")`
	p := openExample(t, "raft", "-bug", "commit", "-replay", line)
	p.wantText("outcomes", "a leader lacks a committed entry")
	p.wantText("again", "To run it again", line)

	got := eval[[]string](p, "kinds.map(k => k.name).sort()")
	if diff := cmp.Diff([]string{"answer", "append", "appended", "call", "vote", "voted"}, got); diff != "" {
		t.Errorf("the kinds of message (-want +got):\n%s", diff)
	}
	for _, button := range []string{"Fit", "Fit", "+", "+", "−", "Fit", "+", "+"} {
		p.press(button)
		if !p.inView("causes[0]") {
			t.Fatalf("after %s, the failure is out of view", button)
		}
	}
}
