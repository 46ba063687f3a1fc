//go:build !linux && !darwin && !windows

package statelog

import (
	"os"
	"syscall"
)

func stampOfFile(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	stamp := Stamp{Born: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		stamp.Inode = stat.Ino
	}
	return stamp, nil
}
