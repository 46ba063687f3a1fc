package main

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// links returns the addresses on the site that a page refers to, each once.
func (s *site) links(doc *html.Node, address *url.URL) (found []string) {
	base := baseOf(doc, address)
	for n := range doc.Descendants() {
		for _, a := range n.Attr {
			if a.Key != "href" && a.Key != "src" || n.Data == "base" {
				continue
			}
			ref := reference(a.Val)
			if u, err := base.Parse(ref); err != nil {
				found = append(found, ref) // fetch refuses it too, and so it is reported
			} else if s.has(u) {
				found = append(found, canonical(u).String())
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// baseOf returns what all of a page's links are relative to: its first <base href>,
// or else its own address.
func baseOf(doc *html.Node, address *url.URL) *url.URL {
	for n := range doc.Descendants() {
		for _, a := range n.Attr {
			if n.Data != "base" || a.Key != "href" {
				continue
			}
			if base, err := address.Parse(reference(a.Val)); err == nil {
				return base
			}
			return address
		}
	}
	return address
}

var unwrap = strings.NewReplacer("\t", "", "\n", "", "\r", "")

// reference drops the parts of a link that a browser does not send, and that
// package url might refuse: tabs, line breaks and the fragment.
func reference(value string) string {
	ref, _, _ := strings.Cut(unwrap.Replace(strings.TrimSpace(value)), "#")
	return ref
}
