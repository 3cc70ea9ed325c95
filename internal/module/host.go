package module

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
	"rdmarun/transport"
)

// Host is one host, as one task sees it.
type Host struct {
	Name string
	// Conn connects when first used. Run, Push and Fetch add the task's settings.
	Conn   *transport.Conn
	Become transport.Become
	// Witness, if set, hears every command and may answer for the host.
	Witness Witness
	// Environment is the task's environment keyword, as NAME=value.
	Environment         []string
	CheckMode, DiffMode bool
	Verbosity           int
	Variables           Variables
	Files               SearchPath
	// Vault decrypts files on the control machine. It may be nil.
	Vault *vault.Keyring
	// ResultUnread says that nothing will look at the values of a task that succeeds, so costly ones may be left out.
	ResultUnread bool
	// Rescuable says that a rescue section may look at those of a task that fails.
	Rescuable bool
	// Turn is set for an item of a loop that overlaps with others.
	Turn *Turn
	// Async is nil unless the task has that keyword.
	Async *Async
	// Memo is shared by all hosts and tasks of the run.
	Memo     *Memo
	Progress record.Progress
	// Slurm is the run's session. A nil one may be used, and admits every host.
	Slurm *slurm.Session
	// Shortcut, if set, returns the transport.Push.Shortcut for a file, or nil.
	Shortcut func(*transport.Source) func(ctx context.Context, staged string) bool
}

// Variables evaluates Jinja in the scope of one host and task.
type Variables interface {
	// Lookup returns a variable's evaluated value.
	Lookup(name string) (v any, defined bool, err error)
	// Resolve evaluates every template in v.
	Resolve(v any) (any, error)
	// Evaluate evaluates a bare expression, as in debug's var.
	Evaluate(expression value.Template) (v any, defined bool, err error)
	// Condition evaluates a bare expression, as in when.
	Condition(expression value.Template) (bool, error)
	// Render renders a template file, with some variables added.
	Render(file value.Template, options RenderOptions) (string, error)
}

// RenderOptions are the settings of the template module.
type RenderOptions struct {
	jinja.Options
	Extra *value.Dict
}

// UnreachableError is a transport.ErrUnreachable in a module's own words.
type UnreachableError string

func (e UnreachableError) Error() string { return string(e) }

func (UnreachableError) Unwrap() error { return transport.ErrUnreachable }

// RefusalError is a step that was not taken, since it would have harmed those who use the host.
type RefusalError struct{ Action, Reason, Advice string }

func (e RefusalError) Error() string {
	return fmt.Sprintf("refusing to %s: %s. %s", e.Action, e.Reason, e.Advice)
}

// Run runs a command with the task's user and environment. A status other than
// zero is no error.
func (h *Host) Run(ctx context.Context, command transport.Command) (transport.Result, error) {
	return h.Ask(ctx, Question{Command: command})
}

// Ask is Run for a command whose answer a verdict may rest on. Only one with a topic can be replayed.
func (h *Host) Ask(ctx context.Context, q Question) (transport.Result, error) {
	return h.Observe(q, func() (transport.Result, error) { return h.run(ctx, q.Command) })
}

func (h *Host) run(ctx context.Context, command transport.Command) (transport.Result, error) {
	if err := h.Turn.Alone(); err != nil {
		return transport.Result{Status: -1}, err
	}
	return h.Conn.Run(ctx, h.completedCommand(command))
}

// Output runs a script in the C locale and returns its standard output. A status
// other than zero is an error that says what was being done and what the host said.
// doing is also the question's topic.
func (h *Host) Output(ctx context.Context, doing, script string) (string, error) {
	result, err := h.Ask(ctx, Question{Topic: doing, Command: transport.Command{Script: script, Environment: []string{"LC_ALL=C"}}})
	return OutputOf(doing, result, err)
}

// OutputOf reads what Run returned as Output does.
func OutputOf(doing string, result transport.Result, err error) (string, error) {
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", doing, err)
	case result.Status != 0:
		return "", fmt.Errorf("%s: %s", doing, ErrorOutput(result))
	case result.Truncated:
		return "", fmt.Errorf("%s: the output is too large", doing)
	}
	return string(result.Stdout), nil
}

// ErrorOutput returns the end of what a failed command printed, or its exit status.
func ErrorOutput(result transport.Result) string {
	const mostLines, mostBytes = 5, 2000
	text := strings.TrimSpace(string(result.Stderr))
	if text == "" {
		text = strings.TrimSpace(string(result.Stdout))
	}
	if text == "" {
		return fmt.Sprintf("exit status %d", result.Status)
	}
	lines := strings.Split(text[max(0, len(text)-mostBytes):], "\n")
	return strings.Join(lines[max(0, len(lines)-mostLines):], "\n")
}

// Push sends a file as the task's user, and reports its progress.
func (h *Host) Push(ctx context.Context, push transport.Push) (sent bool, err error) {
	if err := h.Turn.Alone(); err != nil {
		return false, err
	}
	return h.Conn.Push(ctx, h.completed(push))
}

// PushAll is Push for many files, as transport.Conn.PushAll.
func (h *Host) PushAll(ctx context.Context, pushes []transport.Push) error {
	if err := h.Turn.Alone(); err != nil {
		return err
	}
	return h.Conn.PushAll(ctx, lists.Map(pushes, h.completed))
}

func (h *Host) completed(push transport.Push) transport.Push {
	push.Become = h.Become
	if h.Shortcut != nil {
		push.Shortcut = h.Shortcut(push.Source)
	}
	if push.Progress == nil {
		push.Progress = func(done, total int64) { h.Progress.Transferred(h.Name, filepath.Base(push.Path), done, total) }
	}
	return push
}

// Fetch copies a file from the host to the control machine, as the task's user.
func (h *Host) Fetch(ctx context.Context, remote, local string) error {
	if err := h.Turn.Alone(); err != nil {
		return err
	}
	return h.Conn.Fetch(ctx, transport.Fetch{Path: remote, LocalPath: local, Become: h.Become})
}
