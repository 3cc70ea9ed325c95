//go:build lab

package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
	"rdmarun/transport"
)

const filesPlaybook = `
- hosts: all
  become: "{{ escalate }}"
  tasks:
    - name: folder
      file: {path: /srv/app, state: directory, owner: labsudo, mode: "0750"}
    - name: copy
      copy: {src: bundle.bin, dest: /srv/app/bundle.bin, mode: "0600"}
    - name: template
      template: {src: app.conf.j2, dest: /etc/app.conf, group: labpass, mode: "0640"}
    - name: line
      lineinfile: {path: /etc/hosts, line: 198.18.0.99 storage}
    - name: block
      blockinfile: {path: /etc/motd, block: "managed", create: true}
    - name: link
      file: {src: /etc/app.conf, dest: /srv/app/conf, state: link}
    - name: command
      command: {cmd: touch /srv/app/once, creates: /srv/app/once}
    - name: shell
      become: true
      become_user: labsudo
      shell: {cmd: id -un > /srv/app/user, creates: /srv/app/user}
    - name: fetch
      fetch: {src: /srv/app/bundle.bin, dest: "{{ playbook_dir }}/fetched/{{ inventory_hostname }}", flat: true}
    - stat: {path: /srv/app/once}
      register: once
    - slurp: {src: /srv/app/user}
      register: user
    - assert:
        that: [once.stat.uid == 0, "user.content | b64decode | trim == 'labsudo'"]
`

func TestPlaybookConverges(t *testing.T) {
	for name, variables := range map[string]map[string]any{
		"root": {"ansible_user": "root", "escalate": false},
		"sudo": {"ansible_user": lab.SudoUser, "escalate": true},
		"passwords": {
			"ansible_user": lab.PasswordUser, "escalate": true,
			"ansible_password": lab.Password, "ansible_become_password": lab.Password,
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := lab.HostSpec{Setup: "rm /home/labpass/.ssh/authorized_keys"}
			c := lab.StartHosts(t, spec, spec)
			folder := t.TempDir()
			bundle := strings.Repeat("\x00\xff bundle\r\n", 300_000)
			writeFile(t, folder, "bundle.bin", bundle)
			writeFile(t, folder, "app.conf.j2", "name={{ ansible_hostname }}\n")
			extra, err := json.Marshal(variables)
			lab.Require(t, err)
			args := []string{writeFile(t, folder, "site.yaml", filesPlaybook), "-e", string(extra)}

			first := start(t, c, args...).finish(t, 0)
			second := start(t, c, args...).finish(t, 0)
			for _, host := range c.Hosts {
				wantEqual(t, "changed by the first run",
					strings.Fields("folder copy template line block link command shell fetch"), changedTasks(first, host.Name))
				wantEqual(t, "changed by the second run", nil, changedTasks(second, host.Name))
				wantEqual(t, "the host's files",
					"750 labsudo root\n600 root root\n640 root labpass\nname="+host.Name+"\n1\n1\nbundle.bin\nconf\nonce\nuser\n",
					host.MustRun(t, `cd /srv/app; stat -c '%a %U %G' . bundle.bin /etc/app.conf; cat conf
						grep -c storage /etc/hosts; grep -cx managed /etc/motd; ls -A`))
				if fetched, err := os.ReadFile(filepath.Join(folder, "fetched", host.Name)); string(fetched) != bundle {
					t.Errorf("%s: the bundle did not come back as it was sent: %v", host.Name, err)
				}
				wantEqual(t, "connections in two runs", 2, host.Connections())
				wantTidy(t, host)
			}
		})
	}
}

func TestHostOutputStaysText(t *testing.T) {
	const text = `-n 'a' "b" $(touch ran) {{ 6 * 7 }} <script>alert(1) ` + "`touch ran` \x1b[31m"
	c := lab.StartHosts(t, lab.HostSpec{Setup: "printf %s " + transport.Quote(text) + " >/srv/text"})
	r := start(t, c, "-u", lab.SudoUser, "-b", playbook(t, `
- hosts: all
  gather_facts: false
  tasks:
    - command: cat /srv/text
      register: read
    - copy: {content: "{{ read.stdout }}", dest: "/opt/{{ read.stdout }}"}
    - debug: {msg: "{{ read.stdout }}"}
    - fail: {msg: "{{ read.stdout }}"}
`))
	wantHosts(t, r.finish(t, 2), record.HostFailed)
	wantEqual(t, "the file's name and content, and no file named ran", text+"\n"+text,
		c.Hosts[0].MustRun(t, "cd /opt; ls -A; cat ./*; find / -xdev -name ran"))
	page, err := os.ReadFile(filepath.Join(r.reports, "latest", "report.html"))
	lab.Require(t, err)
	for form, shown := range map[string]string{"terminal": r.output.String(), "page": string(page)} {
		if !strings.Contains(shown, "{{ 6 * 7 }}") || strings.Contains(shown, "\x1b") {
			t.Errorf("the %s lacks the text, or holds its escape code", form)
		}
	}
	if strings.Contains(string(page), "<script>alert") {
		t.Error("the page holds the host's markup")
	}
}
