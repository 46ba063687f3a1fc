package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
)

// A Task is one goroutine of a life, and the scope of the names that it opens. It
// exists before its goroutine does if a message is waiting in it.
type Task struct {
	life    *Life
	parent  *Task
	segment Segment
	address uint64        // a hash of the segments from the root
	own     *childContext // nil for the first task, and until Go is called
	process Process
	rng     *rand.Rand
	choices uint32

	// Guarded by the node's lock.
	opened   table[string, usage]
	started  *table[string, uint64] // by name, how many children so far
	contents table[Segment, scoped]
	closing  Closing
	children int32 // started and not finished
	finished bool
	err      error
	joiners  WaitQueue // waiting for this task to finish
	reaper   WaitQueue // this task, waiting for its children
}

// Life returns the life that the task belongs to.
func (t *Task) Life() *Life { return t.life }

// Address names the task within its node, whatever the order of events.
func (t *Task) Address() uint64 { return t.address }

func (t *Task) context() context.Context {
	if t.own == nil {
		return t.life.ctx
	}
	return t.own
}

// Go starts a child task.
func (t *Task) Go(ctx context.Context, name string, p Process) (wait func(context.Context) error) {
	l, r := t.life, t.life.run
	l.mu.Lock()
	var err error
	if p == nil {
		err = fmt.Errorf("the process given to Go for %q is nil", name)
	} else if t.finished {
		err = fmt.Errorf("%q was started with Go on a Node whose function has returned", name)
	} else if ctx == nil {
		err = fmt.Errorf("the context given to Go for %q is nil", name)
	}
	if err != nil {
		l.mu.Unlock()
		r.Fail(l.Index(), err)
		return func(context.Context) error { return err }
	}
	child := t.child(t.nextChild(name))
	child.process, child.own = p, l.newChildContext(ctx)
	if l.ctx.Err() != nil {
		child.own.cancel(context.Cause(l.ctx))
	}
	t.children++
	l.mu.Unlock()
	r.alive.Add(1)
	r.sched.Start(child)
	l.checkpoint(AtAct)
	return child.join
}

// join waits for the task to finish. Unlike other waits it outlasts the end of
// the run if ctx does, so that a caller can clean up after its children.
func (t *Task) join(ctx context.Context) error {
	l := t.life
	l.mu.Lock()
	if t.finished {
		l.mu.Unlock()
		l.checkpoint(AtAct)
		return t.err
	}
	defer l.mu.Unlock()
	for !t.finished {
		if err := ctx.Err(); err != nil {
			return err
		}
		if l.run.giveUp.Load() {
			return l.ctx.Err()
		}
		if l.Park(ctx, &t.joiners) {
			l.Report("", t.segment.Name)
		}
	}
	return t.err
}

var errGoexit = errors.New("the process called runtime.Goexit, as t.Fatal does; return an error instead")

// Run runs the task's process, and finishes the task however that ends.
func (t *Task) Run() {
	err, returned := errGoexit, false
	defer func() {
		if v := recover(); v != nil {
			err = t.life.run.PanicError(t.life.Index(), v, debug.Stack())
		}
		t.finish(err, returned)
	}()
	t.life.checkpoint(AtStart)
	err = t.process(t.context(), t)
	returned = true
}

func (t *Task) finish(err error, returned bool) {
	l := t.life
	if err != nil {
		t.judge(err, returned)
	}
	t.reap()
	defer t.retire(err) // even if an observer calls Goexit
	t.shut()
	if t.parent == nil && !l.Crashed() {
		l.Note(Returned, err)
	}
}

// reap cancels the task's children and waits for them. Its endpoints stay open
// meanwhile, since the children may be using them.
func (t *Task) reap() {
	l := t.life
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.children > 0 {
		t.cancelDescendants(context.Cause(t.context()))
	}
	t.awaitChildren()
}

func (t *Task) awaitChildren() {
	for t.children > 0 {
		if t.life.Park(context.Background(), &t.reaper) {
			t.life.run.answer(nil) // the children are the ones to name
		}
	}
}

func (t *Task) cancelDescendants(cause error) {
	if t.children == 0 {
		return
	}
	for _, m := range t.contents.all() {
		if child, ok := m.(*Task); ok && child.own != nil {
			child.own.end(cause)
			child.cancelDescendants(cause)
		}
	}
}

// retire tells those who wait for the task that it has finished.
func (t *Task) retire(err error) {
	l, n := t.life, t.life.node()
	defer l.run.leave()
	l.mu.Lock()
	t.awaitChildren() // a crash may have come since reap
	t.finished, t.err, t.process = true, err, nil
	t.joiners.WakeAll()
	reboot := t.parent == nil && n.claimBoot()
	if t.parent != nil {
		t.own.end(nil)
		t.parent.forget(t.segment, t, t.closing)
		t.parent.countOutChild()
	}
	l.mu.Unlock()
	if reboot {
		l.succeed()
	}
}

func (t *Task) childDone() {
	t.life.mu.Lock()
	defer t.life.mu.Unlock()
	t.countOutChild()
}

func (t *Task) countOutChild() {
	t.children--
	if t.children == 0 {
		t.reaper.WakeAll()
	}
}
