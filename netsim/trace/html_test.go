package trace

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"

	"github.com/parley/parley/netsim"
)

// elements parses a page as a browser does.
func elements(t *testing.T, page string) (tags []string, byID map[string]*html.Node) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	byID = make(map[string]*html.Node)
	for n := range root.Descendants() {
		if n.Type == html.ElementNode {
			tags = append(tags, n.Data)
		}
		for _, a := range n.Attr {
			if a.Key == "id" {
				byID[a.Val] = n
			}
		}
	}
	return tags, byID
}

// pageData returns what the page's script will read.
func pageData(t *testing.T, page string) *diagram {
	t.Helper()
	_, byID := elements(t, page)
	d := new(diagram)
	if err := json.Unmarshal([]byte(byID["data"].FirstChild.Data), d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestUsersTextStaysTextInThePage(t *testing.T) {
	t.Parallel()
	want, _ := elements(t, written(t, new(Recorder).WriteHTML))
	for _, text := range []string{"</script><b>x</b>", "<!--<script>", `"'&amp;%s\`, "]]></style>${x}`"} {
		send := msg(netsim.EventSend, 0, 1, 1, says(text))
		send.Conn = text
		page := written(t, replay(send, local(netsim.EventNote, 0, 0, text)).WriteHTML)
		if got, _ := elements(t, page); !cmp.Equal(want, got) {
			t.Errorf("%q changed the page's elements:\n%s", text, cmp.Diff(want, got))
		}
		d := pageData(t, page)
		for _, got := range []string{d.Arrows[0].Text, d.Arrows[0].Conn, d.Kinds[0].Conn, d.Points[1].Text} {
			if got != text {
				t.Errorf("%q became %q", text, got)
			}
		}
	}
	if found := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|eval\(`).FindString(pagePart(scripts...)); found != "" {
		t.Errorf("the script uses %s, which could turn text into markup", found)
	}
}

func TestPageIsSelfContained(t *testing.T) {
	t.Parallel()
	page := written(t, new(Recorder).WriteHTML)
	if found := regexp.MustCompile(`https?:|\b(src|href)=|url\(|@import|fetch\(`).FindString(page); found != "" {
		t.Errorf("the page has %q", found)
	}
	_, byID := elements(t, page)
	uses := regexp.MustCompile(`\$\("(\w+)"\)`).FindAllStringSubmatch(page, -1)
	for _, use := range uses {
		if byID[use[1]] == nil {
			t.Errorf("the script needs an element %q", use[1])
		}
	}
	palettes := regexp.MustCompile(`--kinds: (.*);`).FindAllStringSubmatch(page, -1)
	for _, palette := range palettes {
		if got := len(strings.Fields(palette[1])); got != maxKinds {
			t.Errorf("a palette has %d colours for %d kinds", got, maxKinds)
		}
	}
	if len(uses) == 0 || len(palettes) == 0 {
		t.Error("the page lacks its script or its style")
	}
}
