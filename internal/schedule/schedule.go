// Package schedule writes the choices of one run as a string, and plays them back.
//
// Users keep these strings in their tests, so the format has a version, and what
// a version means never changes. That includes the order of a Chooser's offer, the
// points at which a goroutine gives up its turn, and the hashes in the check.
// Version 1 is
//
//	v1:CHECK:SETTINGS:STEPS
//
// CHECK is six hexadecimal digits: a hash of the size of the graph, the settings,
// and the conversations and links that the steps used. SETTINGS and STEPS are
// lists with commas between, and may be empty.
//
//	s7     the seed is 7, not 0
//	l      links may lose messages
//	d2.5   the 5th message of node 2 is lost
//	c2.5   node 2 crashes just after its 5th Send or Shared; c2.0, before it starts
//
//	m0-1   a message from node 0 arrives at node 1
//	g1     a goroutine of node 1 runs
//	t1     a timer of node 1 fires
//	x1     node 1 crashes
//	r0     a round ends
//
// A step takes the first choice on offer that fits it; with ".2" after it, the
// third. The nodes' starts are not listed.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
)

const version = "v1"

// A Schedule is the parsed form of a schedule string.
type Schedule struct {
	check  uint64
	seed   uint64
	lossy  bool
	faults []choice.Fault
	steps  []step
}

// A step picks one choice out of an offer.
type step struct {
	kind             choice.Kind
	node, from, rank int
}

func (s step) fits(c choice.Choice) bool {
	return c.Kind == s.kind && c.Node == s.node && c.From == s.from
}

// Describe says in words what happens in a step.
func Describe(c choice.Choice) string {
	if c.Kind == choice.Arrive {
		return fmt.Sprintf("a message from node %d arrives at node %d", c.From, c.Node)
	}
	if c.Kind == choice.Advance {
		return "a round ends"
	}
	return fmt.Sprintf(map[choice.Kind]string{
		choice.Start:  "node %d starts",
		choice.Resume: "a goroutine of node %d runs",
		choice.Fire:   "a timer of node %d fires",
		choice.Kill:   "node %d crashes",
	}[c.Kind], c.Node)
}

// The letters of the steps and of the faults, by kind.
const (
	stepLetters  = " mgrtx"
	faultLetters = " cd"
)

const checkMask = 1<<24 - 1

// String returns the schedule string.
func (s Schedule) String() string {
	steps := make([]string, len(s.steps))
	for i, st := range s.steps {
		steps[i] = st.String()
	}
	return fmt.Sprintf("%s:%06x:%s:%s", version, s.check, s.settings(), strings.Join(steps, ","))
}

func (s Schedule) settings() string {
	var words []string
	if s.seed != 0 {
		words = append(words, fmt.Sprintf("s%d", s.seed))
	}
	if s.lossy {
		words = append(words, "l")
	}
	for _, f := range s.faults {
		words = append(words, faultWord(f))
	}
	return strings.Join(words, ",")
}

func faultWord(f choice.Fault) string {
	return fmt.Sprintf("%c%d.%d", faultLetters[f.Kind], f.Node, f.Seq)
}

func (s step) String() string {
	word := fmt.Sprintf("%c%d", stepLetters[s.kind], s.node)
	if s.kind == choice.Arrive {
		word = fmt.Sprintf("m%d-%d", s.from, s.node)
	}
	if s.rank > 0 {
		word += "." + strconv.Itoa(s.rank)
	}
	return word
}

// seal turns the hash of a run's steps into the check.
func (s Schedule) seal(steps uint64) uint64 {
	for _, b := range []byte(s.settings()) {
		steps = sim.Mix(steps, uint64(b))
	}
	return steps & checkMask
}

// fold extends the hash of a run's steps by one.
func fold(h uint64, c choice.Choice, s choice.Step) uint64 { return sim.Mix(sim.Mix(h, c.ID), s.Shape) }

// Parse reads a schedule string. Space around it is ignored.
func Parse(text string) (Schedule, error) {
	s, err := parse(strings.TrimSpace(text))
	if err != nil {
		return Schedule{}, fmt.Errorf("malformed schedule %.40q: %w", text, err)
	}
	return s, nil
}

func parse(text string) (s Schedule, err error) {
	fields := strings.SplitN(text, ":", 5)
	if number, ok := strings.CutPrefix(fields[0], "v"); ok && fields[0] != version {
		if n, err := strconv.ParseUint(number, 10, 16); err == nil && n != 1 {
			return s, fmt.Errorf("it has version %d, and this release reads only %s", n, version)
		}
	}
	if len(fields) != 4 || fields[0] != version {
		return s, errors.New(`want four fields with ":" between, starting with "` + version + `", as in a Report`)
	}
	if s.check, err = strconv.ParseUint(fields[1], 16, 24); err != nil || len(fields[1]) != 6 {
		return s, fmt.Errorf("%.20q is not six hexadecimal digits", fields[1])
	}
	for i, word := range list(fields[2]) {
		if !s.parseSetting(word) {
			return s, fmt.Errorf("setting %d, %.20q, is not understood", i+1, word)
		}
	}
	for i, word := range list(fields[3]) {
		st, ok := parseStep(word)
		if !ok {
			return s, fmt.Errorf("step %d, %.20q, is not understood", i+1, word)
		}
		s.steps = append(s.steps, st)
	}
	if !s.lossy && slices.ContainsFunc(s.faults, func(f choice.Fault) bool { return f.Kind == choice.Drop }) {
		return s, errors.New(`it loses a message, but lacks the setting "l"`)
	}
	return s, nil
}

func list(field string) []string {
	if field == "" {
		return nil
	}
	return strings.Split(field, ",")
}

func (s *Schedule) parseSetting(word string) bool {
	if word == "l" {
		s.lossy = true
		return true
	}
	if digits, ok := strings.CutPrefix(word, "s"); ok {
		var err error
		s.seed, err = strconv.ParseUint(digits, 10, 64)
		return err == nil
	}
	kind, rest, known := letter(faultLetters, word)
	node, seq, ok := two(rest, ".")
	s.faults = append(s.faults, choice.Fault{Kind: choice.FaultKind(kind), Node: node, Seq: seq})
	return known && ok
}

func parseStep(word string) (s step, ok bool) {
	kind, rest, known := letter(stepLetters, word)
	s.kind = choice.Kind(kind)
	rest, rank, ranked := strings.Cut(rest, ".")
	if ranked {
		if s.rank, ok = number(rank); !ok {
			return s, false
		}
	}
	if s.kind == choice.Arrive {
		s.from, s.node, ok = two(rest, "-")
	} else {
		s.node, ok = number(rest)
	}
	return s, known && ok
}

func letter(letters, word string) (kind int, rest string, ok bool) {
	if word == "" {
		return 0, "", false
	}
	kind = strings.IndexByte(letters, word[0])
	return kind, word[1:], kind > 0
}

func two(text, between string) (a, b int, ok bool) {
	first, second, _ := strings.Cut(text, between)
	a, okA := number(first)
	b, okB := number(second)
	return a, b, okA && okB
}

func number(digits string) (int, bool) {
	n, err := strconv.ParseUint(digits, 10, 31)
	return int(n), err == nil
}
