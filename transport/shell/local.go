package shell

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// Spawn starts a program on this machine with pipes for its streams. It has a
// session of its own, so that Ctrl-C reaches rdmarun alone and the clean-up is orderly.
func Spawn(program string, args ...string) (Process, error) {
	// exec's own pipes would be closed by Wait before their output was read.
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	closeAll := func(files ...*os.File) {
		for _, file := range files {
			_ = file.Close()
		}
	}
	defer closeAll(childIn, childOut, childErr)
	release := func() { closeAll(stdin, stdout, stderr) }

	command := exec.Command(program, args...)
	command.Stdin, command.Stdout, command.Stderr = childIn, childOut, childErr
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		release()
		return Process{}, err
	}
	go func() { _ = command.Wait() }()
	return Process{Stdin: stdin, Stdout: stdout, Stderr: stderr, Release: release}, nil
}
