package lab

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

func newNamespaces(network networkMode) *syscall.SysProcAttr {
	flags := uintptr(unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC)
	if network == ownNetwork {
		flags |= unix.CLONE_NEWNET
	}
	// Given as an unshare flag, the mount namespace is also made private.
	return &syscall.SysProcAttr{Cloneflags: flags, Unshareflags: unix.CLONE_NEWNS, Setsid: true}
}

// inNetwork calls open on a thread in the given network namespace. Sockets
// stay in the namespace in which they were made.
func inNetwork(namespace *os.File, open func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open("/proc/thread-self/ns/net")
		if err != nil {
			done <- err
			return
		}
		defer home.Close()
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			done <- fmt.Errorf("enter the lab's network: %w", err)
			return
		}
		err = open()
		// A thread that cannot return stays locked, and ends with this goroutine.
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}
