package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
)

// nobody stands for the node of an outcome that is no one node's doing.
const nobody = -1

// An ending is how a run ended on one host.
type ending struct {
	sim.Ending
	text string // of Err
	at   int    // the index of the record before which it ended
}

// culprit returns the node whose error, panic or limit ended the run, or nobody.
func (e *ending) culprit() int {
	if e.Err == nil {
		return nobody
	}
	if !e.Stopped || e.Late {
		return e.Node
	}
	// Only a panic fails a run that was stopped, and Node may be who stopped it.
	if p, ok := errors.AsType[*netsim.PanicError](e.Err); ok {
		return p.Node
	}
	return nobody
}

// A verdict sums up an outcome. The page's style sheet knows these words.
type verdict string

const (
	running verdict = "running"
	passed  verdict = "passed"
	failed  verdict = "failed"
)

// An outcome says in words how a run ended.
type outcome struct {
	Verdict  verdict  `json:"verdict"`
	Headline string   `json:"headline"`
	Errors   []string `json:"errors,omitzero"` // each may have several lines
	Warnings []string `json:"warnings,omitzero"`
}

func (r *run) outcome() outcome {
	var o outcome
	// The other hosts only repeat the error of the one that has the culprit.
	blamed := slices.ContainsFunc(r.endings, func(e ending) bool { return e.culprit() != nobody })
	for _, e := range r.endings {
		if e.Err != nil && (!blamed || e.culprit() != nobody) {
			o.Errors = include(o.Errors, e.text)
		}
		if e.Warning != "" {
			o.Warnings = include(o.Warnings, manyLines(e.Warning))
		}
	}
	runFailed := len(o.Errors) > 0
	for _, text := range r.failures {
		o.Errors = include(o.Errors, text)
	}

	switch stopper, stopped := r.stopper(); {
	case runFailed || len(o.Errors) > 0 && !r.ended():
		o.Verdict, o.Headline = failed, "The run failed"
	case len(o.Errors) > 0:
		o.Verdict, o.Headline = failed, "A check failed after the run"
	case !r.ended():
		o.Verdict, o.Headline = running, "The run has not ended"
	case stopper != nobody:
		o.Verdict, o.Headline = passed, fmt.Sprintf("The run ended without an error when node %d called Stop", stopper)
	case stopped:
		o.Verdict, o.Headline = passed, "The run ended without an error when a node called Stop"
	default:
		o.Verdict, o.Headline = passed, "The run ended without an error"
	}
	return o
}

// include adds text to texts so that nothing is said twice: an error that wraps
// another takes its place.
func include(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	wrapped := func(old string) bool { return strings.Contains(text, strings.TrimSuffix(old, "…")) }
	return append(slices.DeleteFunc(texts, wrapped), text)
}

// stopper reports whether the run was stopped, and by which node if that is known.
func (r *run) stopper() (node int, stopped bool) {
	for _, e := range r.endings {
		if e.Stopped && e.Err == nil && e.Node != nobody {
			return e.Node, true
		}
		stopped = stopped || e.Stopped
	}
	return nobody, stopped
}
