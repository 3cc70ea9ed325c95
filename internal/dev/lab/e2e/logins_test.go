//go:build lab

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
)

const requireTTY = "echo 'Defaults requiretty' >/etc/sudoers.d/tty\n"

// awkwardHosts are logins as sites have them.
var awkwardHosts = []lab.HostSpec{
	{SSHDConfig: "Banner /etc/services", Setup: `usermod -s /usr/bin/tcsh labsudo; echo 'seq 3000; stty erase ^H' >/etc/csh.cshrc`},
	{Setup: requireTTY + `usermod -s /usr/bin/fish labsudo; echo 'echo Welcome' >/etc/fish/config.fish`},
	{Setup: `for folder in /tmp /var/tmp /dev/shm; do mount -t tmpfs -o noexec tmpfs $folder; done; mount --bind -o ro /home /home`},
	// This stands in for NFS with root squashed: no session's root can pass a file's permissions.
	{Setup: `chmod 700 /home/*; mv /usr/sbin/sshd /usr/sbin/sshd.real
		echo 'exec setpriv --bounding-set -dac_override,-dac_read_search /usr/sbin/sshd.real "$@"' >/usr/sbin/sshd; chmod +x /usr/sbin/sshd`},
}

const otherUserPlaybook = `
- hosts: all
  become: true
  become_user: "{{ user }}"
  become_flags: "{{ flags }}"
  vars: {folder: "/srv/{{ user }}"}
  tasks:
    - file: {path: "{{ folder }}", state: directory, owner: "{{ user }}", mode: "0700"}
      become_user: root
    - copy: {src: bundle.bin, dest: "{{ folder }}/bundle.bin", mode: "0600"}
    - template: {src: user.j2, dest: "{{ folder }}/template", mode: "0600"}
    - script: "mark.sh {{ folder }}/script"
    - fetch: {src: "{{ folder }}/bundle.bin", dest: "fetched/{{ inventory_hostname }}", flat: true}
`

func TestAwkwardLoginsBecomeAnyUser(t *testing.T) {
	c := lab.StartHosts(t, awkwardHosts...)
	for user, flags := range map[string]string{"root": "-H -S -n", "nobody": "-E", lab.PasswordUser: "-i"} {
		folder := t.TempDir()
		bundle := strings.Repeat("\x00\xff\x03\x04 "+user+"\r\n", 50_000)
		writeFile(t, folder, "bundle.bin", bundle)
		writeFile(t, folder, "user.j2", "{{ ansible_user_id }}\n")
		writeFile(t, folder, "mark.sh", "#!/bin/sh\nid -un >\"$1\"\n")
		start(t, c, writeFile(t, folder, "site.yaml", otherUserPlaybook), "-u", lab.SudoUser, "-T", "60",
			"-e", "user="+user+" flags='"+flags+"'").finish(t, 0)
		for _, host := range c.Hosts {
			wantEqual(t, host.Name+": the owners, and who ran the tasks", strings.Repeat(user+"\n", 5),
				host.MustRun(t, "cd /srv/"+user+"; stat -c %U $(ls -A); cat template script"))
			if fetched, err := os.ReadFile(filepath.Join(folder, "fetched", host.Name)); string(fetched) != bundle {
				t.Errorf("%s as %s: the bundle did not come back as it was sent: %v", host.Name, user, err)
			}
			wantEqual(t, host.Name+": staged files", "", host.MustRun(t, "find /tmp /var/tmp /home /root -name '.rdmarun*'"))
		}
	}
}
