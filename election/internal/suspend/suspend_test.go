package suspend

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

func TestOnlyAJumpForwardCounts(t *testing.T) {
	var m meter
	for _, step := range []struct {
		what string
		lead lead
		want time.Duration
	}{
		{"a suspension before the first call", lead{100, 102}, 0},
		{"another reading of the same lead", lead{101, 105}, 0},
		{"a jump, at its longest", lead{200, 201}, 100},
		{"a wall clock that is set back", lead{50, 51}, 100},
		{"a jump from there", lead{60, 61}, 111},
	} {
		testenv.Same(t, step.what, m.total(func() lead { return step.lead }), step.want)
	}
}

func TestAMachineThatRunsIsNotSuspended(t *testing.T) {
	before := Total()
	synctest.Test(t, func(*testing.T) {
		for range 1000 {
			time.Sleep(time.Hour)
			Total()
		}
	})
	testenv.Same(t, "the total", Total(), before)
}
