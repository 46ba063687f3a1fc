package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parley/parley/transfer/internal/deferral"
)

// wfDocument is the part of WfFormat that a replay needs. It is the same in 1.5 and 1.6.
type wfDocument struct {
	Name          string          `json:"name"`
	SchemaVersion json.RawMessage `json:"schemaVersion"`
	RuntimeSystem struct {
		Name string `json:"name"`
	} `json:"runtimeSystem"`
	Workflow struct {
		Specification struct {
			Tasks []wfTask `json:"tasks"`
			Files []wfFile `json:"files"`
		} `json:"specification"`
		Execution struct {
			Tasks []wfRun `json:"tasks"`
		} `json:"execution"`
	} `json:"workflow"`
}

type wfFile struct {
	ID          string   `json:"id"`
	SizeInBytes *float64 `json:"sizeInBytes"`
}

type wfRun struct {
	ID               string   `json:"id"`
	RuntimeInSeconds *float64 `json:"runtimeInSeconds"`
	Command          struct {
		Program string `json:"program"`
	} `json:"command"`
}

type wfTask struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Parents     []string `json:"parents"`
	Children    []string `json:"children"`
	InputFiles  []string `json:"inputFiles"`
	OutputFiles []string `json:"outputFiles"`
}

// ReadWfFormat reads one run of a workflow in WfFormat 1.5 or 1.6, the JSON
// format of WfCommons. Every task needs a run time in the execution section, and
// every file a size. A task's kind is its program; it is its name if it has no
// program, and under Nextflow, which records a whole script there.
//
// Another schema version, a cycle, an unknown task or file, and a file with two
// producers are errors. So are totals past 1 PiB or 200 years, and more than
// 512 MiB of input: an [os.File] that long is refused unread.
func ReadWfFormat(r io.Reader) (*Workload, error) {
	w, err := readWfFormat(r)
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	return w, nil
}

func readWfFormat(r io.Reader) (*Workload, error) {
	text, err := readText(r, maxText)
	if err != nil {
		return nil, err
	}
	doc, err := decode(text)
	if err != nil {
		return nil, err
	}
	b := builder{w: &Workload{name: doc.Name}, tasks: map[string]int{}, files: map[string]int{}}
	for _, step := range []func(*wfDocument) error{b.addFiles, b.addTasks, b.addRunTimes} {
		if err := step(doc); err != nil {
			return nil, err
		}
	}
	return b.w.seal()
}

// maxText bounds the input, which is decoded in memory as a whole.
const maxText = 512 << 20

func readText(r io.Reader, limit int64) ([]byte, error) {
	tooLong := fmt.Errorf("the input is longer than the limit of %d MiB", limit>>20)
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
			return nil, tooLong
		}
	}
	limited := &io.LimitedReader{R: r, N: limit + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if limited.N == 0 {
		return nil, tooLong
	}
	return text, err
}

func decode(text []byte) (*wfDocument, error) {
	line := func(offset int64) int { return 1 + bytes.Count(text[:max(offset-1, 0)], []byte("\n")) }
	var doc wfDocument
	err := json.Unmarshal(text, &doc)
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: not valid JSON: %w", line(e.Offset), err)
	}
	// The version comes before any wrong type, which it would explain.
	switch version := strings.Trim(string(doc.SchemaVersion), `"`); version {
	case "1.5", "1.6":
	case "", "null":
		return nil, errors.New("no schemaVersion: this is not a WfFormat file")
	default:
		return nil, fmt.Errorf("schemaVersion is %.40q, and only WfFormat 1.5 and 1.6 can be read", version)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("line %d: %s cannot be a JSON %s", line(e.Offset), e.Field, e.Value)
	}
	return &doc, err
}

// A builder turns a document's names into a workload's indexes.
type builder struct {
	w            *Workload
	tasks, files map[string]int
}

func (b builder) addFiles(doc *wfDocument) error {
	for _, f := range doc.Workflow.Specification.Files {
		if f.SizeInBytes == nil {
			return fmt.Errorf("file %q has no sizeInBytes", f.ID)
		}
		size := *f.SizeInBytes
		if size < 0 || size > maxBytes || size != math.Trunc(size) {
			return fmt.Errorf("file %q: sizeInBytes is %v; it must be a whole number from 0 to 1 PiB", f.ID, size)
		}
		if i, ok := b.files[f.ID]; !ok {
			b.files[f.ID] = len(b.w.files)
			b.w.files = append(b.w.files, file{size: int64(size), producer: none})
		} else if b.w.files[i].size != int64(size) {
			return fmt.Errorf("file %q is listed twice, with different sizes", f.ID)
		}
	}
	return nil
}

func (b builder) addTasks(doc *wfDocument) error {
	specs := doc.Workflow.Specification.Tasks
	for i, t := range specs {
		if t.ID == "" {
			return fmt.Errorf("task number %d of the specification has no id", i+1)
		}
		if _, ok := b.tasks[t.ID]; ok {
			return fmt.Errorf("task %q is listed twice in the specification", t.ID)
		}
		b.tasks[t.ID] = i
		b.w.tasks = append(b.w.tasks, task{id: t.ID, kind: t.Name})
	}
	for i, t := range specs {
		if err := b.connect(i, t); err != nil {
			return fmt.Errorf("task %q: %w", t.ID, err)
		}
	}
	return nil
}

func (b builder) connect(i int, spec wfTask) error {
	var err error
	find := func(what string, known map[string]int, names []string) (found []int) {
		for _, name := range names {
			n, ok := known[name]
			if !ok && err == nil {
				err = fmt.Errorf("unknown %s %q: the specification does not list it", what, name)
			}
			found = append(found, n)
		}
		return found
	}
	t := &b.w.tasks[i]
	t.inputs = find("input file", b.files, spec.InputFiles)
	outputs := find("output file", b.files, spec.OutputFiles)
	t.parents = append(t.parents, find("parent task", b.tasks, spec.Parents)...)
	children := find("child task", b.tasks, spec.Children)
	if err != nil {
		return err
	}

	for _, c := range children {
		b.w.tasks[c].parents = append(b.w.tasks[c].parents, i)
	}
	for n, f := range outputs {
		if p := b.w.files[f].producer; p != none && p != i {
			return fmt.Errorf("file %q is also written by task %q", spec.OutputFiles[n], b.w.tasks[p].id)
		}
		b.w.files[f].producer = i
	}
	t.outputs = distinct(outputs)
	return nil
}

func (b builder) addRunTimes(doc *wfDocument) error {
	timed := make([]bool, len(b.w.tasks))
	for _, run := range doc.Workflow.Execution.Tasks {
		i, ok := b.tasks[run.ID]
		switch {
		case !ok:
			return fmt.Errorf("task %q is in the execution section, but not in the specification", run.ID)
		case timed[i]:
			return fmt.Errorf("task %q is listed twice in the execution section", run.ID)
		case run.RuntimeInSeconds == nil:
			continue
		case *run.RuntimeInSeconds < 0:
			return fmt.Errorf("task %q: runtimeInSeconds is negative (%v)", run.ID, *run.RuntimeInSeconds)
		}
		t := &b.w.tasks[i]
		timed[i], t.took = true, deferral.Duration(*run.RuntimeInSeconds*float64(time.Second))
		if !strings.EqualFold(doc.RuntimeSystem.Name, "Nextflow") {
			t.kind = cmp.Or(run.Command.Program, t.kind)
		}
	}
	for i, ok := range timed {
		if !ok {
			return fmt.Errorf("task %q has no runtimeInSeconds in the execution section", b.w.tasks[i].id)
		}
	}
	return nil
}
