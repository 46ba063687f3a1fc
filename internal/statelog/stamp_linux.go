package statelog

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func stampOfFile(path string) (Stamp, error) {
	var extended unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &extended)
	if err == nil && extended.Mask&unix.STATX_BTIME != 0 {
		return Stamp{extended.Ino, extended.Btime.Sec*1e9 + int64(extended.Btime.Nsec)}, nil
	}
	// Some file systems, such as NFS, keep no time of birth.
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Stamp{stat.Ino, stat.Mtim.Nano()}, nil
}
