package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The sentinel errors that netsim exports.
var (
	ErrClosed  = errors.New("this end of the conversation is closed")
	ErrCrashed = errors.New("the node crashed")
	ErrLimit   = errors.New("too many messages")
)

var errStopped = errors.New("netsim: the run was stopped")

// noNode stands for the node of a failure that belongs to the whole run.
const noNode = -1

// A failure is an error with what is needed to find and repeat it.
type failure struct {
	node int
	seed uint64
	err  error
}

func (f *failure) Error() string {
	if f.node == noNode {
		return fmt.Sprintf("netsim (seed %d): %v", f.seed, f.err)
	}
	return fmt.Sprintf("netsim (seed %d): node %d: %v", f.seed, f.node, f.err)
}

func (f *failure) Unwrap() error { return f.err }

// An outcome gathers what decides the error of a run. It is guarded by run.mu.
type outcome struct {
	failed  *failure  // the first, if it is what ended the run
	late    *failure  // the first panic after something else had ended it
	remarks []failure // what processes returned, once cancelled, beyond the context's error
}

// fail ends the run with err, and reports whether it was still going.
func (r *run) fail(node int, err error) bool {
	f := &failure{node, r.Seed, err}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancel(f)
	if context.Cause(r.ctx) != error(f) { //nolint:errorlint // identity is meant
		return false
	}
	r.outcome.failed = f
	return true
}

// failLoudly is fail for what must not go unseen behind a Stop or a cancellation.
func (r *run) failLoudly(node int, err error) {
	if r.fail(node, err) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outcome.late == nil {
		r.outcome.late = &failure{node, r.Seed, err}
	}
}

// remark keeps what a process said on its way out of a run that had ended.
func (r *run) remark(node int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.outcome.failed; f == nil || f.node == noNode {
		r.outcome.remarks = append(r.outcome.remarks, failure{node: node, err: err})
	}
}

func (r *run) stopped() bool {
	return context.Cause(r.ctx) == errStopped //nolint:errorlint // identity is meant
}

// cancelledOutside reports whether the caller's context is what ended the run.
func (r *run) cancelledOutside() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ctx.Err() != nil && !r.stopped() && r.outcome.failed == nil
}

// result is the error of a run whose goroutines have finished.
func (r *run) result() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := r.outcome
	var err error
	switch {
	case o.failed != nil && o.failed.node != noNode:
		return o.failed
	case o.failed != nil:
		err = o.failed
	case r.ctx.Err() != nil && !r.stopped():
		err = &failure{noNode, r.Seed, cancelled(r.ctx)}
	case o.late != nil:
		return o.late
	default:
		return nil
	}
	remarks := slices.Clone(o.remarks)
	slices.SortStableFunc(remarks, func(a, b failure) int { return cmp.Compare(a.node, b.node) })
	if o.late != nil {
		remarks = slices.Insert(remarks, 0, *o.late)
	}
	if len(remarks) == 0 {
		return err
	}
	return &remarked{err, remarks}
}

// cancelled returns an error that matches both the error and the cause of ctx.
func cancelled(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// remarked is the error of a run that no one node ended, with what the nodes
// then had to say. That is how a stuck algorithm explains its state.
type remarked struct {
	err     error
	remarks []failure
}

const shownRemarks = 20

func (e *remarked) Error() string {
	var texts []string
	said := map[string][]int{}
	for _, f := range e.remarks {
		text := f.err.Error()
		if said[text] == nil {
			texts = append(texts, text)
		}
		said[text] = append(said[text], f.node)
	}
	var b strings.Builder
	b.WriteString(e.err.Error())
	for _, text := range texts[:min(len(texts), shownRemarks)] {
		if nodes := said[text]; len(nodes) == 1 {
			fmt.Fprintf(&b, "\nnode %d: %s", nodes[0], text)
		} else {
			fmt.Fprintf(&b, "\nnode %d and %d more: %s", nodes[0], len(nodes)-1, text)
		}
	}
	if len(texts) > shownRemarks {
		fmt.Fprintf(&b, "\nand %d more errors", len(texts)-shownRemarks)
	}
	return b.String()
}

func (e *remarked) Unwrap() []error {
	errs := []error{e.err}
	for _, f := range e.remarks {
		errs = append(errs, f.err)
	}
	return errs
}
