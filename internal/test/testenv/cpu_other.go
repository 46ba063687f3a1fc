//go:build !unix

package testenv

import "time"

// CPUTime is the processor time that this process has used, or 0 where that is not known.
func CPUTime() time.Duration { return 0 }
