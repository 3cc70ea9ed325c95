package core

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
)

const awkward = "-it's \"$(touch ran)\" `touch ran` *\n\\ ;"

func newHost(t *testing.T) (*module.Host, string) {
	t.Helper()
	host, dir := moduletest.Host(t), t.TempDir()
	host.Variables = moduletest.Variables(value.NewDict("D", dir, "N", awkward, "n", 3, "long", strings.Repeat("x", 70_000),
		"name", "ports[0]", "ports", []string{"mlx5_0"}, "code", "lookup('env', 'HOME')"))
	host.Environment = []string{"WORDS=a $(b) *", "HOME=" + dir}
	return host, dir
}

func TestResults(t *testing.T) {
	host, dir := newHost(t)
	if err := os.Mkdir(dir+"/"+awkward, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir+"/"+awkward+"/"+awkward, []byte("#!/bin/sh\necho mine"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ module, args, key, want, failure string }{
		{"ping", "{}", "ping", "pong", ""},
		{"ping", "data: crash", "ping", "None", "crashed"},
		{"command", `argv: [printf, "%s", "{{ N }}"]`, "stdout", awkward, ""},
		{"command", `{argv: ["./{{ N }}"], chdir: "{{ D }}/{{ N }}"}`, "stdout", "mine", ""},
		{"command", `{cmd: "true", chdir: "{{ D }}", creates: "{{ N }}"}`, "stdout", "skipped, since " + awkward + " exists", ""},
		{"command", `cmd: printf <%s> $WORDS ~/x $1 $PPID '' a#b`, "stdout", "<a $(b) *><" + dir + "/x><$1><$PPID><><a#b>", ""},
		{"command", `{cmd: echo $WORDS, expand_argument_vars: false}`, "stdout", "$WORDS", ""},
		{"command", `{cmd: cat, stdin: "a\r\nb", strip_empty_ends: false}`, "stdout_lines", "['a', 'b']", ""},
		{"command", `{cmd: cat, stdin: a, stdin_add_newline: false, strip_empty_ends: false}`, "stdout", "a", ""},
		{"command", `{argv: [sh, -c, '[ "$1" = "$2" ] && printf %s "$1"; cat', sh, "{{ long }}", "{{ long }}"], stdin: in}`, "stdout", strings.Repeat("x", 70_000) + "in", ""},
		{"command", `cmd: rdmarun-no-such-program`, "rc", "2", "No such file"},
		{"command", `argv: ["{{ D }}"]`, "rc", "13", "Permission denied"},
		{"command", `{cmd: ls, chdir: "{{ D }}/none"}`, "rc", "None", "cannot change to the folder"},
		{"command", `cmd: echo "open`, "rc", "None", "not closed"},
		{"command", `cmd: "echo \0"`, "rc", "None", "NUL"},
		{"command", `{cmd: ls, argv: [ls]}`, "rc", "None", "not both"},
		{"shell", `cmd: echo missing; echo bad >&2; exit 127`, "rc", "127", "non-zero return code"},
		{"shell", `{cmd: 'echo $0', executable: sh}`, "stdout", "sh", ""},
		{"shell", `{cmd: 'a={{ long }}{{ long }}; printf "%s" "$(echo $a | wc -c | tr -d " ")"; cat', stdin: in}`, "stdout", "140001in", ""},
		{"debug", `{}`, "msg", greeting, ""},
		{"debug", `var: n + 1`, "n + 1", "4", ""},
		{"debug", `var: "{{ name }}"`, "ports[0]", "mlx5_0", ""},
		{"debug", `var: "{{ code }}"`, "msg", "None", "does not name a variable"},
		{"debug", `var: none_such`, "none_such", "VARIABLE IS NOT DEFINED!", ""},
		{"debug", `{msg: x, verbosity: 1}`, "skipped_reason", "Verbosity threshold not met.", ""},
		{"assert", `that: [n == 3, true, "n in [1, 3]"]`, "msg", "All assertions passed", ""},
		{"assert", `that: [n == 3, n > 3]`, "assertion", "n > 3", "Assertion failed: n > 3"},
		{"assert", `{that: false, msg: "n is {{ n }}"}`, "evaluated_to", "False", "n is 3"},
		{"fail", `{}`, "msg", "None", "Failed as requested"},
		{"set_fact", `{a: "{{ n }}", b: null}`, "ansible_facts", "{'a': 3, 'b': None}", ""},
		{"set_fact", `{a-b: 1}`, "ansible_facts", "None", "cannot name a variable"},
	} {
		result, err := moduletest.Run(t, Modules().Find(c.module), host, c.args)
		got, _ := result.Values.Get(c.key)
		if value.Text(got) != c.want || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s %s: %s is %q and the error %v, want %q and %q", c.module, c.args, c.key, got, err, c.want, c.failure)
		}
	}
}

func TestCheckModeRunsNothing(t *testing.T) {
	host, dir := newHost(t)
	host.CheckMode = true
	for guard, want := range map[string][2]bool{"": {false, true}, "creates: ~/ran": {true, false}, "removes: ~/ran": {false, false}} {
		result, err := moduletest.Run(t, commandModule(), host, "cmd: touch ~/ran\n"+guard)
		if got := [2]bool{result.Changed, result.Skipped}; err != nil || got != want {
			t.Errorf("%q: changed and skipped are %v (%v), want %v", guard, got, err, want)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Error("the command ran")
	}
}

func TestAnAsyncJobOfTheReleaseIsReadAndErased(t *testing.T) {
	// These are the files that commit 3d536d5 left.
	const id = "j522569945898.738952"
	files := map[string]string{
		"description": `{"Words":null,"Text":"echo out; echo err \u003e\u00262; exit 3","Program":"/bin/sh","Chdir":"","StripEmptyEnds":true,"Needless":"","NeedlessState":""}`,
		"start":       "1798780187.658784834", "end": "1798780187.676239065", "pid": "29414", "status": "3", "stdout": "started\nout", "stderr": "err",
	}
	host, dir := newHost(t)
	folder := dir + "/.ansible_async/" + id
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(folder+"/"+name, []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	result, err := moduletest.Run(t, asyncStatusModule(), host, "jid: "+id)
	if fmt.Sprint(err) != "non-zero return code 3" {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"cmd": "echo out; echo err >&2; exit 3", "stdout": "out", "stderr": "err", "rc": "3", "delta": "0:00:00.017454", "finished": "True"} {
		if got, _ := result.Values.Get(key); value.Text(got) != want {
			t.Errorf("%s is %v, want %s", key, got, want)
		}
	}
	if _, err := moduletest.Run(t, asyncStatusModule(), host, "{mode: cleanup, jid: "+id+"}"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(folder); !os.IsNotExist(err) {
		t.Errorf("the folder is left: %v", err)
	}
}
