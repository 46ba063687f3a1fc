package states_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/netsim/trace"
	"github.com/parley/parley/topology"
)

type (
	turn    = machine.Turn[int]
	message = netsim.Message[int]
)

func system(links explore.Links, m explore.Monitor, nodes ...machine.Machine[int]) explore.System[int] {
	return explore.System[int]{Graph: topology.Complete(len(nodes)), Links: links, Monitor: m, Nodes: nodes}
}

// A sender sends its bodies to node 1 at its start.
type sender struct {
	inert[int]
	bodies []int
}

func (s *sender) Start(t *turn) error {
	for _, body := range s.bodies {
		t.SendTo(1, body)
	}
	return nil
}

// A counter fails on its last-th message.
type counter struct {
	inert[int]
	count, last int
}

var errOften = errors.New("a message came too often")

func (c *counter) Receive(*turn, message) error {
	c.count++
	if c.count == c.last {
		return errOften
	}
	return nil
}

func TestAMessageThatComesOftenIsReplayed(t *testing.T) {
	t.Parallel()
	once := &sender{bodies: []int{0}}
	r := wantFailure(t, system(explore.Unreliable, new(content), once, &counter{last: 40}), errOften)
	if !strings.Contains(r.Schedule, "k0.1=38") {
		t.Errorf("the schedule is %s", r.Schedule)
	}
	thrice := system(explore.InOrder, new(content), once, &counter{last: 3})
	wantFailure(t, thrice, errOften, explore.MaxDuplicates(2))
	explore.CheckStates(t, thrice, explore.MaxDuplicates(1))
}

// awaiting is the monitor that is owed a fact while no node is down.
type awaiting struct{ told bool }

func (a *awaiting) Observe(int, any) error {
	a.told = true
	return nil
}

func (a *awaiting) Owed(down []int) error {
	if a.told || len(down) > 0 {
		return nil
	}
	return errOwed
}

// A rally returns every message, until its timer ends the game.
type rally struct {
	putsOff bool // each message sets the timer again
	limit   int  // if not 0, it counts the messages, and ends the game after so many
	count   int
}

func (r *rally) Start(t *turn) error {
	if t.Index() == 0 {
		t.Send(0, 0)
		t.SetTimer(time.Second)
	}
	return nil
}

func (r *rally) Receive(t *turn, m message) error {
	t.Send(m.Port, 0)
	if r.putsOff {
		t.SetTimer(time.Second)
	}
	r.count = min(r.count+1, r.limit)
	if r.limit > 0 && r.count == r.limit {
		return r.Timeout(t)
	}
	return nil
}

func (r *rally) Timeout(t *turn) error {
	t.Tell("over")
	t.Finish()
	return nil
}

func rallies(first rally) explore.System[int] {
	return system(explore.InOrder, new(awaiting), &first, new(rally))
}

func TestATimerFiresUnlessItIsPutOff(t *testing.T) {
	t.Parallel()
	explore.CheckStates(t, rallies(rally{}))
	r := wantFailure(t, rallies(rally{putsOff: true}), errOwed)
	testenv.WantError(t, r.Err, "livelock")
	if r := wantFailure(t, rallies(rally{}), errOwed, explore.MaxTimeouts(0)); !strings.Contains(r.String(), "MaxTimeouts keeps it from firing") {
		t.Errorf("with no early time-out, the report is %v", r)
	}
}

func TestALivelockIsDrawnAndItsScheduleIsHonest(t *testing.T) {
	t.Parallel()
	s := rallies(rally{putsOff: true})
	r := wantFailure(t, s, errOwed)
	var rec trace.Recorder
	testenv.WantError(t, s.Scenario(rec.Option())(t.Context(), explore.Replay(r.Schedule)), "livelock")
	var text, page strings.Builder
	testenv.Check(t, rec.WriteText(&text), r.WriteHTML(&page))
	_, lap, marked := strings.Cut(text.String(), "repeat for ever")
	if !marked || strings.Count(lap, " recv ") != 2 || !strings.Contains(page.String(), "repeat for ever") {
		t.Errorf("want a marked lap of two receipts, got\n%s", &text)
	}

	mended := rallies(rally{putsOff: true, limit: 5})
	explore.CheckStates(t, mended)
	testenv.WantError(t, mended.Scenario()(t.Context(), explore.Replay(r.Schedule)), "does not lead back")
}

// A latecomer heeds a 1 only after a 2.
type latecomer struct {
	inert[int]
	ready bool
}

var errHeeded = errors.New("it heeded the 1")

func (l *latecomer) Receive(_ *turn, m message) error {
	if m.Body == 1 && l.ready {
		return errHeeded
	}
	l.ready = l.ready || m.Body == 2
	return nil
}

