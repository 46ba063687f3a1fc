package sim

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A Waiter is netsim.Waiter.
type Waiter struct {
	Node               int
	Conn, Child, Where string
}

// A probe asks the goroutines of a deadlocked run where they wait. Each reads
// its own stack when asked; noting the line at every wait would cost more than
// the wait.
type probe struct {
	answered sync.WaitGroup
	waiters  []Waiter // guarded by run.mu
}

// breakDeadlock ends a run in which nothing can happen any more.
func (r *run) breakDeadlock() {
	if r.ctx.Err() != nil {
		// Only goroutines that wait for each other to finish are left.
		r.giveUp.Store(true)
		r.interrupt()
		return
	}
	for i := range r.machines {
		m := &r.machines[i]
		m.mu.Lock()
		for w := range m.parked {
			w.probed = true
			r.probe.answered.Add(1)
			m.wake(w)
		}
		m.mu.Unlock()
	}
	if r.turns != nil {
		r.turns.runReady()
	}
	r.probe.answered.Wait()
	waiters := r.probe.waiters
	slices.SortFunc(waiters, func(a, b Waiter) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Conn, b.Conn),
			cmp.Compare(a.Child, b.Child), cmp.Compare(a.Where, b.Where))
	})
	r.fail(noNode, r.DeadlockError(waiters))
}

// report answers a probe for a goroutine that waits on a conversation or a child.
//
//go:noinline
func (m *machine) report(conn, child string) {
	m.answerProbe(&Waiter{Node: m.index, Conn: conn, Child: child, Where: caller()})
}

func (m *machine) answerProbe(w *Waiter) {
	r := m.run
	if w != nil {
		r.mu.Lock()
		r.probe.waiters = append(r.probe.waiters, *w)
		r.mu.Unlock()
	}
	r.probe.answered.Done()
}

// caller returns the file and line at which the user's code called into Parley. If
// the goroutine is all Parley's, it is the line that called into netsim.
func caller() (where string) {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for more := true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); f.Function == simPackage+".(*Node).call" {
			break
		}
		line := fmt.Sprintf("%s:%d", f.File, f.Line)
		switch {
		case inEngine(f.File):
		case !inPackage(f.File, "election", "termination"):
			return line
		case where == "":
			where = line
		}
	}
	return where
}

var simPackage = reflect.TypeFor[Node]().PkgPath()

func inEngine(file string) bool { return inPackage(file, "internal/sim", "netsim") }

// sourceRoot is Parley's directory, as stacks give it.
var sourceRoot = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(path.Dir(file), "internal/sim")
}()

// inPackage reports whether file belongs to one of these packages of Parley. A
// function's name cannot tell: a closure is named after wherever its maker is inlined.
func inPackage(file string, packages ...string) bool {
	dir, ok := strings.CutPrefix(path.Dir(file), sourceRoot)
	return ok && slices.Contains(packages, dir) && !strings.HasSuffix(file, "_test.go")
}
