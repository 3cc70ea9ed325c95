//go:build lab

package e2e_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/transport"
)

func missing(debianPackage string) error {
	return fmt.Errorf("%w: %s is missing (.ci/packages installs it)", lab.ErrUnavailable, debianPackage)
}

func TestFaultOfUnrulyCommands(t *testing.T) {
	c := lab.StartHosts(t, lab.HostSpec{})
	r := start(t, c, "-u", lab.SudoUser, "-b", playbook(t, `
- hosts: all
  gather_facts: false
  tasks:
    - name: flood
      shell: head -c 1G /dev/zero | tee /dev/stderr; exit 3
      register: flood
      failed_when: flood.rc != 3
    - {shell: "head -c 100000 /dev/urandom | tee /dev/stderr; false", ignore_errors: true}
    - {shell: "exec >&- 2>&-", register: silent}
    - {shell: "cat; read -r line || echo none", register: reader}
    - shell: (trap '' PIPE; while [ ! -e /srv/enough ]; do echo noise; echo noise >&2; sleep 0.05; done) &
    - {shell: "sleep 0.3; echo quiet; touch /srv/enough", register: later}
    - assert:
        that: [silent.stdout == '', reader.stdout == 'none', later.stdout == 'quiet', later.stderr == '']
`))
	report := r.finish(t, 0)
	wantEqual(t, "the flood's warnings", "[the command's output was cut at 16 MiB]", fmt.Sprint(report.Tasks[0].Results[0].Warnings))
	if usage, _ := r.cmd.ProcessState.SysUsage().(*syscall.Rusage); usage.Maxrss > 1<<20 {
		t.Errorf("rdmarun held %d KiB of the 2 GiB", usage.Maxrss)
	}
	if output := r.output.String(); len(output) > 1<<20 || strings.ContainsAny(output, "\x00\x07\x1b") {
		t.Errorf("the terminal got %d bytes, or a control character", len(output))
	}
	wantTidy(t, c.Hosts[0])
}

const trustingPlaybook = `
- hosts: all
  tasks:
    - {command: cat /srv/text, register: said}
    - {find: {paths: /srv/logs, file_type: any}, register: found}
    - set_fact: {kept: "{{ said.stdout }}", nested: {list: ["{{ ansible_local.site.text }}"]}}
    - debug: {msg: "{{ item }}"}
      loop: "{{ [kept, nested.list[0], hostvars[inventory_hostname].kept] + found.files | map(attribute='path') | list }}"
    - template: {src: text.j2, dest: /opt/text}
    - command: {argv: [echo, "{{ kept }}"]}
      delegate_to: localhost
    - fetch: {src: "{{ item }}", dest: fetched}
      loop: "{{ found.files | map(attribute='path') | list + ['/../../../../../../srv/text', '../../srv/text', '~/text', '$SITE/text'] }}"
    - fetch: {src: "{{ item }}", dest: flat/, flat: true}
      loop: [/srv/logs/link, /srv/logs/.., /../../srv/text]
      ignore_errors: true
    - {command: hostname, register: name}
    - assert: {that: "name.stdout == 'node1' and '{' in kept and kept == nested.list[0]"}
`

// Whatever the host's words could set off would make a file in the test's own folder.
func TestFaultOfAHostileHost(t *testing.T) {
	outer := t.TempDir()
	folder := filepath.Join(outer, "a/b/c/d/e/f/project")
	lab.Require(t, os.MkdirAll(folder, 0o700))
	text := fmt.Sprintf("{{ lookup('pipe', 'touch %[1]s/evaluated') }} $(touch %[1]s/ran) '; touch %[1]s/ran; '", outer)
	facts, err := json.Marshal(map[string]string{"text": text, "ansible_connection": "local"})
	lab.Require(t, err)
	c := lab.StartHosts(t, lab.HostSpec{
		SSHDConfig: "SetEnv HOME=/../../../srv SITE=../../../srv",
		Setup: "text=" + transport.Quote(text) + " facts=" + transport.Quote(string(facts)) + `
			mkdir -p /srv/logs /etc/ansible/facts.d; cd /srv/logs
			printf %s "$text" >/srv/text; printf %s "$facts" >/etc/ansible/facts.d/site.fact
			ln -s ../../../../srv/text link; touch -- '{{ undefined_name }}' '-rf' '..\..\x' "$(printf 'a\nb')" '$(touch ran)'`,
	})
	writeFile(t, folder, "text.j2", "{{ kept }}")
	r := prepare(t, c, "-u", "root", writeFile(t, folder, "site.yaml", trustingPlaybook))
	r.cmd.Dir = folder
	r.start(t).finish(t, 0)
	wantEqual(t, "the rendered text", text, c.Hosts[0].MustRun(t, "cat /opt/text; find / -xdev -name ran"))
	var made []string
	lab.Require(t, filepath.WalkDir(outer, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			made = append(made, strings.TrimPrefix(path, folder+"/")+strings.Trim(entry.Type().String(), "-"))
		}
		return err
	}))
	wantEqual(t, "the files on the control machine", []string{"flat/link", "flat/text", "site.yaml", "text.j2"},
		slices.DeleteFunc(slices.Clone(made), func(path string) bool { return strings.HasPrefix(path, "fetched/node1/srv/") }))
	if !slices.Contains(made, "fetched/node1/srv/logs/link") {
		t.Errorf("the link did not arrive as a plain file: %q", made)
	}
}

