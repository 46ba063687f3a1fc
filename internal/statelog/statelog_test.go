package statelog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

type contents = map[string][]byte

// open opens dir, which must hold want, until the test ends or the log is closed.
func open(t testing.TB, dir string, want contents) *Log {
	t.Helper()
	l, got, err := Open(dir)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, l.Close()) })
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	if !maps.EqualFunc(want, got, same) { // cmp.Diff is slow on long values
		t.Fatalf("the stored state (-want +got):\n%s", cmp.Diff(want, got))
	}
	return l
}

// model does to a map what a commit should do to the disk.
func model(state contents, changes []Change) {
	for _, c := range changes {
		state[c.Key] = c.Value
		if c.Value == nil {
			delete(state, c.Key)
		}
	}
}

func names(t *testing.T, dir string) []string {
	t.Helper()
	found, err := fs.Glob(os.DirFS(dir), "*")
	testenv.Check(t, err)
	return found
}

func TestRecordsAgreeWithAMap(t *testing.T) {
	change := rapid.Custom(func(t *rapid.T) Change {
		return Change{
			Key:   rapid.OneOf(rapid.SampledFrom([]string{"", "a", "b"}), rapid.StringN(0, 200, -1)).Draw(t, "key"),
			Value: rapid.OneOf(rapid.Just[[]byte](nil), rapid.SliceOfN(rapid.Byte(), 0, 200)).Draw(t, "value"),
		}
	})
	testenv.Property(t, func(t *rapid.T) {
		want, data := contents{}, encode(nil)
		for _, changes := range rapid.SliceOf(rapid.SliceOf(change)).Draw(t, "commits") {
			model(want, changes)
			data = appendRecord(data, int64(len(data)), changes)
			if rapid.Bool().Draw(t, "compact") {
				data = encode(want)
			}
		}
		got, size, err := decode(data)
		if diff := cmp.Diff(want, got); diff != "" || size != len(data) || err != nil {
			t.Fatalf("read %d bytes of %d, with error %v (-want +got):\n%s", size, len(data), err, diff)
		}
	})
}

func TestKeysAreAnyTextAndNeverPaths(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	dir := filepath.Join(root, "new", "folder")
	l, want := open(t, dir, contents{}), contents{}
	for _, key := range []string{"", "../up", "a/b", `c:\d`, "NUL", "\x00\n", "\xff", "é", "É", logName, strings.Repeat("k", 70_000)} {
		want[key] = []byte(key)
		testenv.Check(t, l.Commit([]Change{{key, want[key]}}))
	}
	testenv.Check(t, l.Close())
	open(t, dir, want)
	got := [][]string{names(t, root), names(t, filepath.Dir(dir)), names(t, dir)}
	if diff := cmp.Diff([][]string{{"new"}, {"folder"}, {lockName, logName}}, got); diff != "" {
		t.Errorf("the files (-want +got):\n%s", diff)
	}
}

func TestGrowthIsBounded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	l, want := open(t, dir, contents{}), contents{}
	commit := func(changes ...Change) {
		testenv.Check(t, l.Commit(changes))
		model(want, changes)
		info, err := os.Stat(l.path)
		testenv.Check(t, err)
		if limit := int64(2*len(encode(want)) + slack); info.Size() > limit {
			t.Fatalf("the log has %d bytes, over the limit of %d", info.Size(), limit)
		}
	}
	commit(Change{"empty", []byte{}}, Change{"large", make([]byte, 1<<20)})
	commit(Change{Key: "large"})
	for i := range 120 {
		commit(Change{fmt.Sprint(i), bytes.Repeat([]byte{byte(i)}, 5000)}, Change{Key: fmt.Sprint(i - 3)})
		if i%10 == 0 { // sooner than a log fills, so what earlier runs wrote must count
			testenv.Check(t, l.Close())
			l = open(t, dir, want)
		}
	}
}

func TestLiveDataIsNotRewritten(t *testing.T) {
	t.Parallel()
	l := open(t, t.TempDir(), contents{})
	for i := range 20 {
		testenv.Check(t, l.Commit([]Change{{fmt.Sprint(i), make([]byte, slack)}}))
	}
	data, err := os.ReadFile(l.path)
	testenv.Check(t, err)
	if base, err := readHeader(data); base != uint64(headerSize) {
		t.Errorf("%d bytes were compacted, though none was out of date (error %v)", base, err)
	}
}

