package main

import (
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// report lists each broken link, with the pages that have it.
func report(out io.Writer, pages map[string]page, start *url.URL) error {
	if why := pages[start.String()].Broken; why != "" {
		return fmt.Errorf("%s: %s", start.Redacted(), why)
	}
	home := start.ResolveReference(&url.URL{Path: "/"}).String()
	short := func(address string) string {
		if path, ok := strings.CutPrefix(address, home); ok {
			return "/" + path
		}
		return address
	}
	addresses, linkedFrom := slices.Sorted(maps.Keys(pages)), map[string][]string{}
	for _, from := range addresses {
		for _, to := range pages[from].Links {
			linkedFrom[to] = append(linkedFrom[to], from)
		}
	}
	var text strings.Builder
	broken := 0
	for _, address := range addresses {
		if why := pages[address].Broken; why != "" {
			broken++
			fmt.Fprintf(&text, "%q: %s\n", short(address), why)
			for _, from := range linkedFrom[address] {
				fmt.Fprintf(&text, "  linked from %q\n", short(from))
			}
		}
	}
	_, err := fmt.Fprintf(out, "%s%d checked, %d broken\n", &text, len(pages), broken)
	return err
}
