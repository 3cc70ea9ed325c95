//go:build !linux

package lab

import (
	"os"
	"syscall"
)

// checkMachine refuses other systems before either of these is reached.

func newNamespaces(networkMode) *syscall.SysProcAttr { return nil }

func inNetwork(*os.File, func() error) error { return ErrUnavailable }
