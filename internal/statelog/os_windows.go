package statelog

import (
	"errors"
	"os"
	"syscall"
)

const errSharingViolation syscall.Errno = 32

// lock opens a file without sharing it. The system closes it when the process dies.
func lock(path string) (*os.File, error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := syscall.CreateFile(name, syscall.GENERIC_READ|syscall.GENERIC_WRITE, 0, nil,
		syscall.OPEN_ALWAYS, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, errSharingViolation) {
		return nil, errLocked
	}
	if err != nil {
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

func unlock(file *os.File) error { return file.Close() }

// syncDir does nothing, since package os cannot flush a folder on Windows. The log
// is flushed after each rename instead, and the name is left to NTFS's journal.
func syncDir(string) error { return nil }
