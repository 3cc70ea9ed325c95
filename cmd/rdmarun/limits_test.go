package main

import (
	"errors"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// capped leaves about 500 MiB beside what Go maps at its start, and 20 s of processor time.
const capped = `ulimit -v 1950000 && ulimit -t 20 && truncate -s 3G huge &&
	play() { printf -- '- {hosts: localhost, gather_facts: false, tasks: [%s]}' "$1" >site.yaml; rdmarun site.yaml; } && `

func TestOversizedInputIsRefused(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector maps more than the cap")
	}
	t.Parallel()
	const tooLarge, noRoom = "larger than 64 MiB, which is the limit", "MiB of memory, which is the limit"
	for command, want := range map[string]string{
		`rdmarun inventory --list -i huge`:                          "huge: it is " + tooLarge,
		`rdmarun inventory --list -i /dev/zero`:                     tooLarge,
		`yes | rdmarun /dev/stdin`:                                  tooLarge,
		`rdmarun huge`:                                              tooLarge,
		`rdmarun validate -i a, -e @huge`:                           tooLarge,
		`rdmarun validate -i a, -l @huge`:                           tooLarge,
		`rdmarun validate -i a, --plan huge`:                        "larger than 16 MiB",
		`rdmarun report huge --format md`:                           "larger than 1024 MiB",
		`rdmarun report /dev/zero --format md`:                      "which is the limit",
		`play '{include_vars: huge}'`:                               tooLarge,
		`play '{script: huge}'`:                                     "larger than 1024 MiB",
		`play '{template: {src: huge, dest: out}}'`:                 tooLarge,
		`play '{debug: {msg: "{{ lookup(\"file\", \"huge\") }}"}}'`: tooLarge,

		`yes -- '- a' | head -c 20M >long.yaml; rdmarun long.yaml`:                          noRoom,
		`yes 'a b' | head -c 20M >log; rdmarun inventory --list -i log`:                     "the rest of the file is not read",
		`play '{debug: , loop: "{{ range(1900000) }}", when: false}'`:                       "has 1900000 items, and the limit is 500000",
		`play '{debug: {msg: "{{ [\"x\" * 9000000] * 999 }}"}}'`:                            "more than 256 MiB of text",
		`play '{debug: {msg: "{{ range(999) | map(\"center\", 9000000) }}"}}'`:              noRoom,
		`play '{debug: {msg: "{{ \"x\" * 9000000 }}{{ item }}"}, loop: "{{ range(40) }}"}'`: noRoom,
	} {
		shell := exec.CommandContext(t.Context(), "sh", "-c", capped+command)
		shell.Dir = t.TempDir()
		shell.Env = append(os.Environ(), "HOME="+shell.Dir, "ANSIBLE_CONFIG="+os.DevNull, "GOMAXPROCS=2")
		output, err := shell.CombinedOutput()
		if exit, _ := errors.AsType[*exec.ExitError](err); exit == nil || !strings.Contains(string(output), want) || strings.Contains(string(output), "goroutine ") {
			t.Errorf("%s: %v, want %q in:\n%.600s", command, err, want, output)
		}
	}
}
