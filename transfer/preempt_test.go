package transfer_test

import (
	"context"
	"testing"
	"time"

	"github.com/parley/parley/transfer"
)

// slowToStop takes a second a byte. Once cancelled, it takes a second for each unit of Rank.
func slowToStop(ctx context.Context, it item) error {
	err := pause(ctx, bySize(it))
	if err != nil {
		time.Sleep(time.Duration(it.Rank) * sec)
	}
	return err
}

func TestARequestTakesTheLeastUrgentStream(t *testing.T) {
	for preempt, arrives := range map[bool]int{false: 61, true: 11} {
		inRig(t, config{Streams: 4, Budget: 240, Preempt: preempt}, func(r *rig) {
			r.ready(item{Key: "p", Size: 60, Rank: 1}, item{Key: "late", Size: 60, Rank: 2, NeedBy: r.time(900)},
				item{Key: "soon", Size: 60, Rank: 2, NeedBy: r.time(800)}, item{Key: "q", Size: 60}, item{Key: "x", Size: 1, Rank: 3})
			r.at(10)
			r.ask("x")(nil, arrives)
			if !preempt {
				return
			}
			r.at(100)
			r.sent("0s p a>b", "0s late a>b", "0s soon a>b", "0s q a>b", "10s x a>b", "11s late a>b")
			r.holds(240)
			if st := r.Stats(); st.Sent != 5 || st.Failed != 0 || st.Preempted != 1 || st.Unused != 0 {
				t.Errorf("%+v", st)
			}
		})
	}
}

func TestUpdateRestartsAHungSendFromItsNewSender(t *testing.T) {
	inRig(t, config{Preempt: true}, func(r *rig) {
		r.ready(item{Key: "x", Size: 1e6})
		answered := r.ask("x")
		r.at(3)
		r.is(r.Update("b", route(item{Key: "x", Size: 1e6, Rank: 1})), nil) // the same sender goes on
		r.at(5)
		r.is(r.Update("b", item{Key: "x", From: "c", To: "b", Size: 2}), nil)
		answered(nil, 7)
		r.sent("0s x a>b", "5s x c>b")
	})
}

func TestPreemptionIsNoAttempt(t *testing.T) {
	var attempts []int
	retry := func(attempt int, _ error) (time.Duration, bool) {
		attempts = append(attempts, attempt)
		return 0, false
	}
	send := func(ctx context.Context, it item) error {
		if err := pause(ctx, bySize(it)); err != nil || it.Key == "x" {
			return err
		}
		return errLink
	}
	inRig(t, config{Preempt: true, Send: send, Retry: retry}, func(r *rig) {
		r.ready(item{Key: "p", Size: 9}, item{Key: "x", Size: 1})
		r.ask("x")(nil, 1)
		r.at(20)
		if len(attempts) != 1 || attempts[0] != 1 {
			t.Errorf("Retry was asked about attempts %v, want 1 alone", attempts)
		}
	})
}

func TestARequestKeepsOneEndWhileTheOtherStops(t *testing.T) {
	inRig(t, config{Preempt: true, Send: slowToStop}, func(r *rig) {
		r.ready(item{Key: "out", To: "y", Size: 60, Rank: 1}, item{Key: "in", From: "z", Size: 60, Rank: 3}, item{Key: "x", Size: 1})
		r.ask("x")(nil, 4)
		if st := r.Stats(); st.Preempted != 2 || st.Sending != 2 {
			t.Errorf("%+v", st)
		}
	})
}

func TestARequestTakesTheFirstStreamToComeFree(t *testing.T) {
	inRig(t, config{Preempt: true, Streams: 2, Send: slowToStop}, func(r *rig) {
		r.ready(item{Key: "deaf", Size: 60, Rank: 50}, item{Key: "p", Size: 5}, item{Key: "x", Size: 1})
		r.ask("x")(nil, 6)
	})
}

func TestNothingIsCancelledInVain(t *testing.T) {
	inRig(t, config{Preempt: true}, func(r *rig) {
		r.ready(item{Key: "wanted", From: "z", Size: 10}, item{Key: "out", To: "y", Size: 60}, item{Key: "x", Size: 1})
		wanted, x := r.ask("wanted"), r.ask("x") // x cannot have b's stream, so it leaves a's alone
		wanted(nil, 10)
		x(nil, 11)
		r.sent("0s wanted z>b", "0s out a>y", "10s x a>b", "11s out a>y")
	})
}

func TestAPreemptedSendThatSucceedsIsDelivered(t *testing.T) {
	inRig(t, config{Preempt: true, Send: failing(0)}, func(r *rig) {
		r.ready(item{Key: "p"}, item{Key: "x"})
		r.ask("x")(nil, 2)
		r.ask("p")(nil, 2)
		r.sent("0s p a>b", "1s x a>b")
	})
}

func TestARequestThatWaitsForACancelledSend(t *testing.T) {
	for name, test := range map[string]func(r *rig, answered func(error, int)){
		"is forgotten": func(r *rig, answered func(error, int)) {
			r.Forget("x", "b")
			answered(transfer.ErrForgotten, 0)
			r.at(9)
			r.sent("0s p a>y", "5s p a>y")
		},
		"changes sender": func(r *rig, answered func(error, int)) {
			r.is(r.Update("b", item{Key: "x", From: "c", To: "b", Size: 2}), nil)
			answered(nil, 2)
		},
		"is finished by Shutdown": func(r *rig, answered func(error, int)) {
			if unsent, err := r.Shutdown(r.t.Context()); err != nil || len(unsent) != 1 || unsent[0].Key != "p" {
				r.t.Errorf("Shutdown gave %v, %v", unsent, err)
			}
			answered(nil, 6)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, config{Preempt: true, Send: slowToStop}, func(r *rig) {
				r.ready(item{Key: "p", To: "y", Size: 60, Rank: 5}, item{Key: "x", Size: 1})
				test(r, r.ask("x"))
			})
		})
	}
}
