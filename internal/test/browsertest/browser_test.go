package browsertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"go.uber.org/goleak"
)

// browser is the context of the one Chromium in which each test opens a tab.
var browser context.Context

func TestMain(m *testing.M) {
	stop, err := startBrowser()
	if err != nil {
		fmt.Fprintln(os.Stderr, "starting the browser:", err)
		os.Exit(1)
	}
	code := m.Run()
	if err := cmp.Or(stop(), goleak.Find()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func findBrowser() (string, error) {
	if name := os.Getenv("PARLEY_BROWSER"); name != "" {
		return exec.LookPath(name)
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no chromium on PATH; install it, or name the program in PARLEY_BROWSER")
}

// startBrowser starts a headless browser with an empty profile, which makes no
// requests of its own.
func startBrowser() (stop func() error, err error) {
	path, err := findBrowser()
	if err != nil {
		return nil, err
	}
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.StartTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium refuses to start as root without it
	)
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run",
		"disable-background-networking", "disable-component-update", "disable-sync",
	} {
		opts = append(opts, chromedp.Flag(flag, true))
	}
	// Some of its services ignore those flags, so no name resolves either.
	opts = append(opts, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))

	allocator, release := chromedp.NewExecAllocator(context.Background(), opts...)
	browser, _ = chromedp.NewContext(allocator)
	stop = func() error {
		defer release()
		return chromedp.Cancel(browser)
	}
	if err := chromedp.Do(browser); err != nil {
		release()
		return nil, err
	}
	return stop, nil
}
