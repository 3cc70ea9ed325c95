package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"rdmarun/transport"
)

// Request is what an allocation is asked for with.
type Request struct {
	Partitions                []string
	Account, QOS, Reservation string
	// Minutes is the time limit, unless the partition's is lower.
	Minutes int
	// Wait is how long Slurm may take to grant it.
	Wait time.Duration
}

// heldCommand is a command that lasts until it is ended, or until this process does.
type heldCommand struct {
	// said is its first line of output.
	said string
	// ended is closed once it is over.
	ended  chan struct{}
	cancel context.CancelFunc
}

// holdCommand starts a heldCommand and waits for its first line. Only that wait ends with ctx.
func holdCommand(ctx context.Context, run Runner, program, script string) (*heldCommand, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	held := &heldCommand{ended: make(chan struct{}), cancel: cancel}
	first := &firstLine{line: make(chan string, 1)}
	var err error
	go func() {
		defer close(held.ended)
		result, lost := run(lasting, transport.Command{Script: script, Stdout: first})
		err = cmp.Or(failure(program, result, lost), errors.New(program+" ended too soon"))
	}()
	select {
	case held.said = <-first.line:
		return held, nil
	case <-held.ended:
		cancel()
		return nil, err
	case <-ctx.Done():
		held.end()
		return nil, ctx.Err()
	}
}

func (c *heldCommand) end() {
	c.cancel()
	<-c.ended
}

// firstLine hands on the rest of the first line that starts with rowMark.
type firstLine struct {
	text []byte
	line chan string
	sent bool
}

func (f *firstLine) Write(data []byte) (int, error) {
	if !f.sent {
		f.text = append(f.text, data...)
		_, rest, _ := bytes.Cut(f.text, []byte(rowMark))
		if line, _, whole := bytes.Cut(rest, []byte("\n")); whole {
			f.line <- string(line)
			f.sent = true
		}
	}
	return len(data), nil
}

// job is an allocation that this run holds.
type job struct {
	*heldCommand
	id    string
	nodes []string
}

// holdScript ties an allocation to a pipe. However the script ends, the pipe
// closes and salloc gives the nodes back; in its own session, it has the time to.
const holdScript = `while echo; do sleep 1; done 2>/dev/null | setsid %s sh -c 'echo "` + rowMark + `$SLURM_JOB_ID"; exec cat >/dev/null'`

func (r Request) command(spec *jobSpec) []string {
	words := []string{
		"salloc", "--job-name=rdmarun", "--exclusive", "--no-kill", "--kill-command=TERM", "--no-bell",
		"--immediate=" + strconv.Itoa(int(r.Wait.Seconds())),
		"--time=" + strconv.Itoa(min(r.Minutes, cmp.Or(spec.partition.mostMinutes, r.Minutes))),
		"--partition=" + spec.partition.Name, "--nodes=" + strconv.Itoa(len(spec.nodes)), "--nodelist=" + strings.Join(spec.nodes, ","),
	}
	for _, option := range [][2]string{{"--account=", r.Account}, {"--qos=", r.QOS}, {"--reservation=", r.Reservation}} {
		if option[1] != "" {
			words = append(words, option[0]+option[1])
		}
	}
	return words
}

func (c *Client) allocate(ctx context.Context, request Request, spec *jobSpec) (*job, error) {
	// A prolog runs between the grant and the command.
	const prologTime = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, request.Wait+prologTime)
	defer cancel()
	held, err := holdCommand(ctx, c.Run, "salloc", plainEnvironment+fmt.Sprintf(holdScript, transport.Quote(request.command(spec)...)))
	if err != nil {
		return nil, err
	}
	if _, err := strconv.ParseUint(held.said, 10, 64); err != nil {
		held.end()
		return nil, fmt.Errorf("salloc: %q is not a job's id", held.said)
	}
	return &job{heldCommand: held, id: held.said, nodes: spec.nodes}, nil
}

// release returns once the controller has heard of it.
func (c *Client) release(ctx context.Context, j *job) error {
	const timeout = 20 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	defer j.end()
	_, err := c.output(ctx, "scancel", "--quiet", j.id)
	return err
}
