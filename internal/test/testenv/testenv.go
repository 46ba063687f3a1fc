// Package testenv tells tests about their surroundings: whether long searches are
// wanted, whether the race detector is on, where the optional public data sets are,
// and how much memory is in use. It also holds the assertions that they share.
package testenv

import (
	"os"
	"path/filepath"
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

// Quick picks the size of a test that always runs: small under the race detector,
// and large without it. CI runs both.
func Quick(small, large int) int {
	if Race {
		return small
	}
	return large
}

// Data returns the path of a file or folder among the public data sets, which
// are kept outside the repository, in the folder that the environment variable
// PARLEY_DATA names. It skips the test when that is unset or lacks the data set.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("PARLEY_DATA")
	if dir == "" {
		t.Skipf("set PARLEY_DATA to a folder that holds the public data set %s", name)
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public data set %s is not in PARLEY_DATA: %v", name, err)
	}
	return path
}
