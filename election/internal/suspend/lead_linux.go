package suspend

import (
	"time"

	"golang.org/x/sys/unix"
)

func readLead() lead {
	for limit := time.Millisecond; ; limit *= 2 {
		before := readClock(unix.CLOCK_MONOTONIC)
		boot := readClock(unix.CLOCK_BOOTTIME)
		after := readClock(unix.CLOCK_MONOTONIC)
		if after-before < limit { // or it was interrupted, and could hide a jump
			return lead{boot - after, boot - before}
		}
	}
}

func readClock(id int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(id, &t) // every kernel that Go supports has both clocks
	return time.Duration(t.Nano())
}
