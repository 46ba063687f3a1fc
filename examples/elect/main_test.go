package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var defaults = config{algorithm: "all", order: "random", n: 32, jitter: time.Millisecond, seed: 1, virtual: true}

func Example() {
	if err := run(context.Background(), os.Stdout, defaults); err != nil {
		fmt.Println(err)
	}
	// Output:
	// algorithm           graph             leader  messages  bound  M(n)  time      bound
	// Broadcast           complete          32      1519      1519   -     2.86ms    4 delays
	// Capture             complete          32      221       441    -     48.76ms   O(n) delays
	// ChangRoberts        ring              32      169       560    40.5  30.78ms   -
	// HirschbergSinclair  ring              32      493       1216   40.5  68.79ms   -
	// Peterson            ring              32      256       384    40.5  46.74ms   -
	// Echo                ring              32      238       2079   40.5  23.89ms   -
	// TimeSlice           synchronous ring  1       32        32     -     round 33  -
	// VariableSpeeds      synchronous ring  1       103       160    -     round 64  -
	//
	// M(n) is the least that any uniform algorithm sends in its worst case, for n a power of two.
}

func TestWorstOrdersReachTheirBounds(t *testing.T) {
	for name, order := range map[string]string{"changroberts": "descending", "peterson": "bitreversed"} {
		var out strings.Builder
		if err := run(t.Context(), &out, config{algorithm: name, order: order, n: 16}); err != nil {
			t.Fatal(err)
		}
		if row := strings.Fields(strings.Split(out.String(), "\n")[1]); row[3] != row[4] {
			t.Errorf("the messages are not the bound:\n%s", &out)
		}
	}
}

func TestOnlyASlowElectionShowsProgress(t *testing.T) {
	for jitter, want := range map[time.Duration]string{
		time.Millisecond: `^$`,
		time.Second:      `^(\rPeterson \(1 of 1\): \d+ s, [1-9]\d* messages){2,}\r +\r$`,
	} {
		synctest.Test(t, func(t *testing.T) {
			var out, progress strings.Builder
			if err := run(t.Context(), &out, config{algorithm: "Peterson", order: "random", n: 8, jitter: jitter, progress: &progress}); err != nil {
				t.Fatal(err)
			}
			if !regexp.MustCompile(want).MatchString(progress.String()) || strings.Contains(out.String(), "\r") {
				t.Errorf("jitter %v: the progress is %q, and the table %q", jitter, &progress, &out)
			}
		})
	}
}

func TestAPipeIsNoTerminal(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	if terminal(w) != nil {
		t.Error("progress would go into a pipe")
	}
}

func TestBadFlags(t *testing.T) {
	for want, change := range map[string]func(*config){
		"-n 0":        func(c *config) { c.n = 0 },
		"200000":      func(c *config) { c.n = 1e9 },
		"Broadcast":   func(c *config) { c.n = 5000 },
		"-order":      func(c *config) { c.order = "sideways" },
		"-algorithm":  func(c *config) { c.algorithm = "Raft" },
		"Jitter(0s, ": func(c *config) { c.jitter = -1 },
	} {
		c := defaults
		change(&c)
		if err := run(t.Context(), io.Discard, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
