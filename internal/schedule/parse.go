package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parley/parley/internal/sim/choice"
)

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
	s.version, _ = number(strings.TrimPrefix(fields[0], "v"))
	named := fields[0] == "v"+strconv.Itoa(s.version)
	if named && (s.version < 1 || s.version > latestVersion) {
		return s, fmt.Errorf("it has version %d, and this release reads only v1 to v%d", s.version, latestVersion)
	}
	if len(fields) != 4 || !named {
		return s, errors.New(`want four fields with ":" between, starting with a version such as "v3", as in a Report`)
	}
	s.check, err = strconv.ParseUint(fields[1], 16, 24)
	if err != nil || len(fields[1]) != 6 {
		return s, fmt.Errorf("%.20q is not six hexadecimal digits", fields[1])
	}
	for i, word := range list(fields[2]) {
		if !s.has(word, settingsByVersion) || !s.parseSetting(word) {
			return s, fmt.Errorf("setting %d, %.20q, is not understood", i+1, word)
		}
	}
	parseWord := s.parseStep
	if s.timed {
		parseWord = s.parseFault
	}
	for i, word := range list(fields[3]) {
		if !s.has(word, stepsByVersion) || !parseWord(word) {
			return s, fmt.Errorf("step %d, %.20q, is not understood", i+1, word)
		}
	}
	return s, s.checkSettings()
}

// The first letters of the words that each version brought.
var (
	settingsByVersion = [latestVersion]string{"sldc", "uerbpnv", "aowhk"}
	stepsByVersion    = [latestVersion]string{"mgtxr", "b" + faultLetters, cycleWord}
)

// has reports whether the schedule's version has such a word.
func (s *Schedule) has(word string, letters [latestVersion]string) bool {
	return word != "" && strings.Contains(strings.Join(letters[:s.version], ""), word[:1])
}

func (s *Schedule) checkSettings() error {
	has := func(k choice.FaultKind) bool {
		return slices.ContainsFunc(s.decisions, func(d Decision) bool { return d.Kind == k })
	}
	switch {
	case s.timed && (s.lossy || s.duplicating || s.restarts || s.starts != 0 || s.waits != 0 || len(s.decisions) > 0):
		return errors.New(`the setting "v" goes with no other but a seed and "h"`)
	case !s.timed && s.course.Events > 0:
		return errors.New(`it has the setting "h", but lacks "v"`)
	case !s.lossy && has(choice.Drop):
		return errors.New(`it loses a message, but lacks the setting "l"`)
	case !s.duplicating && has(choice.Duplicate):
		return errors.New(`it repeats a message, but lacks the setting "u"`)
	case !s.duplicating && has(choice.Extra):
		return errors.New(`it has the setting "k", but lacks "u"`)
	case s.cyclic && s.beforeCycle == len(s.steps):
		return errors.New(`no step follows its "*"`)
	case !s.restarts && has(choice.Return):
		return errors.New(`it brings a node back, but lacks the setting "r"`)
	}
	return nil
}

func list(field string) []string {
	if field == "" {
		return nil
	}
	return strings.Split(field, ",")
}

func (s *Schedule) parseSetting(word string) bool {
	if i := strings.Index(flagLetters, word); i >= 0 && len(word) == 1 {
		*s.flags()[i] = true
		return true
	}
	if i := strings.IndexByte(numberLetters, word[0]); i >= 0 {
		n, err := strconv.ParseUint(word[1:], 10, 64)
		*s.numbers()[i] = n
		return err == nil
	}
	if rest, ok := strings.CutPrefix(word, "h"); ok {
		return s.parseCourse(rest)
	}
	kind, rest, ok := letter(decisionLetters, word)
	d := Decision{Question{Kind: choice.FaultKind(kind)}, 1}
	if ok && d.IsPick() {
		var digits string
		rest, digits, _ = strings.Cut(rest, "=")
		value, err := strconv.ParseUint(digits, 10, strconv.IntSize-1)
		d.Value, ok = int(value), err == nil
	}
	if !ok {
		return false
	}
	d.Node, d.Seq, ok = two(rest, ".")
	s.decisions = append(s.decisions, d)
	return ok
}

func (s *Schedule) parseStep(word string) (ok bool) {
	if word == cycleWord && !s.cyclic {
		s.cyclic, s.beforeCycle = true, len(s.steps)
		return true
	}
	kind, rest, known := letter(stepLetters, word)
	st := step{kind: choice.Kind(kind)}
	rest, rank, ranked := strings.Cut(rest, ".")
	if ranked {
		st.rank, ok = number(rank)
		if !ok {
			return false
		}
	}
	if st.kind == choice.Arrive {
		st.from, st.node, ok = two(rest, "-")
	} else {
		st.node, ok = number(rest)
	}
	s.steps = append(s.steps, st)
	return known && ok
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
