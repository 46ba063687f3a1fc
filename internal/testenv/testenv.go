// Package testenv tells tests about their surroundings: whether long searches are
// wanted, where the optional public data sets are, and how much memory is in use.
package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Long reports whether the environment variable PARLEY_LONG is set, which asks
// for the searches that take minutes.
func Long() bool { return os.Getenv("PARLEY_LONG") != "" }

// Size returns long if [Long] reports true, and quick otherwise.
func Size(quick, long int) int {
	if Long() {
		return long
	}
	return quick
}

// Data returns the path of a file or folder among the public data sets, which
// are kept outside the repository, in ../shared/data. It skips the test when
// that is absent.
func Data(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public data set %s is not beside this checkout: %v", name, err)
	}
	return path
}
