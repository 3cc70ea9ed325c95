package core

import (
	"context"

	"rdmarun/internal/module"
	"rdmarun/transport"
)

// runProgram runs a user's command. Of output that no variable will hold, it keeps only what a failure shows.
func runProgram(ctx context.Context, host *module.Host, command transport.Command) (transport.Result, error) {
	if !host.ResultUnread || host.Rescuable {
		return host.Run(ctx, command)
	}
	var stdout, stderr ends
	command.Stdout, command.Stderr = &stdout, &stderr
	ran, err := host.Run(ctx, command)
	ran.Stdout, ran.Stderr = stdout, stderr
	return ran, err
}

// ends keeps the start of a stream, where program.sh answers, and at least keptEnd bytes of its end.
type ends []byte

// keptEnd is far more than a failure shows, so that no secret that was cut in two comes into view.
const keptStart, keptEnd = 16, 128 << 10

func (e *ends) Write(data []byte) (int, error) {
	if len(*e) > keptStart+2*keptEnd {
		*e = append((*e)[:keptStart], (*e)[len(*e)-keptEnd:]...)
	}
	*e = append(*e, data...)
	return len(data), nil
}
