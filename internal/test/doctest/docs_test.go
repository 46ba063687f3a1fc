// Package doctest checks the README and the pages under docs against the code.
package doctest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
)

var (
	goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	link    = regexp.MustCompile(`\]\(([^)#: ]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	symbol  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

const root = "../../.."

// files returns the contents of the repository's files with the given extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		text, err := os.ReadFile(path)
		found[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d %s files: %v", len(found), extension, err)
	}
	return found
}

// squeeze removes all differences of spacing.
func squeeze(code string) string { return " " + strings.Join(strings.Fields(code), " ") + " " }

func Example() {
	source := "func f() {\n\tx := 1\n\ty := 2\n}"
	fmt.Println(strings.Contains(squeeze(source), squeeze("x := 1\ny := 2")))
	fmt.Println(strings.Contains(squeeze(source), squeeze("x := 1\ny := 3")))
	// Output:
	// true
	// false
}

// wholeFile matches a block that begins with a package clause, after any comments.
var wholeFile = regexp.MustCompile(`\A(//.*\n)*package `)

func TestExcerptsStandInTheCode(t *testing.T) {
	var code strings.Builder
	for _, source := range files(t, ".go") {
		code.WriteString(squeeze(source))
	}
	for page, text := range files(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if !wholeFile.MatchString(block[1]) && !strings.Contains(code.String(), squeeze(block[1])) {
				t.Errorf("%s has code that stands in no Go file:\n%s", page, block[1])
			}
		}
	}
}

// compile compiles each source as a package of its own, whose folder has the source's
// name. It links nothing.
func compile(t *testing.T, sources map[string]string) (output string, err error) {
	t.Helper()
	dir := t.TempDir()
	overlay := filepath.Join(dir, "overlay.json")
	args := []string{"list", "-export", "-overlay", overlay}
	replace := map[string]string{}
	for name, source := range sources {
		file := filepath.Join(dir, name+".go")
		testenv.Check(t, os.WriteFile(file, []byte(source), 0o600))
		replace["docs/"+name+"/block.go"] = file
		args = append(args, "./docs/"+name)
	}
	testenv.Check(t, os.WriteFile(overlay, testenv.Must(json.Marshal(map[string]map[string]string{"Replace": replace})), 0o600))
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestWholeFilesCompile(t *testing.T) {
	if testenv.Race {
		t.Skip("the compiler would only be slower")
	}
	t.Parallel()
	if _, err := compile(t, map[string]string{"broken": "package main\nfunc main() { missing() }"}); err == nil {
		t.Fatal("a broken program compiled")
	}
	built := slices.Collect(maps.Values(files(t, ".go")))
	sources := map[string]string{}
	for page, text := range files(t, ".md") {
		for i, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if wholeFile.MatchString(block[1]) && !slices.Contains(built, block[1]) {
				sources[fmt.Sprint(strings.ReplaceAll(filepath.ToSlash(page[len(root)+1:]), "/", "-"), "-block", i+1)] = block[1]
			}
		}
	}
	if out, err := compile(t, sources); err != nil {
		t.Errorf("a program does not compile: %v\n%s", err, out)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for page, text := range pages {
		for _, m := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page))), m[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

// anchors returns the names by which links reach a page's headings.
func anchors(page string) (names []string) {
	for _, m := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(symbol.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return names
}

// An example must still build when its Go files alone are copied into another module.
// It may import graphflag and plot, which any module can.
func TestExamplesStandAlone(t *testing.T) {
	tied := regexp.MustCompile(`parley/(internal|examples)/|(?m)^//go:embed`)
	importable := regexp.MustCompile(`parley/examples/(graphflag|plot)"`)
	for path, source := range files(t, ".go") {
		source = importable.ReplaceAllString(source, "")
		example := strings.HasPrefix(path, filepath.Join(root, "examples"))
		if example && tied.MatchString(source) {
			t.Errorf("%s uses %q", path, tied.FindString(source))
		}
	}
}

// A page is read once from the top, and describes today's product.
func TestPagesAreShortAndNameNoCommit(t *testing.T) {
	commit := regexp.MustCompile(`commit [0-9a-f]{7}`)
	for page, text := range files(t, ".md") {
		if words := len(strings.Fields(text)); words > 2500 {
			t.Errorf("%s has %d words", page, words)
		}
		if filepath.Base(page) != "CHANGELOG.md" && commit.MatchString(text) {
			t.Errorf("%s names %s", page, commit.FindString(text))
		}
	}
}
