package roster_test

import (
	"testing"
	"time"

	"github.com/parley/parley/internal/roster"
	"github.com/parley/parley/internal/test/testenv"
)

// After the pause the member reads its own card first. Its twin's may be next.
func TestAPauseDoesNotCountTowardsAnAgreement(t *testing.T) {
	const lease = time.Second
	m := roster.New(roster.Config{Size: 1, Life: 1, HearsItself: true, Lease: lease}, roster.State{}, 0)
	own := m.Tick(0).Send
	m.Receive(0, 0, own)
	now := 3 * lease
	for ; now < 3*lease+lease/2; now += lease / 10 {
		m.Receive(now, 0, own)
		testenv.Same(t, "seats so soon after the pause", m.Seat(now).Size, 0)
	}
	m.Receive(now, 0, own)
	testenv.Same(t, "seats", m.Seat(now).Size, 1)
}
