package explore

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
)

// WriteHTML writes the space-time diagram of the failing run, as one page that
// begins with the error and the line that replays it. [Caption] gives it a title and
// names the nodes. The page was drawn during the search, so this runs nothing.
//
// It writes nothing and returns an error unless the search found a failure and shrank it.
func (r Report) WriteHTML(w io.Writer) error {
	if r.page == "" {
		return fmt.Errorf("explore: there is no shrunk failure to draw: %s", r.summary())
	}
	_, err := io.WriteString(w, r.page)
	return err
}

// draw records the failure of r, which run repeats, and gives r its page.
func (x *explorer) draw(ctx context.Context, r *Report, run func(ctx context.Context, record netsim.Option)) {
	rec := new(trace.Recorder)
	// A search that ran out of time while shrinking still has a failure to show.
	run(context.WithoutCancel(ctx), rec.Option())
	rec.SetTitle(cmp.Or(x.title, r.headline()))
	rec.SetNames(x.names...)
	rec.SetReplay(replayLine(r.Schedule))
	rec.Fail(r.Err)
	var page strings.Builder
	if rec.WriteHTML(&page) == nil {
		x.failure, r.page = rec, page.String()
	}
}

const transcriptLines = 200

// transcript returns the end of a trace.
func transcript(rec *trace.Recorder) string {
	var text strings.Builder
	_ = rec.WriteText(&text) // a Builder takes everything
	lines := strings.SplitAfter(text.String(), "\n")
	events := min(len(rec.Events()), len(lines)) // one line each; the outcome after them is in the Report
	if skipped := events - transcriptLines; skipped > 0 {
		return fmt.Sprintf("(%d earlier events are left out)\n%s", skipped, strings.Join(lines[skipped:events], ""))
	}
	return strings.Join(lines[:events], "")
}
