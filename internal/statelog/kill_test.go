package statelog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
)

const childDir = "STATELOG_TEST_CHILD_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		log.Fatal(commitForEver(dir))
	}
	testenv.Overlap(8)
	goleak.VerifyTestMain(m)
}

// nth returns commit number i. Its size makes every few commits end in a compaction.
func nth(i int) []Change {
	return []Change{{"count", []byte(strconv.Itoa(i))}, {fmt.Sprint("slot ", i%2), bytes.Repeat([]byte{byte(i)}, slack/2)}}
}

// commitForEver goes on from the stored count, and prints each commit once confirmed.
func commitForEver(dir string) error {
	l, state, err := Open(dir)
	for i, _ := strconv.Atoi(string(state["count"])); err == nil; i++ {
		if err = l.Commit(nth(i + 1)); err == nil {
			_, err = fmt.Println(i + 1)
		}
	}
	return err
}

// killWriter starts a writer, kills it after the given number of commits, and
// returns the last that it confirmed.
func killWriter(t *testing.T, dir string, commits int) (confirmed int) {
	self, err := os.Executable()
	testenv.Check(t, err)
	child := exec.CommandContext(t.Context(), self)
	child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
	out, err := child.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, child.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		confirmed, err = strconv.Atoi(lines.Text())
		testenv.Check(t, err)
		commits--
		if commits == 0 {
			if _, _, err := Open(dir); !errors.Is(err, errLocked) {
				t.Errorf("a second process got error %v, want %v", err, errLocked)
			}
			testenv.Check(t, child.Process.Kill())
		}
	}
	if err := child.Wait(); commits > 0 {
		t.Fatalf("the writer ended by itself: %v", err)
	}
	return confirmed
}

func TestKilledWriterLosesNothingConfirmed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for round := range testenv.Size(testenv.Quick(7, 20), 500) {
		confirmed := killWriter(t, dir, 2+round%7)
		l, got, err := Open(dir)
		testenv.Check(t, err)
		testenv.Check(t, l.Close())
		count, err := strconv.Atoi(string(got["count"]))
		if err != nil || count < confirmed || count > confirmed+1 {
			t.Fatalf("commit %d was confirmed, and the disk is at %q", confirmed, got["count"])
		}
		want := contents{}
		model(want, append(nth(count-1), nth(count)...))
		if !cmp.Equal(want, got, cmp.Comparer(bytes.Equal)) {
			t.Fatalf("commit %d is only partly there", count)
		}
	}
}