func TestUnfinishedCompactionIsDiscarded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	l := open(t, dir, contents{})
	testenv.Check(t, l.Commit([]Change{{"a", []byte("1")}}))
	testenv.Check(t, l.Close())
	testenv.Check(t, os.WriteFile(l.nextPath(), []byte(magic), 0o600))
	open(t, dir, contents{"a": []byte("1")})
	if diff := cmp.Diff([]string{lockName, logName}, names(t, dir)); diff != "" {
		t.Errorf("the files (-want +got):\n%s", diff)
	}
}

func TestEveryCommitFailsAfterOneHas(t *testing.T) {
	t.Parallel()
	stored := contents{"a": []byte("1")}
	for name, spoil := range map[string]func(*Log) (mend func()){
		"write": func(l *Log) func() {
			good := l.file
			readOnly, err := os.Open(l.path)
			testenv.Check(t, err)
			l.file = readOnly
			return func() { l.file = good; testenv.Check(t, readOnly.Close()) }
		},
		"compaction": func(l *Log) func() {
			testenv.Check(t, os.Mkdir(l.nextPath(), 0o700))
			return func() { testenv.Check(t, os.Remove(l.nextPath())) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			l := open(t, dir, contents{})
			testenv.Check(t, l.Commit([]Change{{"a", stored["a"]}}))
			mend := spoil(l)
			testenv.WantError(t, l.Commit([]Change{{"b", make([]byte, 2*slack)}, {Key: "b"}}), l.path)
			mend()
			testenv.WantError(t, l.Commit([]Change{{Key: "a"}}), l.path)
			testenv.WantError(t, l.Commit(nil), l.path)
			testenv.Check(t, l.Close())
			open(t, dir, stored)
		})
	}
}

func TestCompactionDoesNotHideLostCommits(t *testing.T) {
	t.Parallel()
	l := open(t, t.TempDir(), contents{})
	testenv.Check(t, l.Commit([]Change{{"a", []byte("1")}}))
	testenv.Check(t, os.Truncate(l.path, l.size-1))
	testenv.WantError(t, l.fail(l.compact()), l.path, "damaged")
}

func TestCommitFailsOnceTheFileIsOutOfPlace(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("an open file can be neither removed nor moved")
	}
	for name, displace := range map[string]func(dir string) error{
		"folder removed": os.RemoveAll,
		"file removed":   func(dir string) error { return os.Remove(filepath.Join(dir, logName)) },
		"folder moved":   func(dir string) error { return os.Rename(dir, dir+".old") },
		"folder replaced": func(dir string) error {
			return errors.Join(os.Rename(dir, dir+".old"), os.CopyFS(dir, os.DirFS(dir+".old")))
		},
	} {
		dir := filepath.Join(t.TempDir(), name)
		l := open(t, dir, contents{})
		testenv.Check(t, displace(dir))
		testenv.WantError(t, l.Commit([]Change{{"a", []byte("1")}}), l.path, errDisplaced.Error())
	}
}

func TestCommitAfterClose(t *testing.T) {
	t.Parallel()
	l := open(t, t.TempDir(), contents{})
	testenv.Check(t, l.Close())
	if err := l.Commit([]Change{{Key: "a"}}); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, want %v", err, fs.ErrClosed)
	}
}

func TestBadFoldersAreRefused(t *testing.T) {
	t.Parallel()
	file, busy := filepath.Join(t.TempDir(), "file"), t.TempDir()
	testenv.Check(t, os.WriteFile(file, nil, 0o600))
	open(t, busy, contents{})
	for dir, want := range map[string]string{"": "no name", file: file, filepath.Join(file, "below"): file, busy: errLocked.Error()} {
		_, _, err := Open(dir)
		testenv.WantError(t, err, want)
	}
}

func BenchmarkCommit(b *testing.B) {
	l := open(b, b.TempDir(), contents{})
	changes := []Change{{"key", make([]byte, 100)}}
	for b.Loop() {
		testenv.Check(b, l.Commit(changes))
	}
}
