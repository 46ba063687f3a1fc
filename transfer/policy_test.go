package transfer_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/parley/parley/transfer"
)

func TestPolicies(t *testing.T) {
	v := transfer.View{Age: 2 * sec, MeanGap: 12 * sec, Wire: 3 * sec, Backlog: 5 * sec, Until: 30 * sec, HasNeedBy: true}
	blind := v
	blind.HasNeedBy = false
	for _, c := range []struct {
		name   string
		policy transfer.Policy
		view   transfer.View
		want   time.Duration
	}{
		{"eager", transfer.Eager(), v, 0},
		{"on demand", transfer.OnDemand(), v, transfer.Never},
		{"static", transfer.Static(7 * sec), v, 5 * sec},
		{"static, past", transfer.Static(sec), v, 0},
		{"static, never", transfer.Static(transfer.Never), v, transfer.Never},
		{"static, far below zero", transfer.Static(math.MinInt64), v, 0},
		{"adaptive", transfer.Adaptive(func(g time.Duration) time.Duration { return g / 4 }), v, sec},
		{"adaptive, nil", transfer.Adaptive(nil), v, 4 * sec},
		{"just in time", transfer.JustInTime(), v, 27 * sec},
		{"just in time, no NeedBy", transfer.JustInTime(), blind, 0},
		{"backlog", transfer.Backlog(), v, 20 * sec},
		{"backlog, no NeedBy", transfer.Backlog(), blind, 0},
		{"backlog, endless", transfer.Backlog(), transfer.View{Until: sec, Backlog: transfer.Never, HasNeedBy: true}, 0},
	} {
		if got := c.policy(c.view); got != c.want {
			t.Errorf("%s holds for %v, want %v", c.name, got, c.want)
		}
	}
}

// The (ready, request) times (0,4), (2,10), (9,7) and (11,17) give a mean gap
// of 6, so with f(t) = t/2 an item ready at 20 leaves at 23.
func TestMeanGapWorkedExample(t *testing.T) {
	half := transfer.Adaptive(func(gap time.Duration) time.Duration { return gap / 2 })
	inRig(t, config{Policy: half}, func(r *rig) {
		r.ready(item{Key: "1"})
		r.at(2)
		r.ready(item{Key: "2"})
		r.at(4)
		r.ask("1")
		r.at(7)
		r.ask("3")
		r.at(9)
		r.ready(item{Key: "3"})
		r.at(10)
		r.ask("2")
		r.at(11)
		r.ready(item{Key: "4"})
		r.at(17)
		r.ask("4")
		r.at(20)
		r.ready(item{Key: "5"}, item{Key: "moved"})
		r.at(21) // another pair has no sample yet
		r.is(r.Update("b", item{Key: "moved", From: "a", To: "c"}), nil)
		r.at(30)
		r.sent("0s 1 a>b", "2s 2 a>b", "9s 3 a>b", "14s 4 a>b", "21s moved a>c", "23s 5 a>b")
	})
}

func TestAShorterGapReleasesAHeldItem(t *testing.T) {
	inRig(t, config{Policy: transfer.Adaptive(nil)}, func(r *rig) {
		r.ready(item{Key: "long"})
		r.at(36)
		r.ready(item{Key: "short"})
		r.at(40)
		r.ask("long")
		r.ready(item{Key: "x"}) // held for 40/2
		r.at(44)
		r.ask("short") // and now for (40+8)/2/2
		r.at(70)
		r.sent("0s long a>b", "36s short a>b", "52s x a>b")
	})
}

func TestJustInTimeLearnsLatencyAndBandwidth(t *testing.T) {
	send := func(ctx context.Context, it item) error { return pause(ctx, 3*sec+bySize(it)) }
	inRig(t, config{Policy: transfer.JustInTime(), Send: send}, func(r *rig) {
		// x is first held with no estimate, and must be looked at again.
		r.ready(item{Key: "x", Size: 20, NeedBy: r.time(80)}, item{Key: "1", Size: 2}, item{Key: "2", Size: 10})
		r.at(80)
		r.sent("0s 1 a>b", "5s 2 a>b", "57s x a>b")
	})
}

func TestBacklogMakesRoomForAnEarlierNeed(t *testing.T) {
	inRig(t, config{Policy: transfer.Backlog(), Wire: bySize}, func(r *rig) {
		r.ready(item{Key: "late", Size: 5, NeedBy: r.time(50)})                       // alone, it would leave at 40
		r.ready(item{Key: "early", From: "c", Size: 3, NeedBy: r.time(48)})           // this makes it 34
		r.ready(item{Key: "other", From: "x", To: "y", Size: 10, NeedBy: r.time(30)}) // this is no concern of b's
		r.at(60)
		r.sent("10s other x>y", "34s late a>b", "42s early c>b")
	})
}

func TestALongQueueIsReviewedInTime(t *testing.T) {
	const n = 1000
	instant := func(context.Context, item) error { return nil }
	inRig(t, config{Policy: transfer.Backlog(), Wire: bySize, Send: instant}, func(r *rig) {
		r.ready(item{Key: "last", Size: 1, NeedBy: r.time(3 * n)})
		for i := 1; i < n; i++ {
			r.ready(item{Key: fmt.Sprint(i), Size: 1, NeedBy: r.time(3*n - 1)})
		}
		r.at(n)
		r.sent("16m40s last a>b")
	})
}
