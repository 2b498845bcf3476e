package lab

import "syscall"

// childAttributes makes the kernel kill a child whose test has crashed or timed out.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
