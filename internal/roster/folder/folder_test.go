package folder

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/roster"
	"github.com/parley/parley/internal/statelog"
	"github.com/parley/parley/internal/test/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func seated(seats ...roster.ID) roster.State {
	return roster.State{ID: 7, Roster: roster.Roster{Name: roster.Name{Cluster: 1, Version: 2}, Seats: seats}, Floor: 40, Lease: time.Second}
}

// used returns a state folder in which member index has saved s, and some data.
func used(t *testing.T, index int, s roster.State) (dir string) {
	dir = t.TempDir()
	f := testenv.Must(Open(dir, index, index+1))
	testenv.Check(t, f.Save(s), f.Close())
	put(t, Node(dir, index), "last", "41")
	return dir
}

func put(t *testing.T, dir, key, value string) {
	log, _, err := statelog.Open(dir)
	testenv.Check(t, err)
	testenv.Check(t, log.Commit([]statelog.Change{{Key: key, Value: []byte(value)}}), log.Close())
}

func copyOf(t *testing.T, original string) (dir string) {
	dir = t.TempDir()
	testenv.Check(t, os.CopyFS(dir, os.DirFS(original)))
	return dir
}

// opens checks the state and the data that member index of three finds.
func opens(t *testing.T, dir string, index int, want roster.State, data string) {
	t.Helper()
	f, err := Open(dir, index, 3)
	testenv.Check(t, err)
	testenv.Same(t, "the state", f.State(), want)
	testenv.Check(t, f.Close())
	testenv.Same(t, "the data", string(testenv.Must(statelog.Read(Node(dir, index)))["last"]), data)
}

func refuses(t *testing.T, dir string, index int, words ...string) {
	t.Helper()
	before := testenv.Must(nodesIn(dir))
	_, err := Open(dir, index, 3)
	testenv.WantError(t, err, words...)
	testenv.Same(t, "the nodes' folders", testenv.Must(nodesIn(dir)), before)
}

func TestAFolderKeepsItsIdentity(t *testing.T) {
	s := seated(7, 8, 9)
	dir := used(t, 0, s)
	opens(t, dir, 0, s, "41")

	// As when Kubernetes mounts a volume, at another path and for another group.
	moved := filepath.Join(t.TempDir(), "moved")
	testenv.Check(t, os.Rename(dir, moved), os.Chmod(filepath.Join(rosterDir(Node(moved, 0)), "lock"), 0o660))
	opens(t, moved, 0, s, "41")
}

func TestACopyIsANewMemberThatKeepsItsTokenAndLease(t *testing.T) {
	dir := copyOf(t, used(t, 0, seated(7, 8, 9)))
	opens(t, dir, 0, roster.State{Floor: 40, Lease: time.Second}, "41")
}

// The restored lock file may well get the inode of the old one.
func TestARestoredFolderIsACopy(t *testing.T) {
	dir := used(t, 0, seated(7, 8, 9))
	backup := copyOf(t, dir)
	original := testenv.Must(statelog.StampOf(rosterDir(Node(dir, 0))))
	for restored := original; restored == original; { // the file system's clock is coarse
		testenv.Check(t, os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(backup)))
		restored = testenv.Must(statelog.StampOf(rosterDir(Node(dir, 0))))
	}
	opens(t, dir, 0, roster.State{Floor: 40, Lease: time.Second}, "41")
}

func TestACopyAtAnotherIndexIsRefused(t *testing.T) {
	dir := copyOf(t, used(t, 0, seated(7, 8, 9)))
	refuses(t, dir, 1, "copy of member 0's, and this is member 1")
	testenv.Check(t, os.Rename(Node(dir, 0), Node(dir, 1)))
	refuses(t, dir, 1, "copy of member 0's", "delete")
	testenv.Check(t, os.RemoveAll(rosterDir(Node(dir, 1))))
	opens(t, dir, 1, roster.State{}, "41")
}

func TestALoneFolderFollowsItsMember(t *testing.T) {
	s := seated(7, 8, 9)
	dir := used(t, 0, s)
	opens(t, dir, 2, s, "41")
	opens(t, dir, 1, s, "41")
	opens(t, used(t, 4, roster.State{}), 1, roster.State{}, "41") // nobody has index 4 any more
}

func TestALoneFolderThatMayBeAnothersIsRefused(t *testing.T) {
	for _, s := range []roster.State{{}, seated(7)} {
		dir := used(t, 0, s)
		refuses(t, dir, 1, "data of member 0 only", "rename", "create")
		testenv.Check(t, os.Rename(Node(dir, 0), Node(dir, 1)))
		opens(t, dir, 1, s, "41")
		testenv.Check(t, os.Mkdir(Node(dir, 2), 0o700))
		opens(t, dir, 2, roster.State{}, "")
	}
}

func TestMembersMayShareAStateFolder(t *testing.T) {
	unused := t.TempDir()
	opens(t, unused, 0, roster.State{}, "")
	opens(t, unused, 1, roster.State{}, "")
	testenv.Same(t, "the nodes' folders", testenv.Must(nodesIn(unused)), []int{0, 1})

	dir := used(t, 0, seated(7, 8, 9))
	running, _, err := statelog.Open(Node(dir, 0))
	testenv.Check(t, err)
	opens(t, dir, 1, roster.State{}, "")
	testenv.Check(t, running.Close())
	opens(t, dir, 2, roster.State{}, "")
}

func TestOtherRecordsAreRefused(t *testing.T) {
	for value, want := range map[string]string{`{"Version":2,"State":[]}`: "version 2", `{`: "JSON", `{"Version":1,"State":[]}`: "the roster in"} {
		dir := t.TempDir()
		put(t, rosterDir(Node(dir, 0)), key, value)
		refuses(t, dir, 0, want)
	}
}

// This is on users' disks. Never write it again.
func TestVersion1KeepsOpening(t *testing.T) {
	node := Node(filepath.Join("testdata", "v1"), 0)
	got := testenv.Must(decode(node, testenv.Must(statelog.Read(rosterDir(node)))))
	testenv.Same(t, "the record", got, record{
		Version: 1, Index: 0, Stamp: statelog.Stamp{Inode: 10010865, Born: 1798601978122237101},
		State: roster.State{
			ID: 3411418130543360777, Floor: 1798601963112202, Lease: 2 * time.Second,
			Roster: roster.Roster{
				Name:  roster.Name{Cluster: 14386023421816607073, Version: 1},
				Seats: []roster.ID{3411418130543360777, 18295865496736101677, 5684639356460655987},
			},
		},
	})
}
