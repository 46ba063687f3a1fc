package netsim_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A stateDir is a folder for netsim.StateDir.
type stateDir string

func (d stateDir) run(t *testing.T, nodes int, p netsim.Process, opts ...netsim.Option) error {
	_, err := netsim.Run(t.Context(), topology.Complete(nodes), p, append(opts, netsim.StateDir(string(d)))...)
	return err
}

// logFile is where the manual says that node 0's state is.
func (d stateDir) logFile() string { return filepath.Join(string(d), "node-0", "state.log") }

// load returns node 0's value of key, from a run of its own.
func (d stateDir) load(t *testing.T, key string) (value string, err error) {
	err = d.run(t, 1, func(_ context.Context, n *netsim.Node) error {
		value = string(n.Load(key))
		return nil
	})
	return value, err
}

// threeSyncs stores "1", "2" and "3", and returns the file and its size before each.
func (d stateDir) threeSyncs(t *testing.T) (data []byte, sizes []int) {
	err := d.run(t, 1, func(ctx context.Context, n *netsim.Node) (err error) {
		data, err = os.ReadFile(d.logFile())
		for i := 1; i <= 3 && err == nil; i++ {
			sizes = append(sizes, len(data))
			n.Store("count", []byte(strconv.Itoa(i)))
			if err = n.Sync(ctx); err == nil {
				data, err = os.ReadFile(d.logFile())
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return data, sizes
}

func TestStateDirKeepsEachNodesKeysBetweenRuns(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	dir := stateDir(filepath.Join(root, "state"))
	keys := []string{"", "../../up", "a/b", `c:\d`, "\x00\xff\n", "state.log"}
	for run, engine := range []netsim.Option{{}, netsim.Virtual(), {}} {
		err := dir.run(t, 2, func(ctx context.Context, n *netsim.Node) error {
			for _, key := range keys {
				if got, want := string(n.Load(key)), strings.Repeat(fmt.Sprint(n.Index(), key), run); got != want {
					return fmt.Errorf("key %q holds %q, want %q", key, got, want)
				}
				n.Store(key, fmt.Append(n.Load(key), n.Index(), key))
			}
			if empty := n.Load("empty"); (empty != nil) != (run == 1) || len(empty) > 0 {
				return fmt.Errorf("the key that was emptied and then deleted holds %#v", empty)
			}
			n.Store("empty", [][]byte{{}, nil, nil}[run])
			return n.Sync(ctx)
		}, engine)
		if err != nil {
			t.Fatalf("run %d: %v", run, err)
		}
	}
	var files []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	want := []string{"state/node-0/lock", "state/node-0/state.log", "state/node-1/lock", "state/node-1/state.log"}
	if diff := cmp.Diff(want, files); diff != "" || err != nil {
		t.Errorf("the files (-want +got), with the error %v:\n%s", err, diff)
	}
}

func TestStateDirOpensAStoredFolder(t *testing.T) {
	t.Parallel()
	dir := stateDir(t.TempDir())
	if err := os.CopyFS(filepath.Dir(dir.logFile()), os.DirFS("../internal/statelog/testdata/v1")); err != nil {
		t.Fatal(err)
	}
	if term, err := dir.load(t, "term"); term != "2" || err != nil {
		t.Errorf("got %q and the error %v", term, err)
	}
}

func TestStateDirDropsATailCutAtAnyByte(t *testing.T) {
	t.Parallel()
	dir := stateDir(t.TempDir())
	data, sizes := dir.threeSyncs(t)
	for i, want := range []string{"", "1", "2"} {
		for cut := sizes[i]; cut < append(sizes, len(data))[i+1]; cut += testenv.Quick(7, 1) {
			if err := os.WriteFile(dir.logFile(), data[:cut], 0o600); err != nil {
				t.Fatal(err)
			}
			if got, err := dir.load(t, "count"); got != want || err != nil {
				t.Fatalf("cut at byte %d: got %q and the error %v, want %q", cut, got, err, want)
			}
		}
	}
}

func TestStateDirRefusesAnyFlippedByte(t *testing.T) {
	t.Parallel()
	dir := stateDir(t.TempDir())
	data, _ := dir.threeSyncs(t)
	for i := 0; i < len(data); i += testenv.Quick(7, 1) {
		damaged := bytes.Clone(data)
		damaged[i] ^= 0x40
		if err := os.WriteFile(dir.logFile(), damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		err := dir.run(t, 2, func(context.Context, *netsim.Node) error { panic("started") })
		if err == nil || !strings.Contains(err.Error(), dir.logFile()) {
			t.Fatalf("byte %d: got %v, want an error that names the file", i, err)
		}
	}
}

func TestStateDirEndsTheRunWhenAWriteFails(t *testing.T) {
	t.Parallel()
	dir := stateDir(t.TempDir())
	err := dir.run(t, 1, func(ctx context.Context, n *netsim.Node) error {
		// A folder stands where the next compaction will want its file.
		if err := os.Mkdir(dir.logFile()+".next", 0o700); err != nil {
			return err
		}
		n.Store("large", make([]byte, 1<<20))
		n.Store("large", nil)
		if n.Sync(ctx) == nil {
			t.Error("Sync succeeded")
		}
		return nil // ignoring it must not save the run
	})
	if err == nil || !strings.Contains(err.Error(), dir.logFile()) {
		t.Errorf("got %v, want an error that names the file", err)
	}
}

func TestStateDirDoesNotGrowWithoutBound(t *testing.T) {
	t.Parallel()
	dir := stateDir(t.TempDir())
	err := dir.run(t, 1, func(ctx context.Context, n *netsim.Node) (err error) {
		for i := 0; i < testenv.Quick(15, 50) && err == nil; i++ {
			n.Store("value", make([]byte, 20_000))
			err = n.Sync(ctx)
		}
		return err
	})
	info, statErr := os.Stat(dir.logFile())
	if err := errors.Join(err, statErr); err != nil {
		t.Fatal(err)
	}
	if info.Size() > 110_000 {
		t.Errorf("one value of 20,000 bytes takes %d", info.Size())
	}
}

// What a crash leaves of the unsynced stores must be the same in memory and on disk.
func TestStateDirAgreesWithTheNextLife(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range uint64(testenv.Quick(8, 20)) {
		dir := stateDir(t.TempDir())
		var lives atomic.Int64
		var found string
		err := dir.run(t, 1, func(ctx context.Context, n *netsim.Node) error {
			if lives.Add(1) > 1 {
				found = string(n.Load("key"))
				return nil
			}
			n.Store("key", []byte("synced"))
			err := n.Sync(ctx)
			n.Store("key", []byte("unsynced"))
			_, crash := n.Select(ctx)
			return errors.Join(err, crash)
		}, netsim.Virtual(), netsim.Seed(seed), netsim.Restart(0, 1e9))
		stored, loadErr := dir.load(t, "key")
		seen[found] = true
		if errors.Join(err, loadErr) != nil || stored != found {
			t.Fatalf("seed %d: the next life found %q, and the next run %q: %v, %v", seed, found, stored, err, loadErr)
		}
	}
	if diff := cmp.Diff(map[string]bool{"synced": true, "unsynced": true}, seen); diff != "" {
		t.Errorf("what survived (-want +got):\n%s", diff)
	}
}

const stateDirWriter = "PARLEY_TEST_STATEDIR_WRITER"

// countForEver prints each count once it is synced. The padding brings a compaction
// every few syncs, so that some kills fall in one.
func countForEver(ctx context.Context, n *netsim.Node) (err error) {
	for count, _ := strconv.Atoi(string(n.Load("count"))); err == nil; count++ {
		n.Store("padding", bytes.Repeat([]byte{byte(count + 1)}, 30_000))
		n.Store("count", []byte(strconv.Itoa(count+1)))
		if err = n.Sync(ctx); err == nil {
			_, err = fmt.Println(n.Index(), count+1)
		}
	}
	return err
}

// killWriter runs countForEver on two nodes of a child process, kills that after so
// many syncs, and returns the last count that each node confirmed.
func (d stateDir) killWriter(t *testing.T, syncs int) (confirmed [2]int) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), stateDirWriter+"="+string(d))
	out, err := child.StdoutPipe()
	if err := errors.Join(err, child.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var node, count int
		if _, err := fmt.Sscan(lines.Text(), &node, &count); err != nil {
			t.Errorf("the writer said: %s", lines.Text())
			continue
		}
		confirmed[node] = count
		syncs--
		if syncs == 0 {
			if _, err := d.load(t, "count"); err == nil || !strings.Contains(err.Error(), "another process") {
				t.Errorf("a second process on the folder got the error %v", err)
			}
			if err := child.Process.Kill(); err != nil {
				t.Error(err)
			}
		}
	}
	if err := child.Wait(); syncs > 0 {
		t.Fatalf("the writer ended by itself: %v", err)
	}
	return confirmed
}

func TestStateDirSurvivesKill(t *testing.T) {
	if dir := os.Getenv(stateDirWriter); dir != "" {
		t.Fatal(stateDir(dir).run(t, 2, countForEver))
	}
	t.Parallel()
	dir := stateDir(t.TempDir())
	for round := range testenv.Size(testenv.Quick(3, 10), 300) {
		confirmed := dir.killWriter(t, 3+round%11)
		err := dir.run(t, 2, func(_ context.Context, n *netsim.Node) error {
			count, _ := strconv.Atoi(string(n.Load("count"))) // 0 if none is stored yet
			if count < confirmed[n.Index()] {
				return fmt.Errorf("%d was synced, and %d is stored", confirmed[n.Index()], count)
			}
			if count > 0 && bytes.Count(n.Load("padding"), []byte{byte(count)}) != 30_000 {
				return fmt.Errorf("the padding is not that of count %d", count)
			}
			return nil
		})
		if err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}
