package sim

import (
	"strings"
	"testing"
)

func TestABlockedStackIsNamedByTheUsersLine(t *testing.T) {
	const user = "main.work()\n\t/home/app/main.go:7 +0x1d\n"
	stack := "goroutine 7 [select, 2 minutes]:\n" +
		"transfer.(*Scheduler).Wait()\n\t" + sourceRoot + "transfer/wait.go:30 +0x1d\n" +
		user +
		taskRun + "(0x1)\n\t" + sourceRoot + "internal/sim/task.go:9 +0x1d\n" +
		"created by main.main\n\t/home/app/main.go:99 +0x1d"
	for stack, want := range map[string]string{
		stack:                               "/home/app/main.go:7",
		strings.Replace(stack, user, "", 1): sourceRoot + "transfer/wait.go:30",
	} {
		if state, where := parseStack(stack); state != "select" || where != want {
			t.Errorf("got %q at %s, want select at %s", state, where, want)
		}
	}
}
