package lag_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/lag"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ExampleMeter() {
	var m lag.Meter
	fmt.Println(m.Ask(), m.Ask()) // one probe at a time
	m.Answer(nil)
	fmt.Println(m.Wait(context.Background(), time.Second))
	// Output:
	// true false
	// <nil>
}

// offer gives a link a packet every millisecond for ten seconds, or as often as the meter
// allows. It returns how many were sent, and the longest that one was queued.
func offer(t *testing.T, roundTrip, perPacket time.Duration) (sent int, queued time.Duration) {
	var m lag.Meter
	free := time.Now() // when the link will have carried all that it has
	for began := time.Now(); time.Since(began) < 10*time.Second; {
		if err := m.Wait(t.Context(), time.Hour); err != nil {
			t.Fatal(err)
		}
		backlog := max(time.Until(free), 0) + perPacket
		free, queued = time.Now().Add(backlog), max(queued, backlog)
		sent++
		if m.Ask() {
			time.AfterFunc(backlog+roundTrip, func() { m.Answer(nil) })
		}
		time.Sleep(time.Millisecond)
	}
	return sent, queued
}

func TestASlowLinkGetsNoStandingQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent, queued := offer(t, 20*time.Millisecond, 5*time.Millisecond)
		if sent < 1800 || queued > time.Second {
			t.Errorf("%d packets were sent of the 2,000 that fit, and one was queued for %v", sent, queued)
		}
	})
}

func TestALongLinkIsNotSlowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if sent, _ := offer(t, 300*time.Millisecond, time.Microsecond); sent < 9700 {
			t.Errorf("%d packets were sent of 10,000", sent)
		}
	})
}

func TestEveryWayOutOfAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m lag.Meter
		m.Ask()
		time.Sleep(time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		time.AfterFunc(time.Minute, func() { m.Answer(io.EOF) })
		got := []error{m.Wait(ctx, time.Hour), m.Wait(t.Context(), time.Second), m.Wait(t.Context(), time.Hour), m.Wait(t.Context(), 0)}
		for i, want := range []error{context.DeadlineExceeded, os.ErrDeadlineExceeded, io.EOF, nil} {
			if !errors.Is(got[i], want) {
				t.Errorf("wait %d ended with %v, want %v", i, got[i], want)
			}
		}
	})
}
