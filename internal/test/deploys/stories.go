package deploys

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/errgroup"

	"github.com/parley/parley/internal/test/testenv"
)

// Test tells every story that can happen at the site, or a few under the race detector.
func Test(t *testing.T, site Site) {
	// The stories mostly wait, but too many at once would starve each other's leases.
	var told errgroup.Group
	told.SetLimit(4)
	for name, story := range storiesAt(site) {
		told.Go(func() error {
			t.Run(name, func(t *testing.T) {
				tell := func(t *testing.T) { story(newOperator(t, site)) }
				if site.Bubble {
					synctest.Test(t, tell)
				} else {
					tell(t)
				}
			})
			return nil
		})
	}
	_ = told.Wait() // they fail through t
}

func storiesAt(site Site) map[string]func(*operator) {
	all := map[string]func(*operator){
		"move a member":          move,
		"grow from one to three": func(o *operator) { grow(o, 1, 3) },
	}
	if testenv.Race && !testenv.Long() {
		return all
	}
	maps.Copy(all, map[string]func(*operator){
		"grow from three to five":         func(o *operator) { grow(o, 3, 5) },
		"shrink from five to three":       shrink,
		"reorder":                         reorder,
		"lose a majority, and recover":    loseMajority,
		"misspell the name":               misspell,
		"lose a folder, and copy another": loseAndCopy,
		"roll back":                       rollBack,
		"restart without disks":           diskless,
	})
	if site.Broker != "" {
		all["start a second set of three"] = func(o *operator) { secondSet(o, 3) }
		all["start a second set of one"] = func(o *operator) { secondSet(o, 1) }
	} else {
		all["list another cluster's address"] = borrowAddress
	}
	if site.Secrets {
		all["roll out a bad secret"] = badSecret
	}
	return all
}

// machinesFrom lists so many machines.
func machinesFrom(first, count int) (list []int) {
	for i := range count {
		list = append(list, first+i)
	}
	return list
}

var three = []int{0, 1, 2}

func without(list []int, machine int) []int {
	return slices.DeleteFunc(slices.Clone(list), func(m int) bool { return m == machine })
}

// move gives the leader's index a new machine, and stops the old one last.
func move(o *operator) {
	old := o.found(three)
	next := slices.Clone(three)
	next[old] = 3
	o.start(next, 3)
	o.roll(next, without(three, old)...)
	o.linger(2)
	o.stop(old)
	o.settle(next)
	o.wantGap(1.6)
}

// grow starts the newcomers first, when they could be a majority with few of the old.
func grow(o *operator, from, to int) {
	old, next := machinesFrom(0, from), machinesFrom(0, to)
	o.found(old)
	o.start(next, next[from:]...)
	o.awaitWaiting(from, "do not answer")
	o.wantNotReady(next[from:]...)
	o.roll(next, old...)
	o.settle(next)
	o.wantGap(2)
	o.kill(0) // the newcomers' votes count
	o.awaitLeader(next[1:]...)
}

// shrink stops the members that leave last.
func shrink(o *operator) {
	o.found(machinesFrom(0, 5))
	o.roll(three, three...)
	o.settle(three)
	o.linger(1)
	o.stop(3, 4)
	o.wantGap(2.5)
	o.kill(0) // two are a majority
	o.awaitLeader(1, 2)
}

// reorder restarts each member at another index, on its old folder.
func reorder(o *operator) {
	o.found(three)
	next := []int{2, 0, 1}
	for _, machine := range three {
		o.start(next, machine)
		o.linger(1.25)
	}
	o.settle(next)
	o.wantGap(3)
	for _, machine := range three {
		if !o.look(func() bool { return o.machines[machine].starts == 2 }) {
			o.t.Errorf("machine %d has lost its data", machine)
		}
	}
}

