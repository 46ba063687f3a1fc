package doctest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// One import of NATS in another package, or in its tests, would make every user's
// go mod tidy download it.
func TestOnlyNatsnetAndItsExampleDependOnNATS(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-test", "-f", `{{.Dir}}|{{.Module.Dir}}|{{.Deps}}`, "./...")
	list.Dir = root
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range strings.Lines(string(out)) {
		if parts := strings.Split(line, "|"); strings.Contains(parts[2], "github.com/nats-io/") {
			got = append(got, strings.ReplaceAll(strings.TrimPrefix(parts[0], parts[1]), `\`, "/"))
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"/examples/cluster", "/netsim/natsnet"}, slices.Compact(got)); diff != "" {
		t.Errorf("the packages that depend on NATS (-want +got):\n%s", diff)
	}
}
