package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

// -kill starts its own executable as each replica, which here is the test binary.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-peers" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

func Example() {
	if err := run(context.Background(), nil, os.Stdout, os.Stderr); err != nil {
		fmt.Println(err)
	}
	// Output:
	// "/errata": 404 Not Found
	//   linked from "/"
	// "/figure.png": 404 Not Found
	//   linked from "/chapter/14"
	//   linked from "/chapter/29"
	// 43 checked, 2 broken
}

func serve(t *testing.T, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func crawlOutput(ctx context.Context, address string) (string, error) {
	var out strings.Builder
	err := run(ctx, []string{"-url", address}, &out, io.Discard)
	return out.String(), err
}

func TestAnUntidySite(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Error("left the site for", r.URL) })
	pages := map[string]string{
		"/": `<A HREF=" old ">x</A> <a href="/old#top"> <a href="./x/../old"> <a href="away"> <a href="loop"> <a href="mailto:a@b">
			<a href="` + elsewhere + `/page"> <a href="%zz&#27;"> <a href="notes.txt"> <a href="empty"> <a href="based?a b"> <a href="latin"> <a href="cut">`,
		"/new/":      `<a href="gone">`,
		"/based":     `<base href="/new/"><a href="gone">`,
		"/notes.txt": `<a href="not-a-link">`,
		"/empty":     "",
		"/latin":     "<meta charset=iso-8859-1><a href='caf\xe9'>",
		"/café":      "",
	}
	redirects := map[string]string{"/old": "/new/", "/away": elsewhere, "/loop": "/loop"}
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", map[bool]string{false: "text/html", true: "text/plain"}[r.URL.Path == "/notes.txt"])
		if body, ok := pages[r.URL.Path]; ok {
			fmt.Fprint(w, body)
		} else if to, ok := redirects[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
		} else if r.URL.Path == "/cut" {
			w.Header().Set("Content-Length", "5000")
			fmt.Fprint(w, strings.Repeat(" ", 2000))
		} else {
			http.NotFound(w, r)
		}
	})
	got, err := crawlOutput(t.Context(), address)
	want := `"%zz\x1b": net/url: invalid control character in URL
  linked from "/"
"/cut": unexpected EOF
  linked from "/"
"/loop": too many redirects
  linked from "/"
"/new/gone": 404 Not Found
  linked from "/based?a%20b"
  linked from "/old"
12 checked, 4 broken
`
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestLinksAreReadAsABrowserWould(t *testing.T) {
	t.Parallel()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			fmt.Fprint(w, `<html><link href="style"><base href="/docs/"><base href="/ignored/">
				<a href="wrap&#10;&#9;ped"> <a href="wrapped#100%"> <a href="javascript:a();&#10;b()">
				<img src="data:image/svg+xml,<svg fill='#fff' width='100%'/>">`)
		case "/docs/style", "/docs/wrapped":
		default:
			http.NotFound(w, r)
		}
	})
	if got, err := crawlOutput(t.Context(), address); err != nil || got != "3 checked, 0 broken\n" {
		t.Errorf("got the error %v and:\n%s", err, got)
	}
}

// The server holds every request until the limit is reached, so the crawl must
// reach it, and may not pass it.
func TestFetchesEachPageOnceWithinTheLimit(t *testing.T) {
	t.Parallel()
	const pages, limit = 200, workers * fetchesEach
	var mu sync.Mutex
	hits, now, most := map[string]int{}, 0, 0
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		hits[r.URL.Path]++
		now++
		most = max(most, now)
		if now == limit {
			release()
		}
		mu.Unlock()
		fmt.Fprint(w, `<html><a href="/"><a href="/0">`)
		if r.URL.Path == "/" {
			for i := range pages {
				fmt.Fprintf(w, `<a href="/%d">`, i)
			}
		} else {
			<-full
		}
		mu.Lock()
		now--
		mu.Unlock()
	})
	got, err := crawlOutput(t.Context(), address)
	mu.Lock()
	defer mu.Unlock()
	if err != nil || got != "201 checked, 0 broken\n" || most != limit || len(hits) != pages+1 {
		t.Errorf("got %q and the error %v, with %d pages, %d at once", got, err, len(hits), most)
	}
	for path, n := range hits {
		if n != 1 {
			t.Errorf("%s was fetched %d times", path, n)
		}
	}
}

func TestInterrupt(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out, err := crawlOutput(ctx, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	if out != "" || !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "1 Task.Go function") {
		t.Errorf("got %q and the error %v", out, err)
	}
}

func TestBadInput(t *testing.T) {
	t.Setenv(secretVariable, "")
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("left the site") })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, elsewhere, http.StatusMovedPermanently)
		case "/hangs-up":
			panic(http.ErrAbortHandler)
		case "/huge":
			fmt.Fprint(w, "<html><!--", strings.Repeat("x", maxPageBytes))
		default:
			http.NotFound(w, r)
		}
	})
	for want, args := range map[string][]string{
		"http:// or https://":       {"-url", strings.TrimPrefix(address, "http://")},
		"want an address":           {"-url", ""},
		"unexpected argument":       {address},
		"404 Not Found":             {"-url", address},
		"redirects to another site": {"-url", address + "/moved"},
		"-kill takes no other":      {"-kill", "-url", address},
		"a replica needs all":       {"-url", address, "-self", "0"},
		"-every must be":            {"-url", address, "-peers", "127.0.0.1:0", "-self", "0", "-state", t.TempDir(), "-every", "0"},
		secretVariable:              {"-url", address, "-peers", "127.0.0.1:0", "-self", "0", "-state", t.TempDir()},
		"EOF":                       {"-url", address + "/hangs-up"},
		"larger than 16 MiB":        {"-url", address + "/huge"},
	} {
		var out strings.Builder
		if err := run(t.Context(), args, &out, io.Discard); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || out.Len() > 0 {
			t.Errorf("%q: got %q and the error %v, want one line with %q", args, &out, err, want)
		}
	}
}