func TestAMessageThatIsIgnoredAtFirstMayMatterLater(t *testing.T) {
	t.Parallel()
	oneTwo := &sender{bodies: []int{1, 2}}
	wantFailure(t, system(explore.AnyOrder, new(content), oneTwo, new(latecomer)), errHeeded)
	explore.CheckStates(t, system(explore.InOrder, new(content), oneTwo, new(latecomer)))
	wantFailure(t, system(explore.InOrder, new(content), &sender{bodies: []int{2, 1}}, new(latecomer)), errHeeded)
}

// A stepper ignores a 1 until it has had a 0, and needs both before a 2.
type stepper struct {
	inert[int]
	next int
}

func (s *stepper) Receive(_ *turn, m message) error {
	switch m.Body {
	case s.next:
		s.next++
	case 2:
		return errForbidden
	}
	return nil
}

// The 1 is discarded while it waits behind the 0, so that the 2 seems to overtake it.
func TestAWrongGuessInventsNoFailure(t *testing.T) {
	t.Parallel()
	explore.CheckStates(t, system(explore.InOrder, new(content), &sender{bodies: []int{0, 1, 2}}, new(stepper)))
}

// A voter gives node 0's one vote to the first who asks. The others ask until they hear.
type voter struct {
	forgets bool
	vote    []byte
}

func (v *voter) Start(t *turn) error {
	v.vote = t.Load("vote")
	return v.Timeout(t)
}

func (v *voter) Timeout(t *turn) error {
	if t.Index() > 0 {
		t.SendTo(0, 0)
		t.SetTimer(time.Second)
	}
	return nil
}

func (v *voter) Receive(t *turn, m message) error {
	if t.Index() > 0 {
		t.Tell(m.Body)
		t.Finish()
		return nil
	}
	if v.vote == nil {
		v.vote = []byte{byte(m.From)}
		if !v.forgets {
			t.Store("vote", v.vote)
		}
	}
	t.Send(m.Port, int(v.vote[0]))
	return nil
}

type oneWinner struct{ heard []any }

var errTwoWinners = errors.New("two winners")

func (o *oneWinner) Observe(_ int, winner any) error {
	o.heard = append(o.heard, winner)
	if winner != o.heard[0] {
		return errTwoWinners
	}
	return nil
}

func (o *oneWinner) Owed(down []int) error {
	if len(o.heard) < 2 && len(down) == 0 {
		return errOwed
	}
	return nil
}

func TestOnlyTheDiskOutlastsACrash(t *testing.T) {
	t.Parallel()
	votes := func(forgets bool) explore.System[int] {
		return system(explore.Unreliable, new(oneWinner), &voter{forgets: forgets}, new(voter), new(voter))
	}
	restarts := []explore.Option{explore.MaxCrashes(2), explore.MaxRestarts(2), explore.CrashOnly(0)}
	explore.CheckStates(t, votes(false), restarts...)
	explore.CheckStates(t, votes(true), explore.MaxCrashes(2))
	wantFailure(t, votes(true), errTwoWinners, restarts...)
}

// A tearer stores two keys in one turn, and expects to find both or neither.
type tearer struct{ inert[int] }

var errTorn = errors.New("torn")

func (*tearer) Start(t *turn) error {
	if (t.Load("a") == nil) != (t.Load("b") == nil) {
		return errTorn
	}
	t.Store("a", []byte{})
	t.Store("b", []byte{})
	return nil
}

func TestACrashMayFallBetweenTwoStores(t *testing.T) {
	t.Parallel()
	wantFailure(t, system(explore.InOrder, new(content), new(tearer)), errTorn, explore.MaxCrashes(1), explore.MaxRestarts(1))
}

// A climber counts its time-outs without end, and fails at a depth that it is given.
type climber struct {
	inert[int]
	height, fallsAt int
}

func (c *climber) Start(t *turn) error { return c.Timeout(t) }

func (c *climber) Timeout(t *turn) error {
	t.SetTimer(time.Second)
	c.height++
	if c.height == c.fallsAt {
		return errForbidden
	}
	return nil
}

// By breadth alone, this failure would come after over 100 million states.
func TestWalksFindADeepFailure(t *testing.T) {
	t.Parallel()
	nodes := []machine.Machine[int]{&climber{fallsAt: 25}}
	for range 9 {
		nodes = append(nodes, new(climber))
	}
	wantFailure(t, system(explore.InOrder, new(content), nodes...), errForbidden, explore.MaxStates(20_000))
}

// A panicker sends itself a message, and panics on it with one result of Choose.
type panicker struct{ inert[int] }

func (*panicker) Start(t *turn) error {
	t.Send(netsim.Self, 10*t.Choose(3)+t.Choose(4))
	return nil
}

func (*panicker) Receive(_ *turn, m message) error {
	if m.Body == 23 {
		panic(fmt.Errorf("%w: %d", errForbidden, m.Body))
	}
	return nil
}

func TestEveryChoiceIsTriedAndAPanicFails(t *testing.T) {
	t.Parallel()
	r := wantFailure(t, system(explore.InOrder, new(content), new(panicker)), errForbidden)
	testenv.WantError(t, r.Err, "panic", "faults_test.go")
}
