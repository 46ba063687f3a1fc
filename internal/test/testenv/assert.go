package testenv

import (
	"strings"

	"github.com/google/go-cmp/cmp"
)

// TB is what the assertions need of a test. Both testing.TB and rapid.TB have it.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
	Fatal(args ...any)
}

// Must returns v, and panics if err is not nil. It is for setting a test up.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Check ends the test at the first error that is not nil.
func Check(t TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Same fails the test if got differs from want.
func Same[T any](t TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// WantError fails the test unless err is an error that mentions each of the words.
func WantError(t TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want one that mentions %q", words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %q, want one that mentions %q", err, word)
		}
	}
}
