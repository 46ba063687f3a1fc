package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// The sentinel errors that netsim exports.
var (
	ErrClosed  = errors.New("this end of the conversation is closed")
	ErrCrashed = errors.New("the node crashed")
	ErrLimit   = errors.New("the run passed a limit")
)

// A limit is an ErrLimit with a text of its own.
type limit string

func (l limit) Error() string { return string(l) }
func (limit) Unwrap() error   { return ErrLimit }

var errStopped = errors.New("netsim: the run was stopped")

// NoNode stands for the node of a failure that belongs to the whole run.
const NoNode = -1

// A failure is an error with what is needed to find and repeat it.
type failure struct {
	node int
	seed uint64
	err  error

	stalled bool // the run was going nowhere, so its error lists who was waiting
}

func (f *failure) Error() string {
	if f.node == NoNode {
		return fmt.Sprintf("netsim (seed %d): %v", f.seed, f.err)
	}
	return fmt.Sprintf("netsim (seed %d): node %d: %v", f.seed, f.node, f.err)
}

func (f *failure) Unwrap() error { return f.err }

// WithoutSeed drops the part of an error's text that every host adds for itself.
func WithoutSeed(err error) error {
	if e, ok := err.(*reworded); ok { //nolint:errorlint // as below
		err = e.err
	}
	f, ok := err.(*failure) //nolint:errorlint // only the outermost is the run's own
	switch {
	case !ok:
		return err
	case f.node == NoNode:
		return f.err
	default:
		return fmt.Errorf("node %d: %w", f.node, f.err)
	}
}

// An outcome gathers what decides the error of a run. It is guarded by Run.mu.
type outcome struct {
	failed  *failure  // the first, if it is what ended the run
	late    *failure  // the first panic after something else had ended it
	remarks []failure // what processes returned, once cancelled, beyond the context's error

	stopper  *Life // the one whose Stop ended the run
	warnings []string
}

// Fail ends the run with err, and reports whether it was still going.
func (r *Run) Fail(node int, err error) bool { return r.fail(r.failure(node, err)) }

// FailStalled is Fail for a limit that ends a run which is going nowhere. The
// error then lists who was waiting.
func (r *Run) FailStalled(err error) {
	r.fail(&failure{node: NoNode, seed: r.Seed, err: err, stalled: true})
}

// Failure returns err as an error of the whole run, with its seed.
func (r *Run) Failure(err error) error { return r.failure(NoNode, err) }

func (r *Run) failure(node int, err error) *failure {
	return &failure{node: node, seed: r.Seed, err: err}
}

func (r *Run) fail(f *failure) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancel(f)
	if context.Cause(r.ctx) != error(f) { //nolint:errorlint // identity is meant
		return false
	}
	r.outcome.failed = f
	return true
}

// FailLoudly is Fail for what must not go unseen behind a Stop or a cancellation.
func (r *Run) FailLoudly(node int, err error) {
	if r.Fail(node, err) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outcome.late == nil {
		r.outcome.late = r.failure(node, err)
	}
}

// Warn adds a line to Stats.Warning, unless that has it already or is long, and reports whether it did.
func (r *Run) Warn(text string) (added bool) {
	const most = 8
	r.mu.Lock()
	defer r.mu.Unlock()
	o := &r.outcome
	if len(o.warnings) == most || slices.Contains(o.warnings, text) {
		return false
	}
	o.warnings = append(o.warnings, text)
	return true
}

// remark keeps what a process said on its way out of a run that had ended.
func (r *Run) remark(node int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.outcome.failed; f == nil || f.node == NoNode {
		r.outcome.remarks = append(r.outcome.remarks, failure{node: node, err: err})
	}
}

// Stopped reports whether Stop is what ended the run.
func (r *Run) Stopped() bool {
	return context.Cause(r.ctx) == errStopped //nolint:errorlint // identity is meant
}

// CancelledOutside reports whether the caller's context is what ended the run.
func (r *Run) CancelledOutside() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ctx.Err() != nil && !r.Stopped() && r.outcome.failed == nil
}

// result is the error of a run whose tasks have finished.
func (r *Run) result() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := r.outcome
	var err error
	switch {
	case o.failed != nil && o.failed.node != NoNode:
		return o.failed
	case o.failed != nil:
		err = o.failed
	case r.ctx.Err() != nil && !r.Stopped():
		err = r.failure(NoNode, cancelled(r.ctx))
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
	if len(remarks) > 0 {
		err = &remarked{err, remarks}
	}
	if o.failed != nil && !o.failed.stalled {
		return err
	}
	return r.stall.addWaiters(err)
}

// cancelled returns an error that matches both the error and the cause of ctx.
func cancelled(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}
