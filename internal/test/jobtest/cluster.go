package jobtest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

const variable = "PARLEY_JOB_MEMBER"

// Role says which member of a [Cluster] this process is, if any, and gives the setting
// with which that was started.
func Role() (self, size int, setting string, ok bool) {
	_, err := fmt.Sscan(os.Getenv(variable), &self, &size, &setting)
	return self, size, setting, err == nil
}

// A Cluster is processes of the test binary that each run [Member].
type Cluster struct {
	t       testing.TB
	members []*exec.Cmd
	inputs  []io.WriteCloser
	lines   chan line // what they print
}

type line struct {
	member int
	text   string
}

// Start starts the members. Each runs the test of that name, which must ask for its [Role].
func Start(t testing.TB, test string, size int, setting string) *Cluster {
	c := &Cluster{t: t, lines: make(chan line)}
	var readers sync.WaitGroup
	stopped := make(chan struct{})
	t.Cleanup(func() {
		close(stopped)
		for _, cmd := range c.members {
			_ = cmd.Process.Kill() // it may have been killed already
			_ = cmd.Wait()
		}
		readers.Wait()
	})
	for self := range size {
		cmd := exec.Command(testenv.Must(os.Executable()), "-test.run=^"+test+"$")
		cmd.Env = append(os.Environ(), fmt.Sprint(variable, "=", self, " ", size, " ", setting), "GORACE=halt_on_error=1")
		cmd.Stderr = os.Stderr
		input, output := testenv.Must(cmd.StdinPipe()), testenv.Must(cmd.StdoutPipe())
		testenv.Check(t, cmd.Start())
		c.members, c.inputs = append(c.members, cmd), append(c.inputs, input)
		readers.Go(func() { c.read(self, output, stopped) })
	}
	return c
}

func (c *Cluster) read(member int, output io.Reader, stopped <-chan struct{}) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		select {
		case c.lines <- line{member, lines.Text()}:
		case <-stopped:
			return
		}
	}
}

func (c *Cluster) next() line {
	select {
	case l := <-c.lines:
		return l
	case <-time.After(5 * time.Minute):
		c.t.Fatal("no member has said anything for five minutes")
		return line{}
	}
}

// Ask gives a member a command, and returns its answer.
func (c *Cluster) Ask(member int, command string) string {
	testenv.Must(fmt.Fprintln(c.inputs[member], command))
	return c.Answer()
}

// Answer waits for the answer to the last command.
func (c *Cluster) Answer() string {
	for {
		if answer, done := strings.CutPrefix(c.next().text, "done "); done {
			return answer
		}
	}
}

// Hold gives member 0 a command, until that has made the victim wait in a job.
func (c *Cluster) Hold(victim int, command string) {
	for l := (line{text: "done "}); l != (line{victim, "holding"}); l = c.next() {
		if strings.HasPrefix(l.text, "done ") { // it has not begun, or a busy machine has spoilt it
			testenv.Must(fmt.Fprintln(c.inputs[0], command))
		}
	}
}

// Signal signals a member.
func (c *Cluster) Signal(member int, signal os.Signal) {
	testenv.Check(c.t, c.members[member].Process.Signal(signal))
}

// Usage returns the visits, the CPU time and the bytes of memory that a member has used.
func (c *Cluster) Usage(member int) (visits int, cpu time.Duration, memory int64) {
	testenv.Must(fmt.Sscan(c.Ask(member, "usage"), &visits, (*int64)(&cpu), &memory))
	return visits, cpu, memory
}

// Trial runs all the [Workloads], freezes a member in the midst of an attempt and wakes
// it, and kills another in the midst of a walk. It needs three members or more.
func (c *Cluster) Trial(freeze, wake syscall.Signal) {
	t := c.t
	testenv.Same(t, "the workloads", c.Ask(0, "work"), "<nil>")

	c.Hold(1, "hold")
	c.Signal(1, freeze)
	if answer := c.Answer(); !strings.Contains(answer, "has not answered") {
		t.Errorf("with a member frozen, Run gave %q", answer)
	}
	c.Signal(1, wake)
	testenv.Same(t, "the workloads, called by the member that was frozen", c.Ask(1, "work"), "<nil>")

	c.Hold(2, "walk first 300 2 20")
	c.Signal(2, syscall.SIGKILL)
	if answer := c.Answer(); !strings.HasPrefix(answer, "300 keys") {
		t.Errorf("with a member killed, the walk gave %q", answer)
	}
}
