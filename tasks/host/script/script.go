// Package script helps modules to write and run sh for hosts.
package script

import (
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/transport"
)

// File is an embedded script. No quoted text in it may have a line that starts with # or a tab.
type File string

// Text returns the script without comments and indentation, which hosts have no use for.
func (f File) Text() string {
	var out strings.Builder
	out.Grow(len(f))
	for line := range strings.Lines(string(f)) {
		if line = strings.TrimLeft(line, "\t"); line != "\n" && !strings.HasPrefix(line, "#") {
			out.WriteString(line)
		}
	}
	return out.String()
}

// With returns the Text, after sh that sets its variables: names and values in turn.
func (f File) With(variables ...string) string { return Assign(variables...) + f.Text() }

// Do runs commands in order until one fails. Without commands it does nothing.
func Do(ctx context.Context, host *module.Host, doing string, commands ...string) error {
	if len(commands) == 0 {
		return nil
	}
	_, err := host.Output(ctx, doing, Steps(commands...))
	return err
}

// Steps joins commands into a script that ends at the first failure.
func Steps(commands ...string) string {
	var out strings.Builder
	for _, command := range commands {
		out.WriteString(strings.TrimSuffix(command, "\n") + " || exit\n")
	}
	return out.String()
}

// SystemPath adds the administrator's programs to a PATH that lacks them. RHEL's
// sudo drops /usr/local/bin as well.
const SystemPath = "PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin\n"

// IsRoot succeeds only if the shell has root's user and group, and starts no program.
// In a user namespace /proc may belong to nobody, who cannot write to it.
const IsRoot = `{ [ -w /proc ] && [ -O /proc ] && [ -G /proc ]; } 2>/dev/null`

// Operand returns path in a form that no program takes for an option.
func Operand(path string) string {
	if path == "" || strings.HasPrefix(path, "/") || strings.HasPrefix(path, "./") {
		return path
	}
	return "./" + path
}

// Path returns path as one word of sh that no program takes for an option.
func Path(path string) string { return transport.Quote(Operand(path)) }

var globLiteral = regexp.MustCompile(`[^*?\[\]!-]+`)

// Glob returns pattern as a word of sh in which only *, ? and [...] are special.
func Glob(pattern string) string {
	return globLiteral.ReplaceAllStringFunc(Operand(pattern), func(text string) string { return transport.Quote(text) })
}

// Section returns a command that starts a record of the answer.
func Section(key string) string { return transport.Quote("section", key) + "\n" }

// Ask is Host.Output for a script that writes an answer.
func Ask(ctx context.Context, host *module.Host, doing, text string) (answer.Answer, error) {
	output, err := host.Output(ctx, doing, answer.Writer+text)
	return answer.Parse(output), err
}

// Exports returns sh that sets the task's environment, which a push's Prepare lacks.
func Exports(host *module.Host) string {
	if len(host.Environment) == 0 {
		return ""
	}
	return "export " + transport.Quote(host.Environment...) + "; "
}

// SetStreams sets the values that hold a command's output.
func SetStreams(result *module.Result, stdout, stderr string) {
	result.Set("stdout", stdout)
	result.Set("stderr", stderr)
	result.Set("stdout_lines", Lines(stdout))
	result.Set("stderr_lines", Lines(stderr))
}

// Assign returns sh that sets variables, given names and values in turn.
func Assign(pairs ...string) string {
	var out strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		out.WriteString(pair[0] + "=" + transport.Quote(pair[1]) + "\n")
	}
	return out.String()
}

// FindPackageManager sets $manager to apt, dnf, yum, zypper or unknown.
//
//go:embed manager.sh
var FindPackageManager File

// RunsSystemd is true on a host that was booted by systemd.
const RunsSystemd = "[ -d /run/systemd/system ]"
