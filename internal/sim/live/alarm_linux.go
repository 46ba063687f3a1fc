package live

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// A timerfdAlarm is a kernel timer that Go's poller waits on, so it rings to the
// microsecond and takes no thread. A busy process seldom polls, but does run its
// own timers, so a read deadline stands behind it.
type timerfdAlarm struct {
	file *os.File
	fd   uintptr
	raw  syscall.RawConn // whose Read, unlike the file's, allocates no error at the deadline
	rung func(fd uintptr) bool
}

// newPreciseAlarm returns nil if the system gives no timer, as when descriptors have run out.
func newPreciseAlarm() alarm {
	const clockMonotonic = 1
	fd, _, errno := syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, clockMonotonic, syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errno != 0 {
		return nil
	}
	a := &timerfdAlarm{file: os.NewFile(fd, "timerfd"), fd: fd}
	var err error
	var count [8]byte
	a.rung = func(fd uintptr) bool {
		_, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&count)), uintptr(len(count)))
		return errno != syscall.EAGAIN
	}
	a.raw, err = a.file.SyscallConn()
	if err != nil || a.file.SetReadDeadline(time.Time{}) != nil {
		a.close()
		return nil
	}
	return a
}

func (a *timerfdAlarm) set(d time.Duration) {
	if d > 0 {
		spec := struct{ interval, value syscall.Timespec }{value: syscall.NsecToTimespec(int64(d))}
		// If this fails, the deadline still rings.
		_, _, _ = syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, a.fd, 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	}
	_ = a.file.SetReadDeadline(time.Now().Add(d))
}

func (a *timerfdAlarm) clear()     { _ = a.file.SetReadDeadline(time.Time{}) }
func (a *timerfdAlarm) wait()      { _ = a.raw.Read(a.rung) }
func (a *timerfdAlarm) close()     { _ = a.file.Close() }
func (*timerfdAlarm) costly() bool { return true }
