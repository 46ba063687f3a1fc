package main

import (
	"testing"
	"testing/fstest"
)

func TestOnlyHiddenSideEffectsAreListed(t *testing.T) {
	for code, want := range map[string]int{
		"if ok {}":                            0,
		"if v, ok := m[k]; ok {}":             0,
		"if err = f(); err != nil {}":         0,
		"if _, err = f(); err != nil {}":      0,
		"for i := 0; i < n; i++ {}":           0,
		"for ; p != nil; p = p.next {}":       0,
		"switch v := f(); v {}":               0,
		"if mu.Unlock(); ok {}":               1,
		"if n++; n > 3 {}":                    1,
		"if s.v, err = f(); err != nil {}":    1,
		"if a {} else if n = f(); n > 0 {}":   1,
		"if c <- 1; ok {}":                    1,
		"for mu.Lock(); busy; {}":             1,
		"for ; busy; wait() {}":               1,
		"switch cancel(); {}":                 1,
		"switch cancel(); v := x.(type) {}":   1,
		"go func() { if cancel(); ok {} }()":  1,
		"if f(); a {}; if g(); b {}; if c {}": 2,
	} {
		tree := fstest.MapFS{"a/b.go": {Data: []byte("package a\nfunc _() {" + code + "}")}}
		found, err := search(tree)
		if err != nil || len(found) != want {
			t.Errorf("%s: found %v, want %d (error %v)", code, found, want, err)
		}
	}
}
