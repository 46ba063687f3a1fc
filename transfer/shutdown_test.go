package transfer_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/transfer"
)

// shutdown gives Shutdown a time limit, and checks what it returns and when.
func (r *rig) shutdown(limit, wantAt time.Duration, wantErr error, wantUnsent ...string) error {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), limit)
	defer cancel()
	unsent, err := r.Shutdown(ctx)
	r.is(err, wantErr)
	if at := time.Since(r.start); at != wantAt {
		r.t.Errorf("Shutdown returned at %v, want %v", at, wantAt)
	}
	var keys []string
	for _, it := range unsent {
		keys = append(keys, it.Key)
	}
	if diff := cmp.Diff(wantUnsent, keys); diff != "" {
		r.t.Errorf("unsent (-want +got):\n%s", diff)
	}
	return err
}

func TestShutdownFinishesWhatIsOwed(t *testing.T) {
	inRig(t, config{Budget: 10}, func(r *rig) {
		r.ready(item{Key: "running", Size: 2}, item{Key: "huge", Size: 11}, item{Key: "due", Size: 1}, item{Key: "asked", Size: 3})
		asked, early := r.ask("asked"), r.ask("never")
		_ = r.shutdown(time.Hour, 5*sec, nil, "huge", "due")
		asked(nil, 5)
		early(transfer.ErrClosed, 0)

		r.is(r.Ready(route(item{Key: "late"})), transfer.ErrClosed)
		r.is(r.Update("b", route(item{Key: "due"})), transfer.ErrClosed)
		r.ask("due")(transfer.ErrClosed, 5)
		_ = r.shutdown(time.Hour, 5*sec, transfer.ErrClosed)
		r.Forget("running", "b")
		r.holds(0)
		r.sent("0s running a>b", "2s asked a>b")
	})
}

func TestShutdownRetriesOnlyRequests(t *testing.T) {
	inRig(t, config{Send: failing(2), Retry: thrice}, func(r *rig) {
		r.ready(item{Key: "prefetch"}, item{Key: "asked"})
		asked := r.ask("asked")
		_ = r.shutdown(time.Hour, 13*sec, nil, "prefetch")
		asked(nil, 13)
	})
}

func TestShutdownRunsOutOfTime(t *testing.T) {
	inRig(t, config{Policy: transfer.OnDemand()}, func(r *rig) {
		r.ready(item{Key: "slow", Size: 60}, item{Key: "next", Size: 1})
		slow, next := r.ask("slow"), r.ask("next")
		_ = r.shutdown(4*sec, 4*sec, context.DeadlineExceeded, "slow", "next")
		slow(transfer.ErrClosed, 4)
		next(transfer.ErrClosed, 4)
		r.sent("0s slow a>b")
	})
}

func TestShutdownWithNothingToWaitForNeedsNoTime(t *testing.T) {
	inRig(t, config{Policy: transfer.Static(sec)}, func(r *rig) {
		r.ready(item{Key: "held"})
		_ = r.shutdown(0, 0, nil, "held")
		r.at(5)
		r.sent()
	})
}

func TestShutdownReportsASendThatIgnoresItsContext(t *testing.T) {
	release := func(context.Context, item) error { time.Sleep(time.Minute); return nil }
	inRig(t, config{Send: release}, func(r *rig) {
		r.ready(item{Key: "deaf"})
		err := r.shutdown(sec, 1100*time.Millisecond, context.DeadlineExceeded, "deaf")
		if err == nil || !strings.Contains(err.Error(), "still running") {
			r.t.Errorf("got %v, want it to mention the running send", err)
		}

		// Later calls wait for it, each within its own time.
		r.is(r.shutdown(900*time.Millisecond, 2*sec, context.DeadlineExceeded), transfer.ErrClosed)
		if err := r.shutdown(time.Hour, 60*sec, transfer.ErrClosed); errors.Is(err, context.DeadlineExceeded) || r.Stats().Sending != 0 {
			r.t.Errorf("got %v with %d sends running, want none", err, r.Stats().Sending)
		}
	})
}
