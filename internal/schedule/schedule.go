package schedule

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/internal/sim/fault"
)

const latestVersion = 3

// A Schedule is the parsed form of a schedule string.
type Schedule struct {
	version int
	check   uint64
	seed    uint64

	starts, waits uint64 // as in a choice.Plan

	lossy, duplicating, restarts bool
	decisions                    []Decision
	steps                        []step

	cyclic      bool // the last steps are a cycle
	beforeCycle int  // how many are not

	timed  bool
	script []fault.Fault
	course sim.Course // of the run that was recorded; with no Events, any will do
}

// A Decision is an answer other than no or 0 to a Chooser's Fault or Pick.
type Decision struct {
	Question
	Value int // 1 for yes
}

// A Question names a call of Fault or Pick within a run.
type Question struct {
	Kind      choice.FaultKind
	Node, Seq int
}

// Ask returns the name of f.
func Ask(f choice.Fault) Question { return Question{f.Kind, f.Node, f.Seq} }

// IsPick reports whether the answer is a number, and not yes or no.
func (q Question) IsPick() bool {
	return q.Kind == choice.Number || q.Kind == choice.Prefix || q.Kind == choice.Extra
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
		choice.Boot:   "node %d comes back",
	}[c.Kind], c.Node)
}

// The letters of the steps, the decisions and the timed faults, by kind.
const (
	stepLetters     = " mgrtxb"
	decisionLetters = " cdebnpak"
	faultLetters    = " RPCISM"
)

// cycleWord stands before the steps of a cycle.
const cycleWord = "*"

const checkMask = 1<<24 - 1

// String returns the schedule string.
func (s Schedule) String() string {
	return fmt.Sprintf("v%d:%06x:%s:%s", s.version, s.check, s.settings(), s.body())
}

func (s Schedule) body() string {
	var words []string
	for i, st := range s.steps {
		if s.cyclic && i == s.beforeCycle {
			words = append(words, cycleWord)
		}
		words = append(words, st.String())
	}
	for _, f := range s.script {
		words = append(words, faultWord(f))
	}
	return strings.Join(words, ",")
}

// flagLetters are the letters of the settings that flags returns.
const flagLetters = "lurv"

func (s *Schedule) flags() [len(flagLetters)]*bool {
	return [...]*bool{&s.lossy, &s.duplicating, &s.restarts, &s.timed}
}

// numberLetters are the letters of the settings that numbers returns.
const numberLetters = "sow"

func (s *Schedule) numbers() [len(numberLetters)]*uint64 {
	return [...]*uint64{&s.seed, &s.starts, &s.waits}
}

func (s Schedule) settings() string {
	var words []string
	for i, n := range s.numbers() {
		if *n != 0 {
			words = append(words, fmt.Sprintf("%c%d", numberLetters[i], *n))
		}
	}
	for i, set := range s.flags() {
		if *set {
			words = append(words, flagLetters[i:i+1])
		}
	}
	for _, d := range s.decisions {
		words = append(words, d.word())
	}
	if s.course.Events > 0 {
		words = append(words, courseWord(s.course))
	}
	return strings.Join(words, ",")
}

func (d Decision) word() string {
	word := fmt.Sprintf("%c%d.%d", decisionLetters[d.Kind], d.Node, d.Seq)
	if d.IsPick() {
		word += "=" + strconv.Itoa(d.Value)
	}
	return word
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
	s.course = sim.Course{} // which users may take out
	if s.version > 1 {
		steps = sim.Mix(steps, uint64(s.version))
	}
	if s.cyclic {
		steps = sim.Mix(steps, uint64(s.beforeCycle))
	}
	return foldText(steps, s.settings()) & checkMask
}

func foldText(h uint64, text string) uint64 {
	for _, b := range []byte(text) {
		h = sim.Mix(h, uint64(b))
	}
	return h
}

// fold extends the hash of a run's steps by one.
func fold(h uint64, c choice.Choice, s choice.Step) uint64 { return sim.Mix(sim.Mix(h, c.ID), s.Shape) }
