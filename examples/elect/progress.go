package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/netsim"
)

// terminal returns f if it is a terminal, and nil if it is a file or a pipe.
func terminal(f *os.File) io.Writer {
	if info, err := f.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return nil
	}
	return f
}

// showProgress rewrites one line of w each second, with the messages sent by the
// run that is given the option. Stop erases the line.
func showProgress(w io.Writer, title string) (count netsim.Option, stop func()) {
	var sent atomic.Int64
	var writer sync.WaitGroup
	done := make(chan struct{})
	writer.Go(func() {
		began, ticker, line := time.Now(), time.NewTicker(time.Second), ""
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				line = fmt.Sprintf("%s: %d s, %d messages", title, time.Since(began)/time.Second, sent.Load())
				fmt.Fprint(w, "\r", line)
			case <-done:
				if line != "" {
					fmt.Fprint(w, "\r", strings.Repeat(" ", len(line)), "\r")
				}
				return
			}
		}
	})
	count = netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventSend {
			sent.Add(1)
		}
	})
	return count, func() {
		close(done)
		writer.Wait()
	}
}
