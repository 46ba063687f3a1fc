package trace

import (
	"strconv"

	"github.com/parley/parley/internal/brief"
)

// A caption is what the user has said about a recording.
type caption struct {
	title  string
	names  []string // by node; replaced whole, and never changed
	replay string
}

// SetTitle gives the page of [Recorder.WriteHTML] its title.
func (r *Recorder) SetTitle(title string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.title = oneLine(title)
}

// SetNames names the nodes, from node 0 on, in the diagram and the transcript.
// A node whose name is empty or left out is shown by its number alone.
func (r *Recorder) SetNames(names ...string) {
	short := make([]string, len(names))
	for i, name := range names {
		short[i] = shortName(name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names = short
}

// SetReplay gives the page a line that repeats the run, such as a command or a
// call of explore.Replay. The page shows it whole, ready to be copied, and says
// what to do with it.
func (r *Recorder) SetReplay(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replay = line
}

// Fail adds a failure that was found after the latest run, such as a wrong
// result, to that run's outcome. It does nothing if err is nil.
//
// The Recorder learns of the run's own error by itself. It does no harm to pass
// that error, or one that wraps it: the text is shown once.
func (r *Recorder) Fail(err error) {
	if err == nil {
		return
	}
	text := errorLines(err) // runs the user's code, so outside the lock
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.runs) == 0 {
		r.runs = append(r.runs, new(run))
	}
	latest := r.runs[len(r.runs)-1]
	latest.failures = append(latest.failures, text)
}

func (c *caption) name(node int) string {
	if 0 <= node && node < len(c.names) {
		return c.names[node]
	}
	return ""
}

func shortName(name string) string { return brief.Text(name, maxName) }

// who names an actor, as in "node 1 (cache)" or "crawl node 4 on node 1".
func (c *caption) who(a actor) string {
	s := "node " + strconv.Itoa(a.node)
	if a.job != "" {
		return shortName(a.job) + " node " + strconv.Itoa(a.jobNode) + " on " + s
	}
	if name := c.name(a.node); name != "" {
		s += " (" + name + ")"
	}
	return s
}
