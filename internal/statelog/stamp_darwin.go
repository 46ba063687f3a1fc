package statelog

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func stampOfFile(path string) (Stamp, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Stamp{stat.Ino, stat.Btim.Nano()}, nil
}
