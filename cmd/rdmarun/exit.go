package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"rdmarun/internal/record"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/source"
)

// exitStatus is an outcome that has been shown already.
type exitStatus int

const (
	exitHealthy exitStatus = iota
	exitBadInput
	exitTaskFailed
	exitFault
	exitUnreachable
	exitIncomplete

	// exitSignal plus a signal's number is the status after that signal.
	exitSignal exitStatus = 128
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// outcome returns the lowest status that applies to a run that was not interrupted.
func outcome(rec *record.Record, saved bool) exitStatus {
	switch {
	case !saved || rec.Run.Error != "" || rec.AnyHost(record.HostFailed):
		return exitTaskFailed
	case rec.Faulty():
		return exitFault
	case len(rec.Unreachable()) > 0:
		return exitUnreachable
	case rec.Incomplete():
		return exitIncomplete
	}
	return exitHealthy
}

// exitCode shows an error that came before any host was changed.
func exitCode(err error, stderr io.Writer) int {
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	var problems source.Problems
	problems.Add(source.Position{}, err)
	showProblems(stderr, problems)
	return int(exitBadInput)
}

func showProblems(stderr io.Writer, problems source.Problems) {
	problems = problems.Sorted()
	for _, problem := range problems {
		label := "error"
		if problem.Warning {
			label = "warning"
		}
		fmt.Fprintf(stderr, "%s: %s\n", label, printable.Text(problem.Detail()))
	}
	if mistakes := slices.DeleteFunc(problems, func(p source.Problem) bool { return p.Warning }); len(mistakes) > 1 {
		fmt.Fprintf(stderr, "%d errors; no host was touched\n", len(mistakes))
	}
}

// checked shows warnings, or returns them with the errors if there are any.
func checked(stderr io.Writer, problems source.Problems) error {
	if err := problems.Err(); err != nil {
		return err
	}
	showProblems(stderr, problems)
	return nil
}

func warn(stderr io.Writer, err error) {
	if err != nil {
		showProblems(stderr, source.Problems{{Message: err.Error(), Warning: true}})
	}
}
