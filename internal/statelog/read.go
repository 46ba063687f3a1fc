package statelog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Read returns what is stored in a folder, without locking or changing it. A folder that
// is missing holds nothing.
func Read(dir string) (map[string][]byte, error) {
	path := filepath.Join(dir, logName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	state, _, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("state file %s: %w", path, err)
	}
	return state, nil
}

// InUse reports whether err says that another Log has the folder open.
func InUse(err error) bool { return errors.Is(err, errLocked) }

// Move renames a folder within its parent, durably. No Log may have it open.
func Move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(filepath.Dir(to))
}
