package deploys

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
)

// launchGoroutine runs a replica in the test's own process.
func (o *operator) launchGoroutine(r *running) {
	ctx, cancel := context.WithCancel(context.Background())
	var killed atomic.Bool
	r.end = func(gently bool) {
		killed.Store(!gently)
		cancel()
	}
	go func() {
		o.exited(r, serve(ctx, r.settings, o.site.Connect, &killed, func(rep report) { o.hear(r, rep) }))
	}()
}

// launchProcess runs the test's binary as a replica.
func (o *operator) launchProcess(r *running) error {
	self, errSelf := os.Executable()
	settings, errSettings := json.Marshal(r.settings)
	test, _, _ := strings.Cut(o.t.Name(), "/")
	cmd := exec.Command(self, "-test.run=^"+test+"$")
	cmd.Env = append(os.Environ(), settingsVariable+"="+string(settings))
	cmd.Stderr = logWriter{o, r}
	input, errIn := cmd.StdinPipe()
	output, errOut := cmd.StdoutPipe()
	if err := errors.Join(errSelf, errSettings, errIn, errOut); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var killed atomic.Bool
	r.end = func(gently bool) {
		if !gently {
			killed.Store(true)
			_ = cmd.Process.Kill() // it may have exited
		}
		_ = input.Close()
	}
	go func() {
		for reports := json.NewDecoder(output); ; {
			var rep report
			if err := reports.Decode(&rep); err != nil {
				break
			}
			o.hear(r, rep)
		}
		err := cmd.Wait()
		if killed.Load() {
			err = nil
		}
		o.exited(r, err)
	}()
	return nil
}

// A logWriter keeps what a process logs.
type logWriter struct {
	*operator
	replica *running
}

func (w logWriter) Write(text []byte) (int, error) {
	w.update(func() { w.replica.log += string(text) })
	return len(text), nil
}
