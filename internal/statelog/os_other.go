//go:build !windows && !(unix && !aix && (!solaris || illumos))

package statelog

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

// lock refuses: without a lock, two processes could overwrite each other's commits.
func lock(string) (*os.File, error) {
	return nil, fmt.Errorf("it cannot be locked on %s: %w", runtime.GOOS, errors.ErrUnsupported)
}

func unlock(*os.File) error { return nil }

func syncDir(string) error { return nil }
