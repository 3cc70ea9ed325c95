//go:build lab

package dist_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// checkCompletions types at each real shell's prompt, with a tab for every → .
func checkCompletions(t *testing.T, prefix string) {
	t.Helper()
	lines := map[string]string{
		"vali→--inventory my-ho→--host-key-ch→acc→": "validate --inventory my-hosts.yaml --host-key-checking accept-new",
		"doc rdma_perft→":        "doc rdma_perftest",
		"report --for→ju→my-ho→": "report --format junit my-hosts.yaml",
		"-i my-ho→exec --line→":  "-i my-hosts.yaml exec --lines",
	}
	// The stand-in prints the line that the shell completed.
	const echo = `rdmarun() { echo "completed: $*"; }; `
	for _, shell := range []struct {
		start []string
		setup string
	}{
		{[]string{"bash", "--norc"}, echo + `. "$SHARE/bash-completion/completions/rdmarun"`},
		{[]string{"zsh", "-f"}, echo + `fpath=("$SHARE"/zsh/* $fpath); autoload compinit; compinit -u -D`},
		{[]string{"fish", "--no-config"}, `function rdmarun; echo "completed: $argv"; end; source "$SHARE/fish/vendor_completions.d/rdmarun.fish"`},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		command := exec.CommandContext(ctx, shell.start[0], shell.start[1:]...)
		command.Dir = t.TempDir()
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TERM=vt100", "SHARE=" + prefix + "/share"}
		sh(t, command.Dir, "touch my-hosts.yaml")
		terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 50, Cols: 300})
		if err != nil {
			t.Fatal(err)
		}
		output := bufio.NewScanner(terminal)
		// A line is typed only once the one before has answered, or the terminal would take its tabs.
		answer := func(line string) string {
			fmt.Fprint(terminal, line+"\n")
			for output.Scan() {
				if _, text, found := strings.Cut(output.Text(), "completed: "); found && !strings.Contains(text, "$") {
					return strings.TrimSpace(text)
				}
			}
			return "no answer"
		}
		answer(shell.setup + "; rdmarun ready")
		for typed, want := range lines {
			if got := answer("rdmarun " + strings.ReplaceAll(typed, "→", "\t")); got != want {
				t.Errorf("%s completed %q to %q", shell.start[0], typed, got)
			}
		}
		cancel()
		terminal.Close()
		_ = command.Wait()
	}
}
