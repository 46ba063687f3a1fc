package main

import (
	"fmt"
	"net/http"
)

// demoSite has chapters that link round in a circle, and two mistakes.
func demoSite() http.Handler {
	const chapters = 40
	mux := http.NewServeMux()
	serve := func(pattern, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html>", body) })
	}
	serve("/{$}", `<a href="chapter/0">Begin</a> <a href="/errata">Errata</a>`)
	for i := range chapters {
		body := fmt.Sprintf(`<a href="/">Home</a> <a href="%d">Next</a> <a href="%d#notes">See also</a>`, (i+1)%chapters, i*7%chapters)
		if i%15 == 14 {
			body += `<img src="../figure.png">`
		}
		serve(fmt.Sprint("/chapter/", i), body)
	}
	return mux
}
