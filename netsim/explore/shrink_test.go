package explore

import (
	"errors"
	"testing"
)

func TestWayOfAFailure(t *testing.T) {
	t.Parallel()
	const quiet = ": every goroutine waits, and nothing is on its way"
	ways := [][]string{
		{"deadlock" + quiet + " (if code outside the run is yet to Send, hold a KeepAlive)", "deadlock after nodes 1, 2 crashed and 1 message was lost" + quiet + "\n\tnode 0"},
		{"late by 1m3.5s", "late by 20µs", "late by -1h0m0s", "late by 7"},
		{"leaders [1 2 3] at 0xc000", "leaders [4] at 0x1f"},
		{"3 messages", "14 messages"},
		{"3 sessions"},
	}
	seen := map[string]int{}
	for i, texts := range ways {
		for _, text := range texts {
			seen[wayOf(errors.New(text))] = i
		}
		if len(seen) != i+1 {
			t.Fatalf("%q are not one way of their own: %v", texts, seen)
		}
	}
}
