package operator

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	firstSeed = flag.Int("first", 0, "the first seed")
	seedCount = flag.Int("seeds", testenv.Size(testenv.Quick(30, 450), 20_000), "how many seeds to try")
)

// A tally adds up stories.
type tally struct {
	gaps map[string][]time.Duration // the longest of each calm deploy, by its kind

	reckless, waiting, refounded, overlapped int
}

// tellStory founds a cluster and deploys to it. A third of the seeds have ordinary deploys,
// a third havoc, and a third ambushes.
func tellStory(seed int, sum *tally) error {
	const ordinary, havoc, ambushes = 0, 1, 2
	w, plot := newWorld(seed), seed%3
	w.broker, w.diskless, w.reckless = w.oneIn(4), w.oneIn(6), plot != ordinary
	w.say("broker: %v, diskless: %v", w.broker, w.diskless)
	list := w.newMachines(w.anyOf([]int{1, 2, 3, 3, 3, 3, 4, 5, 5}))
	if plot == ambushes && w.oneIn(3) {
		w.lease = 4 * l
	}
	havocFromTheStart := plot == havoc && w.oneIn(5)
	if !havocFromTheStart && !w.settle(list) {
		w.fail(errNoLeader, "at the first start")
	}
	switch {
	case w.err != nil:
	case plot == ordinary:
		sum.gaps["first-start"] = append(sum.gaps["first-start"], w.longestGap(0))
		w.deployTwice(list, sum)
	case plot == havoc:
		w.cleanUp(w.havoc(list), sum)
	default:
		w.cleanUp(w.ambushes(list), sum)
	}
	return w.err
}

func (w *world) deployTwice(list []int, sum *tally) {
	for range 2 {
		calm, began := w.oneIn(3), w.now
		var kind string
		kind, list = w.ordinaryDeploy(list, calm)
		if calm {
			sum.gaps[kind] = append(sum.gaps[kind], w.longestGap(began))
		}
	}
}

// cleanUp ends a reckless story. If no leader comes, some member must say why, and the
// manual's steps must bring one.
func (w *world) cleanUp(list []int, sum *tally) {
	sum.reckless++
	settled := w.settle(list)
	if len(w.fromEmpty) > 1 {
		sum.refounded++
		if w.overlapped {
			sum.overlapped++
		}
	}
	if settled || w.err != nil {
		return
	}
	sum.waiting++
	if len(w.fromEmpty) <= 1 && w.mustSettle(list) {
		w.fail(errNoLeader, "though the list keeps a majority of the roster")
	}
	if !slices.ContainsFunc(list, func(machine int) bool { return w.processes[machine].roster.Waiting() != "" }) {
		w.fail(errNoLeader, "and no member says why")
	}
	for _, machine := range list {
		w.stop(machine, true)
		w.folders[machine] = &folder{record: w.folders[machine].record}
	}
	if !w.settle(list) {
		w.fail(errNoLeader, "after the rosters were deleted")
	}
}

func TestAnyDeploy(t *testing.T) {
	t.Parallel()
	sum := tally{gaps: map[string][]time.Duration{}}
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if err := tellStory(seed, &sum); err != nil {
			t.Fatalf("%v\nsee why with: go test -run AnyDeploy -story -seeds 1 -first %d", err, seed)
		}
	}
	t.Logf("of %d reckless stories, %d waited for the operator, and %d founded a second cluster, which overlapped in %d",
		sum.reckless, sum.waiting, sum.refounded, sum.overlapped)
	if *seedCount >= 30 && (sum.waiting == 0 || sum.waiting > sum.reckless/2) {
		t.Error("the stories are too tame or too wild to check much")
	}
}

// BenchmarkDeployGap tells one ordinary story for each operation, and reports the longest
// time without a leader in its calm deploys, in leases.
func BenchmarkDeployGap(b *testing.B) {
	sum := tally{gaps: map[string][]time.Duration{}}
	for seed := 0; b.Loop(); seed += 3 {
		testenv.Check(b, tellStory(seed, &sum))
	}
	for _, kind := range slices.Sorted(maps.Keys(sum.gaps)) {
		gaps := slices.Sorted(slices.Values(sum.gaps[kind]))
		b.ReportMetric(float64(gaps[len(gaps)/2])/float64(l), kind+"-median-L")
		b.ReportMetric(float64(gaps[len(gaps)-1])/float64(l), kind+"-worst-L")
	}
	b.ReportMetric(0, "ns/op")
}
