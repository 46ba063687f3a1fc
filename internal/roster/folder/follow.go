package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/parley/parley/internal/statelog"
)

// follow moves a lone node's folder to the index at which its member has come back.
//
// Several members may also share a state folder, each with a node's folder in it. The lone
// one may then belong to another member. That is ruled out if a roster has other seats,
// whose holders would have left their folders, or if the list has no such index.
func follow(stateDir string, index, size int) error {
	indexes, err := nodesIn(stateDir)
	if err != nil || len(indexes) != 1 || slices.Contains(indexes, index) {
		return err
	}
	old := indexes[0]
	from, to := Node(stateDir, old), Node(stateDir, index)
	stored, used, err := inspect(from)
	if err != nil || !used {
		return err
	}
	log, _, err := statelog.Open(from)
	if statelog.InUse(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := log.Close(); err != nil { // Windows cannot move a folder with an open file
		return err
	}
	if stored.Version != 0 {
		stamp, err := statelog.StampOf(rosterDir(from))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if stored.isCopy(stamp) {
			return misplacedCopy(from, stored.Index, index)
		}
	}
	if old < size && len(stored.State.Roster.Seats) < 2 {
		return fmt.Errorf("state folder %s has data of member %d only, and this is member %d: if that was its index, rename %s to %s, and otherwise create %[5]s empty",
			stateDir, old, index, from, to)
	}
	slog.Info("parley: the state folder follows its member to a new index", "from", from, "to", to)
	return statelog.Move(from, to)
}

// nodesIn lists the indexes that have a folder.
func nodesIn(stateDir string) (indexes []int, err error) {
	entries, err := os.ReadDir(stateDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		index, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), nodePrefix))
		if err == nil && index >= 0 && entry.Name() == fmt.Sprint(nodePrefix, index) {
			indexes = append(indexes, index)
		}
	}
	return indexes, err
}

// inspect reads a node's record, and reports whether the node has data or a roster. It
// takes no lock, which could keep the folder's own member from starting.
func inspect(node string) (stored record, used bool, err error) {
	data, err := statelog.Read(node)
	if err != nil {
		return record{}, false, err
	}
	values, err := statelog.Read(rosterDir(node))
	if err != nil {
		return record{}, false, err
	}
	stored, err = decode(node, values)
	return stored, len(data) > 0 || stored.State.Roster.Version > 0, err
}
