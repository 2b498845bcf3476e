//go:build unix && !linux

package lab

import "syscall"

func childAttributes() *syscall.SysProcAttr { return nil }
