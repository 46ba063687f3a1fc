package statelog

import "path/filepath"

// A Stamp tells a folder from a copy of it. It stays the same when the folder is renamed
// or mounted elsewhere, and when its owner or mode changes.
type Stamp struct {
	Inode uint64
	Born  int64 // Unix nanoseconds; it is needed because inode numbers are reused
}

// StampOf returns the stamp of a folder that has been opened before. It is that of the
// lock file, which is never written, so its time of change can stand for its birth.
func StampOf(dir string) (Stamp, error) { return stampOfFile(filepath.Join(dir, lockName)) }
