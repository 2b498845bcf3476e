//go:build unix

package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Process is a child that is killed at cleanup.
type Process struct {
	// LogPath is the file that takes the child's output.
	LogPath string

	t    T
	cmd  *exec.Cmd
	done chan struct{}
	err  *error // set before done is closed
}

// Spawn starts a command. Its standard output and error go to LogPath, unless the command has its own.
func Spawn(t T, name string, cmd *exec.Cmd) *Process {
	t.Helper()
	return spawn(t, filepath.Join(t.TempDir(), name+".log"), cmd)
}

func spawn(t T, logPath string, cmd *exec.Cmd) *Process {
	t.Helper()
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Must(t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	cmd.SysProcAttr = childAttributes()
	Must(t, cmd.Start())
	p := &Process{LogPath: logPath, t: t, cmd: cmd, done: make(chan struct{}), err: new(error)}
	go func() {
		*p.err = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() && *p.err != nil {
			t.Logf("end of %s:\n%s", filepath.Base(logPath), p.tail())
		}
	})
	return p
}

// Output runs a command to its end and returns its standard output. It fails the caller if the command does.
func Output(t T, cmd *exec.Cmd) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, childAttributes()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String()
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns the output so far.
func (p *Process) Log() string {
	p.t.Helper()
	text, err := os.ReadFile(p.LogPath)
	Must(p.t, err)
	return string(text)
}

func (p *Process) tail() string {
	text, _ := os.ReadFile(p.LogPath)
	lines := strings.Split(string(text), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

// Signal sends a signal. One that finds the process gone does nothing.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Freeze suspends the process with SIGSTOP: its sockets stay open and silent.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw resumes a frozen process.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop sends SIGTERM and returns what Wait does.
func (p *Process) Stop() error {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait waits for the end, and returns nil for exit status 0.
func (p *Process) Wait() error {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not end", p.LogPath)
	}
	return *p.err
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Await is Eventually, but fails at once if the process ends.
func (p *Process) Await(what string, check func() error) {
	p.t.Helper()
	Eventually(p.t, what, func() error {
		exited := p.Exited()
		err := check()
		if err != nil && exited {
			p.t.Fatalf("the process ended (%v) before %s:\n%s", *p.err, what, p.tail())
		}
		return err
	})
}

// AwaitLog waits for a text in the output.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("%q in its log", text), func() error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("not in %s", p.LogPath)
		}
		return nil
	})
}

func (p *Process) boundTo(t T) *Process {
	bound := *p
	bound.t = t
	return &bound
}