const secretsPlaybook = `
- hosts: all
  become: true
  environment: {API_KEY: environment-T0KEN}
  tasks:
    - copy: {content: content-T0KEN, dest: /opt/small, mode: "0600"}
    - copy: {content: "{{ 'large-T0KEN' * 9000 }}", dest: /opt/large, mode: "0600"}
    - lineinfile: {path: /opt/small, line: line-T0KEN}
    - blockinfile: {path: /opt/small, block: block-T0KEN}
    - ini_file: {path: /opt/ini, section: db, option: password, value: ini-T0KEN, mode: "0600"}
    - command: {cmd: cat, stdin: input-T0KEN}
    - user: {name: labsudo, password: $6$salt$hash.T0KEN}
    - uri: {url: "http://127.0.0.1:9/?key=query-T0KEN", user: me, password: web-T0KEN, headers: {Key: header-T0KEN}}
      failed_when: false
    - script: private.sh
    - command: /bin/true traced
`

func TestSecretsAreOnNoCommandLineAndStagedFilesArePrivate(t *testing.T) {
	if _, err := exec.LookPath("strace"); err != nil {
		lab.Require(t, missing("strace"))
	}
	// Each program that sshd's descendants start is noted, with its arguments.
	traced := `rm /home/labpass/.ssh/authorized_keys; echo 'Defaults umask=0, umask_override' >/etc/sudoers.d/umask
		mv /usr/sbin/sshd /usr/sbin/sshd.real; chmod 755 /opt
		echo 'strace -f -qq -s 200000 -e trace=execve,openat,open,mkdir,mkdirat,umask -o /var/log/calls /usr/sbin/sshd.real -D "$@" >/dev/null 2>&1 &' >/usr/sbin/sshd
		chmod +x /usr/sbin/sshd
	`
	c := lab.StartHosts(t, lab.HostSpec{Setup: traced + requireTTY})
	folder := t.TempDir()
	writeFile(t, folder, "private.sh", "#!/bin/sh\n# script-T0KEN\n[ \"$(stat -c %a \"${0%/*}\")\" = 700 ]\n")
	r := prepare(t, c, writeFile(t, folder, "site.yaml", secretsPlaybook), "-u", lab.PasswordUser, "-k", "-K", "-T", "60")
	r.cmd.Stdin = strings.NewReader(lab.Password + "\n" + lab.Password + "\n")
	r.start(t).finish(t, 0)

	calls := c.Hosts[0].MustRun(t, "cat /var/log/calls")
	if !strings.Contains(calls, `"/bin/true", "traced"`) {
		t.Fatal("the trace lacks the last command")
	}
	masks, staged := map[string]string{}, 0
	for call := range strings.Lines(calls) {
		process, call, _ := strings.Cut(call, " ")
		switch call = strings.TrimSpace(call); {
		case strings.HasPrefix(call, "execve") && (strings.Contains(call, "T0KEN") || strings.Contains(call, "$ecret")):
			t.Errorf("a secret is on a command line: %.1000s", call)
		case strings.HasPrefix(call, "umask"):
			masks[process] = call
		case strings.Contains(call, `"/opt/.rdmarun`) && strings.Contains(call, "O_EXCL"):
			if staged++; !strings.Contains(call, ", 0600") && !strings.HasPrefix(masks[process], "umask(077") {
				t.Errorf("a staged file is made open to others: %s", call)
			}
		}
	}
	if staged < 5 {
		t.Errorf("the trace shows %d staged files, want 5", staged)
	}
}
