// Package doctest checks the README and the pages under docs against the code.
package doctest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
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

// goWith runs a go command on a package that consists of source alone.
func goWith(t *testing.T, source string, args ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	file, overlay := filepath.Join(dir, "block.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {"docs/block/block.go": file}})
	if err != nil {
		t.Fatal(err)
	}
	for path, content := range map[string][]byte{file: []byte(source), overlay: replace} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "go", append(args, "-overlay", overlay, "./docs/block")...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestWholeFilesCompile(t *testing.T) {
	if _, err := goWith(t, "package main\nfunc main() { missing() }", "build", "-o", os.DevNull); err == nil {
		t.Fatal("a broken program compiled")
	}
	for page, text := range files(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if !wholeFile.MatchString(block[1]) {
				continue
			}
			if out, err := goWith(t, block[1], "build", "-gcflags=-N -l", "-o", os.DevNull); err != nil {
				t.Errorf("%s has a program that does not compile: %v\n%s", page, err, out)
			}
		}
	}
}

func TestReadmeProgramPrintsWhatItSays(t *testing.T) {
	blocks := goBlock.FindAllStringSubmatch(files(t, ".md")[filepath.Join(root, "README.md")], -1)
	program := blocks[len(blocks)-1][1] // of the others, one never ends and one is a test
	out, err := goWith(t, program, "run")
	if err != nil || out == "" || !strings.Contains(program, "// "+out) {
		t.Errorf("it printed %q, which none of its comments says (error %v)", out, err)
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
