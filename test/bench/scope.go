//go:build unix

package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"lagscope/test/lab"
)

// scope gives a command what the testing package gives a test.
type scope struct {
	ctx      context.Context
	cleanups []func()
	failed   bool
}

// runScope runs the body and its cleanups, and returns the exit status.
func runScope(body func(lab.T)) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	s := &scope{ctx: ctx}
	done := make(chan struct{})
	go func() {
		defer close(done)
		body(s)
	}()
	<-done
	stop()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	if s.failed {
		return 1
	}
	return 0
}

func (s *scope) Helper()                         {}
func (s *scope) Logf(format string, args ...any) { log.Printf(format, args...) }
func (s *scope) Failed() bool                    { return s.failed }
func (s *scope) Cleanup(cleanup func())          { s.cleanups = append(s.cleanups, cleanup) }
func (s *scope) Context() context.Context        { return s.ctx }

func (s *scope) Fatalf(format string, args ...any) {
	s.Logf(format, args...)
	s.failed = true
	runtime.Goexit()
}

func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "lagscope-bench-")
	lab.Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