// loseMajority restarts both followers on empty folders, with a much shorter lease. Then
// it follows the manual.
func loseMajority(o *operator) {
	o.flags.Lease *= 3
	survivor := o.found(three)
	o.flags.Lease = o.site.Lease
	followers := without(three, survivor)
	o.kill(followers...)
	for _, machine := range followers {
		testenv.Check(o.t, os.RemoveAll(o.dir(machine)))
	}
	o.start(three, followers...)
	o.awaitWaiting(followers[0], "keeps no majority")
	o.linger(2)
	o.wantNotReady(followers...)

	o.stop(survivor)
	testenv.Check(o.t, os.RemoveAll(filepath.Join(o.dir(survivor), fmt.Sprint("node-", survivor), "roster")))
	o.start(three, survivor)
	o.settle(three)
}

// secondSet starts green beside blue, and then stops blue.
func secondSet(o *operator, size int) {
	blue, green := machinesFrom(0, size), machinesFrom(size, size)
	o.found(blue)
	if !o.site.Bubble {
		// If a busy machine kept blue from answering for most of green's lease, green
		// would look like a first start.
		o.flags.Lease *= 4
	}
	o.start(green, green...)
	o.awaitWaiting(green[0], "another process has this member's index")
	o.linger(8)
	o.wantNotReady(green...)
	for i := range blue {
		o.stop(blue[i])
		o.await("the seat to be taken", func() bool { return o.machines[green[i]].ready })
	}
	o.settle(green)
	o.wantGap(2.5)
}

// borrowAddress gives production a machine that staging still lists, with the same secret.
func borrowAddress(o *operator) {
	o.service = "staging"
	o.found([]int{3, 4, 2})
	o.stop(2)
	testenv.Check(o.t, os.RemoveAll(o.dir(2)))

	o.service = "production"
	o.start(three, three...)
	o.awaitLeader(three...)
	o.awaitWaiting(2, "another cluster")
	o.kill(1)
	o.linger(1)
	o.awaitLeader(0, 2)
	o.awaitLeader(3, 4)
}

// misconfigure restarts a follower with wrong flags. It must never be ready, and say so.
func misconfigure(o *operator, change func(*Settings)) {
	leader := o.found(three)
	odd := without(three, leader)[0]
	change(&o.flags)
	o.start(three, odd)
	o.linger(3)
	o.awaitLog(odd, "no leader")
	o.wantNotReady(odd)
	o.awaitLeader(without(three, odd)...)
	o.wantGap(0)
}

func misspell(o *operator)  { misconfigure(o, func(s *Settings) { s.Name = "biling" }) }
func badSecret(o *operator) { misconfigure(o, func(s *Settings) { s.Secret += ", misspelt" }) }

// loseAndCopy empties one follower's folder, and moves the other's to another disk.
func loseAndCopy(o *operator) {
	leader := o.found(three)
	followers := without(three, leader)
	o.kill(followers[0])
	testenv.Check(o.t, os.RemoveAll(o.dir(followers[0])))
	o.roll(three, followers[0])

	o.stop(followers[1])
	dir := o.dir(followers[1])
	testenv.Check(o.t, os.Rename(dir, dir+".old"))
	testenv.Check(o.t, os.CopyFS(dir, os.DirFS(dir+".old")))
	o.roll(three, followers[1])
	o.awaitLog(followers[1], "is a copy")
	o.wantGap(0) // the leader has kept its term
	o.kill(leader)
	o.awaitLeader(followers...)
}

// rollBack gives up a growth midway, and another after it is complete.
func rollBack(o *operator) {
	five := machinesFrom(0, 5)
	o.found(three)
	o.start(five, 3, 4)
	o.roll(five, 0)
	o.roll(three, 0)
	o.settle(three)

	o.roll(five, three...)
	o.settle(five)
	o.roll(three, three...)
	o.stop(3, 4)
	o.settle(three)
	o.wantGap(3)
}

// diskless restarts one member at a time, and then a majority at once.
func diskless(o *operator) {
	o.root = ""
	o.found(three)
	o.roll(three, three...)
	o.wantGap(1.2)
	o.kill(0, 1)
	o.start(three, 0, 1)
	o.settle(three)
}
