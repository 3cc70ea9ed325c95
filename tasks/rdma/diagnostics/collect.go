package diagnostics

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// probe is one file of the archive, and the script that prints it.
type probe struct {
	file, script string
	// timeout replaces the task's, and untilTimeout marks a tool that is meant to be ended by it.
	timeout      time.Duration
	untilTimeout bool
}

// bounded keeps the start of a stream, and stops its source once it has enough.
type bounded struct {
	content bytes.Buffer
	limit   int
	cut     bool
	stop    context.CancelFunc
}

func (b *bounded) Write(data []byte) (int, error) {
	kept := min(len(data), b.limit-b.content.Len())
	b.content.Write(data[:kept])
	if kept < len(data) {
		b.cut = true
		b.stop()
	}
	return len(data), nil
}

// collect runs a probe and stores what it printed, however it ended. Only the loss of the host is an error.
func (g *gathering) collect(ctx context.Context, host *module.Host, p probe) error {
	const notFound = 127
	limited, stop := context.WithCancel(ctx)
	defer stop()
	output := &bounded{limit: g.mostBytes(), stop: stop}
	timeout := cmp.Or(p.timeout, clock.Seconds(g.Timeout))
	result, err := host.Run(limited, transport.Command{Script: script.SystemPath + p.script, Timeout: timeout, Stdout: output, Environment: []string{"LC_ALL=C"}})
	remark := "complete"
	switch {
	case output.cut:
		remark, err = "cut at max_mb", nil
	case errors.Is(err, transport.ErrTimeout) && p.untilTimeout:
		err = nil
	case errors.Is(err, transport.ErrTimeout):
		remark, err = fmt.Sprintf("ended after %g s", timeout.Seconds()), nil
	case err != nil:
		remark = err.Error()
	case result.Status == notFound:
		remark = "the tool is not installed"
	case result.Status != 0:
		remark = fmt.Sprintf("exit status %d", result.Status)
	}
	if len(bytes.TrimSpace(result.Stderr)) > 0 && result.Status != notFound {
		remark += "; it said: " + strings.ReplaceAll(module.ErrorOutput(result), "\n", " | ")
	}
	if output.content.Len() > 0 {
		g.archive.add(output.content.Bytes(), remark, "hosts", host.Name, p.file)
	} else {
		g.archive.note("hosts/"+safeName(host.Name)+"/"+safeName(p.file), "no output; "+remark)
	}
	if errors.Is(err, transport.ErrUnreachable) || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}
