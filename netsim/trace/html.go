package trace

import (
	_ "embed" // for the parts of the page
	"encoding/json"
	"fmt"
	"io"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/style.css
	pageStyle string
	//go:embed page/draw.js
	pageDraw string
	//go:embed page/controls.js
	pageControls string
)

// WriteHTML writes a space-time diagram as one page that needs no server and
// loads nothing. Each node is a lane that runs down the page, and each message
// an arrow in the colour of its kind. Hovering shows a body, and clicking an
// event picks out its causes and its effects.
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
%s
%s</script>
`, pageHTML, pageStyle, data, pageDraw, pageControls)
	return err
}
