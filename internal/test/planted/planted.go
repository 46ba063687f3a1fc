// Package planted shows that tests can fail. It puts mistakes into copies of source files,
// builds a package's tests again from those, and turns on one mistake at a time.
package planted

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
)

// A Mistake is a statement that does not belong, the text before which it is planted, and
// the test that must then fail with the given words.
type Mistake struct {
	Name, File, Before, Statement string
	Test, Want                    string
}

// variable names the mistake that is turned on.
const variable = "PARLEY_PLANTED"

// Active reports whether this process runs with a mistake.
func Active() bool { return os.Getenv(variable) != "" }

// Catch checks that the tests of the current package catch each mistake. Each file must be
// in a folder that has its package's name. Under the race detector it only checks that the
// mistakes still fit their files, since everything would have to be built again.
func Catch(t *testing.T, mistakes []Mistake) {
	t.Parallel()
	overlay := plant(t, mistakes)
	if testenv.Race {
		t.Skip("run it without the race detector")
	}
	binary := filepath.Join(t.TempDir(), "planted.exe")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, m := range mistakes {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), binary, "-test.run", "^"+m.Test+"$")
			cmd.Env = append(os.Environ(), variable+"="+m.Name, "PARLEY_LONG=")
			out, err := cmd.CombinedOutput()
			if err == nil || !strings.Contains(string(out), m.Want) {
				t.Fatalf("%s did not fail with %q: %v\n%s", m.Test, m.Want, err, out)
			}
			t.Logf("%.400s", out)
		})
	}
}

// plant returns a file for the -overlay flag of the go command.
func plant(t *testing.T, mistakes []Mistake) string {
	sources := map[string]string{}
	for _, m := range mistakes {
		file := testenv.Must(filepath.Abs(m.File))
		if sources[file] == "" {
			sources[file] = string(testenv.Must(os.ReadFile(file)))
		}
		if count := strings.Count(sources[file], m.Before); count != 1 {
			t.Fatalf("%s: %s has %q %d times", m.Name, m.File, m.Before, count)
		}
		planted := fmt.Sprintf("if planted == %q { %s }\n%s", m.Name, m.Statement, m.Before)
		sources[file] = strings.Replace(sources[file], m.Before, planted, 1)

		dir := filepath.Dir(file)
		name := filepath.Base(dir)
		sources[filepath.Join(dir, "planted.go")] = fmt.Sprintf(`package %s; import "os"; var planted = os.Getenv(%q)`, name, variable)
	}

	dir := t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		testenv.Check(t, os.WriteFile(path, data, 0o600))
		return path
	}
	copies := map[string]string{}
	for file, text := range sources {
		copies[file] = write(fmt.Sprint(len(copies), ".go"), []byte(text))
	}
	return write("overlay.json", testenv.Must(json.Marshal(struct{ Replace map[string]string }{copies})))
}
