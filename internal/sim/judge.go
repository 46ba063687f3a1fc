package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// judge decides what the error of a task means for the run.
func (t *Task) judge(err error, returned bool) {
	l, r := t.life, t.life.run
	ended, cause := t.context().Err(), context.Cause(t.context())
	if returned && ended != nil && r.ctx.Err() == nil && (errors.Is(err, ended) || errors.Is(err, cause)) {
		return
	}
	l.checkpoint(AtWait) // what the task sent may be handled before its error ends the run
	switch {
	case l.Crashed() && !returned && !errors.Is(err, errGoexit):
		value, _, _ := strings.Cut(err.Error(), "\n")
		r.Warn(fmt.Sprintf("node %d had crashed, so its result is ignored, but it ended in a %s", l.index, value))
	case l.Crashed():
	case !returned:
		r.FailLoudly(l.Index(), err)
	case r.Fail(l.Index(), err):
	case l.stopped.Load() && r.Stopped():
		if !onlyCancellation(err, context.Canceled, errStopped, ended, cause) {
			r.FailLoudly(l.Index(), err)
		}
	case r.Stopped() && r.Audit != nil && r.nest == nil:
		// A search tries every moment for the Stop, so it also meets a wait that has just timed out.
		if !onlyCancellation(err, context.Canceled, context.DeadlineExceeded, errStopped, ended, cause) {
			r.FailLoudly(l.Index(), fmt.Errorf("%w\n%s", err, afterStop))
		}
	case !errors.Is(ended, err) && !errors.Is(cause, err) && !errors.Is(r.ctx.Err(), err): // a wrapped one has more to say
		r.remark(l.Index(), err)
	}
}

const afterStop = "Another node had called Stop. If that is what caused this error, return nil or the context's error instead."

// onlyCancellation reports whether err wraps or quotes one of the errors with which a context
// has ended. Of errors that were joined, each must. A text of several lines quotes none:
// it is a report of some other failure, which may list the cancellations that followed.
func onlyCancellation(err error, endings ...error) bool {
	if many, ok := err.(interface{ Unwrap() []error }); ok {
		parts := many.Unwrap()
		if len(parts) > 0 && err.Error() == errors.Join(parts...).Error() {
			return !slices.ContainsFunc(parts, func(part error) bool { return !onlyCancellation(part, endings...) })
		}
	}
	text := err.Error()
	oneLine := !strings.Contains(text, "\n")
	return slices.ContainsFunc(endings, func(ending error) bool {
		return ending != nil && (errors.Is(err, ending) || oneLine && strings.HasSuffix(text, ending.Error()))
	})
}
