package trace

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

//go:embed page
var pageFiles embed.FS

// scripts are the parts of the page's one script, in the order in which they run.
var scripts = []string{
	"model.js", "words.js", "grid.js", "shapes.js", "labels.js", "headings.js", "draw.js",
	"details.js", "select.js", "legend.js", "search.js", "outcome.js", "input.js", "main.js",
}

// pagePart joins files of the page.
func pagePart(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		text, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			panic(err) // they are compiled in
		}
		all.Write(text)
	}
	return all.String()
}

// WriteHTML writes a space-time diagram as one page that needs no server and
// loads nothing. It begins with how the run ended. Each node is a lane that runs
// down the page, and each message an arrow in the colour of its kind. Faults are
// violet, and only the cause of a failure is red. Selecting an event, by mouse or
// keyboard, shows its details and picks out its causes and its effects.
//
// Events are placed by causal order, so every arrow points down. If the nodes
// share a clock, rows also follow it, roughly and not to scale.
// The page draws only what is in view, and so stays quick for a long run.
func (r *Recorder) WriteHTML(w io.Writer) error {
	// Marshal escapes <, > and &, so no text can end the script element. The
	// script puts text on a canvas or in text nodes, and never into markup.
	data, err := json.Marshal(layOut(r.snapshot()))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, `%s<style>
%s</style>
<script type="application/json" id="data">%s</script>
<script>
"use strict";
%s</script>
`, pagePart("page.html"), pagePart("style.css"), data, pagePart(scripts...))
	return err
}
