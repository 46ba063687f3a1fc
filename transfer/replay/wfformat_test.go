package replay

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

//go:embed testdata/diamond.json
var diamond string

func TestReadWfFormat(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(diamond)
	if err != nil {
		t.Fatal(err)
	}
	want := []task{
		{id: "join", kind: "cat", took: sec, inputs: []int{3, 4}, parents: []int{1, 2}},
		{id: "left", kind: "grep", took: 5500 * time.Millisecond, inputs: []int{1}, outputs: []int{3}, parents: []int{3}, children: []int{0}},
		{id: "right", kind: "sort", took: 4 * sec, inputs: []int{2}, outputs: []int{4}, parents: []int{3}, children: []int{0}},
		{id: "cut", kind: "cut", inputs: []int{0}, outputs: []int{1, 2}, children: []int{1, 2}},
	}
	wantFiles := []file{{3000, none}, {1000, 3}, {2000, 3}, {0, 1}, {500, 2}}
	for name, text := range map[string]string{
		"clean":         diamond,
		"Windows":       "\ufeff" + strings.ReplaceAll(diamond, "\n", "\r\n"),
		"UTF-16":        utf16,
		"other numbers": strings.NewReplacer("3000", "3e3", "2000", "2000.0", `"1.5"`, "1.5").Replace(diamond),
		"1.6, and more": strings.NewReplacer(`"1.5"`, `"1.6"`, `"files": [`, `"metrics": {"levels": [1, 2, 1]}, "files": [`).Replace(diamond),
		"repeated file": strings.Replace(diamond, `"files": [`, `"files": [{"id": "in", "sizeInBytes": 3000},`, 1),
	} {
		w := read(t, text)
		if diff := cmp.Diff(want, w.tasks, cmp.AllowUnexported(task{})) + cmp.Diff(wantFiles, w.files, cmp.AllowUnexported(file{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	if kind := read(t, strings.Replace(diamond, "Pegasus", "Nextflow", 1)).tasks[1].kind; kind != "half" {
		t.Errorf("under Nextflow the kind is %q, want the name", kind)
	}
}

func TestReadWfFormatNamesTheFault(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(diamond, old, with, 1) }
	var ring []step
	for i := range 100 {
		ring = append(ring, step{id: fmt.Sprint(i), parents: fmt.Sprint((i + 1) % 100)})
	}
	for _, c := range []struct{ text, want string }{
		{"", "line 1: not valid JSON"},
		{edit(`"Pegasus"},`, `"Pegasus"}`), "line 5: not valid JSON"},
		// The space is there since releases of encoding/json differ by a byte in where a fault is.
		{diamond + " " + diamond, "line 31: not valid JSON"},
		{"[1]", "not a WfFormat file"},
		{`{"schemaVersion": "1.3", "workflow": []}`, `schemaVersion is "1.3", and only WfFormat 1.5`},
		{edit(`"1.5"`, `"1.7"`), `schemaVersion is "1.7", and only WfFormat 1.5 and 1.6`},
		{`{"schemaVersion": "1.5"}`, "no tasks"},
		// Releases of encoding/json differ in how they write the path between these two parts.
		{edit("3000", `"3000"`), "line 14: workflow.specification.files"},
		{edit("3000", `"3000"`), "sizeInBytes cannot be a JSON string"},
		{edit("3000", "null"), `file "in" has no sizeInBytes`},
		{edit("3000", "-1"), `file "in": sizeInBytes is -1`},
		{edit("3000", "0.5"), "whole number"},
		{edit("3000", "1e30"), "1 PiB"},
		{edit("3000", fmt.Sprint(maxBytes)), "add up to more than the limit of 1 PiB"},
		{edit(`"id": "a"`, `"id": "b"`), `file "b" is listed twice`},
		{edit(`["a"]`, `["x\n"]`), `task "left": unknown input file "x\n"`},
		{edit(`["l"]`, `["x"]`), `unknown output file "x"`},
		{edit(`["left", "right"]`, `["x"]`), `unknown parent task "x"`},
		{edit(`["left"]`, `["x"]`), `unknown child task "x"`},
		{edit(`["l"]`, `["l", "a"]`), `task "cut": file "a" is also written by task "left"`},
		{edit(`"id": "left"`, `"id": "join"`), `task "join" is listed twice in the specification`},
		{edit(`"id": "left", `, ""), "task number 2 of the specification has no id"},
		{edit(`"cut", "runtime`, `"x", "runtime`), `task "x" is in the execution section, but not`},
		{edit(`"cut", "runtime`, `"left", "runtime`), "twice in the execution section"},
		{edit("5.5", "null"), `task "left" has no runtimeInSeconds`},
		{edit("5.5", "-2"), "negative (-2)"},
		{edit("5.5", "1e300"), "200 years"},
		{edit(`["in"]`, `["l"]`), `cycle: "left" needs "cut" needs "left"`},
		{edit(`["in"]`, `["a"]`), `cycle: "cut" needs "cut"`},
		{document(nil, ring...), `"5" needs 94 more needs "0"`},
	} {
		if _, err := ReadWfFormat(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %s", err, c.want)
		}
	}
	if _, err := ReadWfFormat(iotest.ErrReader(iotest.ErrTimeout)); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("got %v, want the reader's error", err)
	}
}

// A hugeFile says that it has 5 GiB, and cannot be read.
type hugeFile struct {
	fs.File
	fs.FileInfo
}

func (f hugeFile) Stat() (fs.FileInfo, error) { return f, nil }
func (hugeFile) Mode() fs.FileMode            { return 0 }
func (hugeFile) Size() int64                  { return 5 << 30 }
func (hugeFile) Read([]byte) (int, error)     { return 0, errors.New("it was read") }

func TestLongInputIsRefused(t *testing.T) {
	if _, err := ReadWfFormat(hugeFile{}); err == nil || !strings.Contains(err.Error(), "limit of 512 MiB") {
		t.Errorf("a file of 5 GiB: got %v, want the limit", err)
	}
	const limit = 1 << 20
	if text, err := readText(strings.NewReader(strings.Repeat(" ", limit)), limit); err != nil || len(text) != limit {
		t.Errorf("at the limit: %d bytes, %v", len(text), err)
	}
	stream := strings.NewReader(strings.Repeat(" ", 2*limit))
	if _, err := readText(stream, limit); err == nil || stream.Len() != limit-1 {
		t.Errorf("past the limit: got %v with %d bytes unread, want an error at the first byte too many", err, stream.Len())
	}
}

// Whatever can be read can be run.
func FuzzReadWfFormat(f *testing.F) {
	f.Add(diamond)
	f.Fuzz(func(t *testing.T, text string) {
		if w, err := ReadWfFormat(strings.NewReader(text)); err == nil {
			if r := run(t, w, Cluster{Nodes: 3, Bandwidth: 1e9}, Strategy{Budget: 1000}); r.Efficiency > 1 || r.PeakHeld > 1000 {
				t.Errorf("%+v", r)
			}
		}
	})
}
