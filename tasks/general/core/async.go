package core

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed async.sh
var asyncScript script.File

// noJob is the id of a job that check mode did not start, for async_status to skip.
const noJob = "check_mode"

// asyncJob is a command that goes on whatever becomes of the connection.
type asyncJob struct {
	host       *module.Host
	id, folder string
}

// description is kept with a job, so that a later run too can make a result of its outputs.
type description struct {
	Words                []string
	Text, Program, Chdir string
	StripEmptyEnds       bool
	// Needless is the path of creates or removes that kept the command from running.
	Needless, NeedlessState string
}

func findJob(ctx context.Context, host *module.Host, id string) (asyncJob, error) {
	configured, _, err := host.Variables.Lookup("ansible_async_dir")
	if err != nil {
		return asyncJob{}, err
	}
	folder := value.Text(cmp.Or[any](configured, "~/.ansible_async"))
	err = host.Expand(ctx, &folder)
	return asyncJob{host, id, path.Join(folder, id)}, err
}

func (j asyncJob) call(ctx context.Context, input []byte, words ...string) (transport.Result, error) {
	text := answer.Writer + asyncScript.With("job", script.Operand(j.folder)) + transport.Quote(words...)
	ran, err := j.host.Run(ctx, transport.Command{Script: text, Stdin: input})
	if err == nil && ran.Status != 0 {
		err = fmt.Errorf("async job %s: %s", j.id, module.ErrorOutput(ran))
	}
	return ran, err
}

func (j asyncJob) describe(result *module.Result, finished bool) {
	result.Set("ansible_job_id", j.id)
	result.Set("results_file", j.folder)
	result.Set("started", true)
	result.Set("finished", finished)
}

// inBackground plans the process as a job. One that is needless is a job too, for async_status to find.
func (p process) inBackground(host *module.Host, needless, state string) module.Plan {
	about := description{
		Program: p.program, Chdir: p.Chdir, StripEmptyEnds: p.StripEmptyEnds, Needless: needless, NeedlessState: state,
	}
	about.Words, _ = p.shown.([]string)
	about.Text, _ = p.shown.(string)
	command := p.command()
	if needless != "" {
		command = transport.Command{}
	}
	return module.Plan{Apply: func(ctx context.Context, result *module.Result) error {
		job, err := findJob(ctx, host, fmt.Sprintf("j%012d.%d", rand.Int64N(1e12), rand.IntN(1e6))) //nolint:gosec // It is a name, not a secret.
		if err != nil {
			return err
		}
		line, _ := json.Marshal(about) // It holds only text and numbers.
		seconds := strconv.Itoa(int(math.Ceil(host.Async.Deadline().Seconds())))
		if _, err = job.call(ctx, command.Stdin, "start", seconds, string(line), command.Script); err != nil {
			return err
		}
		if job.describe(result, false); host.Async.Poll == 0 {
			return nil
		}
		return job.await(ctx, result)
	}}
}

// await follows the job to its end, also through a loss of the connection, and
// then removes its files. A short job is looked at sooner than poll asks.
func (j asyncJob) await(ctx context.Context, result *module.Result) error {
	const firstPause, grace = 50 * time.Millisecond, 30 * time.Second
	giveUp := time.Now().Add(j.host.Async.Deadline() + grace)
	for pause := firstPause; ; pause = min(pause*2, j.host.Async.Poll) {
		_ = clock.Sleep(ctx, pause) // An interruption is reported below.
		ran, err := j.call(ctx, nil, "look")
		running := err == nil && answer.Parse(string(ran.Stdout)).Line("state") == "running"
		switch {
		case ctx.Err() != nil:
			// An interrupted task's error may never be shown.
			j.host.Progress.Warn(fmt.Sprintf("%s: the async job %s goes on, until its limit at most; async_status reads its result", j.host.Name, j.id))
			return ctx.Err()
		case (running || errors.Is(err, transport.ErrUnreachable)) && time.Now().Before(giveUp):
		case running:
			return fmt.Errorf("%w, and could not be killed", j.host.Async.Expired())
		case err != nil:
			return err
		default:
			if err = j.read(ran, result); errors.Is(err, errExpired) {
				err = j.host.Async.Expired()
			}
			if _, failure := j.call(ctx, nil, "erase"); failure != nil {
				result.Warnings = append(result.Warnings, failure.Error())
			}
			return err
		}
	}
}

// Playbooks test for these words of Ansible's.
var (
	errNoJob   = errors.New("could not find job")
	errExpired = errors.New("Timeout exceeded") //nolint:staticcheck // See above.
)

// read makes a result of what look printed.
func (j asyncJob) read(ran transport.Result, result *module.Result) error {
	said := answer.Parse(string(ran.Stdout))
	state := said.Line("state")
	result.Changed = false
	script.SetStreams(result, "", "")
	j.describe(result, state != "running")
	switch state {
	case "running":
		return nil
	case "missing":
		return errNoJob
	case "lost":
		return errors.New("the job has no result: it was killed, or the host went down")
	}
	var about description
	if err := json.Unmarshal([]byte(said.Text("description")), &about); err != nil {
		return fmt.Errorf("cannot read the job in %s: %w", j.folder, err)
	}
	p := process{processArgs: processArgs{Chdir: about.Chdir, StripEmptyEnds: about.StripEmptyEnds}, shown: about.Text, program: about.Program}
	if about.Words != nil {
		p.shown = about.Words
	}
	result.Values.Update(p.blankResult().Values)
	if about.Needless != "" {
		setNeedless(result, "Did", about.Needless, about.NeedlessState)
		return nil
	}
	var failure error
	if ran.Status, failure = strconv.Atoi(state); failure != nil {
		ran.Status, failure = killed, errExpired
	}
	ran.Stdout, result.Changed = []byte(said.Text("stdout")), failure == nil
	return p.read(ran, failure, unixTime(said.Line("start")), unixTime(said.Line("end")), result)
}

// killed is the status after SIGKILL.
const killed = 137

// unixTime reads "seconds.nanoseconds", of which a date other than GNU's gives only the first.
func unixTime(text string) time.Time {
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	nanoseconds, _ := strconv.ParseInt(fraction, 10, 64)
	return time.Unix(seconds, nanoseconds)
}
