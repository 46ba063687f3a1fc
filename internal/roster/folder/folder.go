// Package folder keeps a member's identity and roster in its state folder, and sees to
// it that one folder is one member, wherever it is moved or copied.
//
// They are in STATE/node-N/roster, which is a statelog of its own, so that an operator
// can delete it and keep the node's other data.
package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/parley/parley/internal/roster"
	"github.com/parley/parley/internal/statelog"
)

// The log has one key, whose value is a record in JSON.
const (
	key     = "roster"
	version = 1
)

// A record is what is stored. The names of its fields, and of theirs, are the format.
type record struct {
	Version int
	Index   int            // of the member that last used the folder
	Stamp   statelog.Stamp // of the folder to which the record was written
	State   roster.State
}

// A Folder is the open roster of one node. It serves one caller at a time.
type Folder struct {
	log    *statelog.Log
	record record
}

// Node returns the folder of a node's data, within a state folder.
func Node(stateDir string, index int) string {
	return filepath.Join(stateDir, fmt.Sprint(nodePrefix, index))
}

const nodePrefix = "node-"

func rosterDir(node string) string { return filepath.Join(node, "roster") }

// Open locks the roster of member index of size. Call it before the node's data is opened,
// since it may move that from the member's old index.
func Open(stateDir string, index, size int) (*Folder, error) {
	if err := follow(stateDir, index, size); err != nil {
		return nil, err
	}
	node := Node(stateDir, index)
	log, values, err := statelog.Open(rosterDir(node))
	if err != nil {
		return nil, err
	}
	f := &Folder{log: log}
	if err := f.claim(node, values, index); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return f, nil
}

// claim reads the record, and makes it that of this folder and index.
func (f *Folder) claim(node string, values map[string][]byte, index int) error {
	stored, err := decode(node, values)
	if err != nil {
		return err
	}
	stamp, err := statelog.StampOf(rosterDir(node))
	if err != nil {
		return err
	}
	f.record = record{version, index, stamp, stored.State}
	if stored.Stamp == stamp && stored.Index == index {
		return nil
	}
	if stored.isCopy(stamp) {
		if stored.Index != index {
			return misplacedCopy(node, stored.Index, index)
		}
		// The original may be running. Its tokens and leases can only make this one careful.
		s := stored.State
		f.record.State = roster.State{Floor: s.Floor, Inherited: s.Inherited, Lease: s.Lease}
		slog.Warn("parley: the state folder is a copy, so this process is a new member, and needs a seat", "folder", node)
	}
	return f.Save(f.record.State)
}

func (r record) isCopy(actual statelog.Stamp) bool { return r.Version != 0 && r.Stamp != actual }

func misplacedCopy(node string, original, index int) error {
	return fmt.Errorf("state folder %s is a copy of member %d's, and this is member %d: start with an empty folder, or delete %s to keep the data",
		node, original, index, rosterDir(node))
}

// decode returns the zero record for an empty log.
func decode(node string, values map[string][]byte) (r record, err error) {
	value, found := values[key]
	if !found {
		return record{}, nil
	}
	var head struct{ Version int }
	err = json.Unmarshal(value, &head)
	if err == nil && head.Version != version {
		err = fmt.Errorf("it has version %d, and this release reads version %d", head.Version, version)
	}
	if err == nil {
		err = json.Unmarshal(value, &r)
	}
	if err != nil {
		return record{}, fmt.Errorf("the roster in %s: %w", rosterDir(node), err)
	}
	return r, nil
}

// State returns what was last saved.
func (f *Folder) State() roster.State { return f.record.State }

// Save makes s durable.
func (f *Folder) Save(s roster.State) error {
	f.record.State = s
	value, err := json.Marshal(f.record)
	if err != nil {
		return err
	}
	return f.log.Commit([]statelog.Change{{Key: key, Value: value}})
}

// Close releases the folder.
func (f *Folder) Close() error { return f.log.Close() }
