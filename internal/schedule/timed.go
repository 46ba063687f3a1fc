package schedule

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/internal/sim/virtual"
)

// Timed returns the schedule of a run in virtual time, on so many nodes, in which the
// faults of the script struck in place of those that Chaos would draw.
func Timed(nodes int, seed uint64, script []fault.Fault, course sim.Course) Schedule {
	s := Schedule{version: latestVersion, timed: true, seed: seed, script: script}
	s.course = sim.Course{Events: course.Events, Hash: course.Hash & checkMask}
	s.check = s.timedCheck(nodes)
	return s
}

func (s Schedule) timedCheck(nodes int) uint64 { return s.seal(foldText(uint64(nodes), s.body())) }

// timedPlayer is the engine that replays a Timed schedule.
type timedPlayer struct{ Schedule }

func (p timedPlayer) Drive(ctx context.Context, r *sim.Run) error {
	if why := p.misfit(r); why != "" {
		return fmt.Errorf("netsim: %w: %s", errForeign, why)
	}
	r.Seed, r.Script, r.Audit = p.seed, &p.script, p.audit()
	err := virtual.Engine{}.Drive(ctx, r)
	if p.course.Events == 0 || ctx.Err() != nil || r.Abandoned {
		return err
	}
	if got := r.Audit.Course; got.Events == p.course.Events && got.Hash&checkMask == p.course.Hash {
		return err
	}
	differs := fmt.Errorf("%w: this run's messages or timers differ from those that were recorded, so the faults struck at other moments of it; to have them strike all the same, take %q out of the schedule",
		errForeign, ","+courseWord(p.course))
	if err != nil {
		differs = fmt.Errorf("%w; the run ended with: %w", differs, err)
	}
	return r.Failure(differs)
}

func courseWord(c sim.Course) string { return fmt.Sprintf("h%d=%06x", c.Events, c.Hash) }

func (s *Schedule) parseCourse(text string) bool {
	count, digits, _ := strings.Cut(text, "=")
	events, errEvents := strconv.ParseUint(count, 10, strconv.IntSize-1)
	hash, errHash := strconv.ParseUint(digits, 16, 24)
	s.course = sim.Course{Events: int(events), Hash: hash}
	return errEvents == nil && errHash == nil && events > 0 && len(digits) == 6
}

// misfit says why r cannot follow the schedule, if it cannot.
func (p timedPlayer) misfit(r *sim.Run) string {
	for _, f := range p.script {
		switch highest := slices.Max(slices.Concat(f.Nodes, f.Peers)); {
		case highest >= r.Graph.Len():
			return fmt.Sprintf("it names node %d, and the graph has %d nodes", highest, r.Graph.Len())
		case r.Chaos == nil:
			return "it has faults of Chaos, and the run lacks that option"
		case f.From >= r.Chaos.Until:
			return fmt.Sprintf("it has a fault at %v, and the run's Chaos ends at %v", f.From, r.Chaos.Until)
		}
	}
	switch {
	case p.timedCheck(r.Graph.Len()) != p.check:
		return "the size of the graph differs, or it was changed or cut short in copying"
	case r.Seeded && r.Seed != p.seed:
		return fmt.Sprintf("its seed is %d, and the run was given Seed(%d)", p.seed, r.Seed)
	}
	return ""
}

func hasPeers(k fault.Kind) bool { return k == fault.Cut || k == fault.Slow }
func hasDelay(k fault.Kind) bool { return k == fault.Slow || k == fault.Muffle }

func faultWord(f fault.Fault) string {
	word := faultLetters[f.Kind:f.Kind+1] + joinNodes(f.Nodes)
	if hasPeers(f.Kind) {
		word += "/" + joinNodes(f.Peers)
	}
	word += fmt.Sprintf("@%v-%v", f.From, f.Until)
	if hasDelay(f.Kind) {
		word += fmt.Sprintf("~%v", f.Delay)
	}
	return strings.ReplaceAll(word, "µ", "u")
}

func joinNodes(nodes []int) string {
	words := make([]string, len(nodes))
	for i, node := range nodes {
		words[i] = strconv.Itoa(node)
	}
	return strings.Join(words, "+")
}

func (s *Schedule) parseFault(word string) bool {
	kind, rest, ok := letter(faultLetters, word)
	nodesOf := func(text string) (nodes []int) {
		for digits := range strings.SplitSeq(text, "+") {
			node, isNumber := number(digits)
			ok = ok && isNumber && (len(nodes) == 0 || node > nodes[len(nodes)-1])
			nodes = append(nodes, node)
		}
		return nodes
	}
	timeOf := func(text string) time.Duration {
		d, err := time.ParseDuration(text)
		ok = ok && err == nil && d >= 0
		return d
	}
	f := fault.Fault{Kind: fault.Kind(kind)}
	who, when, _ := strings.Cut(rest, "@")
	if hasPeers(f.Kind) {
		var peers string
		who, peers, _ = strings.Cut(who, "/")
		f.Peers = nodesOf(peers)
	}
	if hasDelay(f.Kind) {
		var delay string
		when, delay, _ = strings.Cut(when, "~")
		f.Delay = timeOf(delay)
	}
	from, until, _ := strings.Cut(when, "-")
	f.Nodes, f.From, f.Until = nodesOf(who), timeOf(from), timeOf(until)
	s.script = append(s.script, f)
	return ok && f.From < f.Until
}
