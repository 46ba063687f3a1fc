package sim

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// Only this file knows the names of functions and folders as stacks show them.

// sourceRoot is Parley's folder. A file tells whose a frame is, where a function's
// name cannot: a closure is named after wherever its maker is inlined.
var sourceRoot = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(path.Dir(file), "internal/sim")
}()

var taskRun = reflect.TypeFor[Task]().PkgPath() + ".(*Task).Run"

// An author is whose code a file is.
type author int

const (
	byUser      author = iota // tests and examples too
	byAlgorithm               // a package of Parley's that is built on netsim
	byEngine
)

func authorOf(file string) author {
	dir, ours := strings.CutPrefix(path.Dir(file)+"/", sourceRoot)
	switch {
	case !ours || strings.HasSuffix(file, "_test.go"):
		return byUser
	case dir == "netsim/" || strings.HasPrefix(dir, "internal/sim/"):
		return byEngine
	case strings.HasPrefix(dir, "examples/") || dir == "internal/test/suite/":
		return byUser
	}
	return byAlgorithm
}

// Caller returns the file and line at which the user's code called into Parley. If
// the task is all Parley's, it is the line that called into netsim.
func Caller() (where string) {
	var pcs [48]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if f.Function == taskRun {
			break
		}
		switch by := authorOf(f.File); {
		case by == byEngine || inStandardLibrary(f.File):
		case by == byUser:
			return fmt.Sprintf("%s:%d", f.File, f.Line)
		case where == "":
			where = fmt.Sprintf("%s:%d", f.File, f.Line)
		}
	}
	return where
}

// OnTask reports whether the caller is on a goroutine that Run or Go started.
func OnTask() bool {
	var pcs [256]uintptr
	depth := runtime.Callers(2, pcs[:])
	frames := runtime.CallersFrames(pcs[:depth])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if f.Function == taskRun {
			return true
		}
	}
	return depth == len(pcs) // too deep to tell
}

// Inspect returns the runtime's word for what a task's goroutine is doing, such as
// "chan receive", and at which line, as [Caller] would name it. It stops the world.
func Inspect(t *Task) (state, where string) {
	dump := make([]byte, 1<<16)
	size := runtime.Stack(dump, true)
	for ; size == len(dump); size = runtime.Stack(dump, true) {
		dump = make([]byte, 8*len(dump))
	}
	mark := fmt.Sprintf("%s(%p", taskRun, t)
	for stack := range strings.SplitSeq(string(dump[:size]), "\n\n") {
		switch {
		case !strings.Contains(stack, mark):
		case strings.Contains(stack, "/virtual.(*handoff).yield"):
			return "runnable", unknownLine // it has just given up its turn
		default:
			return parseStack(stack)
		}
	}
	return "state unknown", unknownLine
}

const unknownLine = "an unknown line"

// parseStack reads a header such as "goroutine 7 [chan receive, 2 minutes]:", and
// then a line for the function and one for the file of each frame.
func parseStack(stack string) (state, where string) {
	lines := strings.Split(stack, "\n")
	_, state, _ = strings.Cut(lines[0], "[")
	if end := strings.IndexAny(state, ",]"); end >= 0 {
		state = strings.TrimSuffix(state[:end], " (durable)") // as testing/synctest marks it
	}
	where = unknownLine
	for i := 2; i < len(lines) && !strings.HasPrefix(lines[i-1], taskRun); i += 2 {
		line, _, _ := strings.Cut(strings.TrimSpace(lines[i]), " +0x")
		file := strings.TrimRight(line, ":0123456789")
		switch by := authorOf(file); {
		case by == byEngine || inStandardLibrary(file):
		case by == byUser:
			return state, line
		case where == unknownLine:
			where = line
		}
	}
	return state, where
}

var standardRoot = func() string {
	pc := reflect.ValueOf(sync.NewCond).Pointer()
	known, _ := runtime.FuncForPC(pc).FileLine(pc)
	return path.Dir(path.Dir(known))
}()

func inStandardLibrary(file string) bool {
	if standardRoot != "." {
		return strings.HasPrefix(file, standardRoot+"/")
	}
	// Built with -trimpath.
	top, _, _ := strings.Cut(file, "/")
	return top == "runtime" || top == "sync" || top == "internal" || top == "time" || top == "net"
}
