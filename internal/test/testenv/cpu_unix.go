//go:build unix

package testenv

import (
	"syscall"
	"time"
)

// CPUTime is the processor time that this process has used, or 0 where that is not known.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
