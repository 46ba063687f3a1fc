package doctest

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The core must not learn which scheduler runs it, nor the rules and queues of the core.
func TestTheEngineKeepsItsLayers(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}}{{range .Imports}} {{.}}{{end}}`, "./internal/sim/...")
	list.Dir = root
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	const module = "github.com/parley/parley/"
	allowed := map[string][]string{
		"fault":   {},
		"sim":     {"deepcopy", "fault", "queue", "topology"},
		"live":    {"sim", "fault", "queue"},
		"virtual": {"sim", "fault", "queue"},
		"choice":  {"sim", "fault", "queue", "topology", "virtual"},
		"wire":    {"sim", "live", "field", "queue", "topology"},
		"serve":   {"sim", "queue", "live", "wire", "topology", "roster", "folder"},
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		may, known := allowed[path.Base(paths[0])]
		if !known {
			t.Errorf("%s has no place among the layers", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.Contains(imported, ".") && (!strings.HasPrefix(imported, module) || !slices.Contains(may, path.Base(imported))) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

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
