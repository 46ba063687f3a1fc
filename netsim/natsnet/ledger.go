package natsnet

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// patience is how many beats fit in LostAfter.
const patience = 10

// A ledger is what one host knows of a run from reading its stream. It has no
// clock and does no I/O: all hosts read the frames in one order, and so agree on
// who takes part, on the seed, and on whether a failure came before the end.
type ledger struct {
	self         hostID
	participants []*participant // in order of joining
	byID         map[hostID]*participant
	owner        []int32 // by node: 1 + the index of its participant, or 0
	vacant       int     // nodes that have no participant

	seed      uint64
	chosen    bool
	lostAfter time.Duration

	stopped    bool
	done, gone int // participants that have said done, and bye
}

// A participant is a host that has joined the run.
type participant struct {
	claim
	index         int
	records, data uint64 // frames read from it: those for all, and those for this host
	silent        int    // this host's beats since it was last heard
	cursor        uint64
	done, gone    bool
}

func (m *participant) String() string { return fmt.Sprint("the host of ", m.nodes) }

// A commonError is one that every host reads for itself, or that concerns no
// other, and so needs no announcing.
type commonError struct{ error }

func (e commonError) Unwrap() error { return e.error }

// A remoteError is the failure that another host announced.
type remoteError struct {
	text string
	lost bool
}

func (e remoteError) Error() string { return e.text }

func (e remoteError) Is(target error) bool { return e.lost && target == ErrHostLost }

func newLedger(self hostID) *ledger { return &ledger{self: self, byID: map[hostID]*participant{}} }

// started reports whether every node has a host. No other can then join.
func (l *ledger) started() bool { return len(l.participants) > 0 && l.vacant == 0 }

func (l *ledger) allDone() bool { return l.started() && l.done == len(l.participants) }

// read takes in the next frame of the stream. It returns the sender, or nil for
// a frame to ignore: a repeat, or one from a host that is not in the run.
func (l *ledger) read(f *frame) (*participant, error) {
	m := l.byID[f.from]
	if m == nil {
		if l.started() || f.version == version && f.kind != kindJoin {
			return nil, nil
		}
		if err := l.admit(f); err != nil {
			return nil, l.common(err)
		}
		if l.started() && l.byID[l.self] == nil {
			return nil, commonError{fmt.Errorf("%w: the run has already started, and every node has a host; "+
				"a host cannot rejoin, so give each run a fresh name", ErrRefused)}
		}
		return l.byID[f.from], nil
	}
	m.silent = 0
	count := &m.records
	if f.kind == kindData {
		count = &m.data
	}
	switch {
	case f.version != version:
		return nil, fmt.Errorf("a frame from %v is malformed: it has version %d", m, f.version)
	case f.number <= *count:
		return nil, nil
	case f.number > *count+1:
		return nil, missing(m, *count+1)
	}
	*count++
	return m, l.apply(m, f)
}

// common is the error for a failure that all hosts read at this place in the stream.
func (l *ledger) common(err error) error {
	if l.byID[l.self] == nil {
		err = fmt.Errorf("%w: the run had already failed, so use a fresh name, or Delete it: %w", ErrRefused, err)
	}
	return commonError{err}
}

func missing(m *participant, number uint64) error {
	return fmt.Errorf("the broker has lost frame %d from %v: its store was rolled back or trimmed", number, m)
}

// admit adds a host to the run.
func (l *ledger) admit(f *frame) error {
	m := &participant{claim: f.claim, index: len(l.participants), records: 1}
	l.byID[f.from] = m
	if f.version != version {
		return fmt.Errorf("another host speaks version %d of the wire format, and this one version %d", f.version, version)
	}
	if len(l.participants) == 0 {
		l.owner, l.vacant, l.seed = make([]int32, m.size), m.size, m.seed
	} else if first := l.participants[0]; m.size != first.size || m.graph != first.graph {
		return fmt.Errorf("the graphs differ: %v has %d nodes and fingerprint %x, and %v has %d and %x",
			first, first.size, first.graph[:4], m, m.size, m.graph[:4])
	}
	l.participants = append(l.participants, m)
	for _, s := range m.nodes {
		for node := s.first; node < s.end; node++ {
			if other := l.owner[node]; other != 0 {
				return fmt.Errorf("node %d is claimed twice: by %v, and by %v", node, l.participants[other-1], m)
			}
			l.owner[node] = int32(len(l.participants))
			l.vacant--
		}
	}
	if m.chosen && !l.chosen {
		l.seed, l.chosen = m.seed, true
	}
	l.lostAfter = max(l.lostAfter, m.lostAfter)
	return nil
}

// apply takes in a participant's next frame.
func (l *ledger) apply(m *participant, f *frame) error {
	if f.kind == kindFail {
		return l.common(remoteError{fmt.Sprintf("%v failed: %s", m, f.text), f.lost})
	}
	if !l.started() || f.kind == kindJoin || m.gone || m.done && (f.kind == kindDone || f.kind == kindData) ||
		f.kind == kindBye && !l.allDone() {
		return fmt.Errorf("a frame from %v is malformed: one of kind %d is out of place", m, f.kind)
	}
	if f.kind == kindBeat || f.kind == kindDone {
		if len(f.stored) != len(l.participants) {
			return fmt.Errorf("a frame from %v is malformed: it counts %d hosts, not %d", m, len(f.stored), len(l.participants))
		}
		// The broker took those frames before this one, so they have been read or never will be.
		if f.stored[l.byID[l.self].index] > m.data {
			return missing(m, m.data+1)
		}
		m.cursor = f.cursor
	}
	switch f.kind {
	case kindBeat:
		if f.from == l.self && !l.allDone() {
			return l.tick()
		}
	case kindStop:
		l.stopped = true
	case kindDone:
		m.done = true
		l.done++
	case kindBye:
		m.gone = true
		l.gone++
	}
	return nil
}

// tick counts one of this host's own beats against the others. Measuring silence
// so, and not by the clock, blames no one for a broker that is down or a reader
// that is behind.
func (l *ledger) tick() error {
	var lost []string
	for _, m := range l.participants {
		m.silent++
		if m.silent > patience {
			lost = append(lost, m.String())
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("%w: nothing came for %v from %s", ErrHostLost, l.lostAfter, strings.Join(lost, " or "))
}

// readByAll returns a place in the stream that every participant has reached.
func (l *ledger) readByAll() uint64 {
	least := uint64(math.MaxUint64)
	for _, m := range l.participants {
		least = min(least, m.cursor)
	}
	return least
}

// whyNotStarted says what the run is waiting for.
func (l *ledger) whyNotStarted() error {
	if l.byID[l.self] == nil {
		return errNotJoined
	}
	var vacant spans
	for node, owner := range l.owner {
		if owner == 0 {
			vacant = vacant.with(node)
		}
	}
	return fmt.Errorf("no host has claimed %v", vacant)
}

var errNotJoined = errors.New("the broker has not taken this host's claim")
