package statelog

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

func stampOfFile(path string) (Stamp, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return Stamp{}, err
	}
	// A handle that asks for no access can be had while the file is locked.
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, 0, shared, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer windows.Close(handle)
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Stamp{uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), info.CreationTime.Nanoseconds()}, nil
}
