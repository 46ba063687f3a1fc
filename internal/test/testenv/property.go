package testenv

import (
	"flag"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// Property is [rapid.Check] on 200 cases from a fixed seed, or on 10,000 from a
// random one if [Long] reports true. The -rapid flags override that. It sets those
// flags, so t must not be parallel.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	check(t, 200, property)
}

// CostlyProperty is [Property] on only 40 cases under the race detector.
func CostlyProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	check(t, Quick(40, 200), property)
}

func check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]int{"rapid.checks": Size(cases, 10_000), "rapid.seed": Size(1, 0), "rapid.nofailfile": 1} {
		if !given[name] {
			if err := flag.Lookup(name).Value.Set(fmt.Sprint(value)); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}
