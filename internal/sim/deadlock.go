package sim

import (
	"cmp"
	"fmt"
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

// caller returns the file and line at which the goroutine called into netsim.
func caller() string {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		f, more := frames.Next()
		if !inEngine(f.Function) || !more {
			return fmt.Sprintf("%s:%d", f.File, f.Line)
		}
	}
}

var (
	simPackage    = reflect.TypeFor[Node]().PkgPath()
	netsimPackage = strings.TrimSuffix(simPackage, "internal/sim") + "netsim"
)

func inEngine(function string) bool {
	return strings.HasPrefix(function, simPackage+".") || strings.HasPrefix(function, netsimPackage+".")
}
