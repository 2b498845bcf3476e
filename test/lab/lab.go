//go:build unix

// Package lab runs real Apache Kafka, Java clients, lagscope and Prometheus as
// child processes on loopback. What cannot start fails the caller; nothing is
// skipped. Everything is stopped when the caller's cleanups run.
package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Patience bounds every wait. It is generous because only a failing test pays it.
const Patience = 2 * time.Minute

// T is the part of testing.TB that the lab needs, so that a command can supply its own.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
	Context() context.Context
}

// Eventually waits until check returns nil, and fails with its last error after Patience.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	Within(t, Patience, what, check)
}

// Within is Eventually with a limit of its own.
func Within(t T, limit time.Duration, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) || t.Context().Err() != nil {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// Must fails the caller on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// FreeAddress reserves a loopback TCP address until cleanup.
//
// The port lies below the ephemeral range, so no outgoing connection takes it
// while a broker restarts. A UDP socket of the same number marks it as taken
// for labs in other processes.
func FreeAddress(t T) string {
	t.Helper()
	var config net.ListenConfig
	for range 1000 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(12000+rand.IntN(20000)))
		marker, err := config.ListenPacket(t.Context(), "udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = marker.Close() })
		if listener, err := config.Listen(t.Context(), "tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatalf("no free loopback port")
	return ""
}

// WriteFile writes a file in a new temporary directory and returns its path.
func WriteFile(t T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Root returns the directory of the module.
func Root(t T) string {
	t.Helper()
	module := strings.TrimSpace(Output(t, exec.Command("go", "env", "GOMOD")))
	if filepath.Base(module) != "go.mod" {
		t.Fatalf("the lab must be run from inside the repository")
	}
	return filepath.Dir(module)
}

// Cached returns the named directory of the user's cache, which fill makes on
// first use. A directory appears whole or not at all, so processes may race.
func Cached(t T, name string, fill func(dir string)) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	Must(t, err)
	dir := filepath.Join(cache, "lagscope", name)
	if exists(dir) {
		return dir
	}
	Must(t, os.MkdirAll(filepath.Dir(dir), 0o750))
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	Must(t, err)
	defer os.RemoveAll(partial)
	fill(partial)
	if err := os.Rename(partial, dir); !exists(dir) {
		Must(t, fmt.Errorf("caching %s: %w", name, err))
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
