package conformance_test

import (
	"net"
	"os/exec"
	"os/user"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"rdmarun/internal/sim/sshserver"
)

func TestProjectsEndAsRecorded(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the hosts are this machine, and must be Linux")
	}
	eachProject(t, func(t *testing.T, p *project) {
		t.Helper()
		if p.needsLab {
			t.Skip("make test-lab runs this project")
		}
		var hosts []host
		for _, name := range []string{"node1", "node2"}[:p.hosts] {
			hosts = append(hosts, serveFolder(t, name, p.setup()))
		}
		p.compare(t, p.recorded(t), asRoot(t, p.observe(t, rdmarun(), hosts)))
	})
}

// serveFolder returns a host that is a new folder of this machine, behind an SSH server in this process.
func serveFolder(t *testing.T, name, setup string) host {
	t.Helper()
	root, keys := t.TempDir()+"/site", t.TempDir()
	shell := func(script string) *exec.Cmd {
		command := exec.Command("sh", "-c", "umask 022\n"+script)
		command.Dir, command.Env = keys, []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + keys, "root=" + root}
		return command
	}
	if output, err := shell("set -e; mkdir \"$root\"\n" + setup).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	key, keyText, err := sshserver.NewKey()
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	server := &sshserver.Server{Config: sshserver.KeyConfig(key, key.PublicKey()), Command: func(_ ssh.ConnMetadata, line string) *exec.Cmd { return shell(line) }}
	go func() { _ = server.Serve(listener) }()
	write(t, keys+"/key", keyText)
	must(t, shell("chmod 600 key").Run())
	write(t, keys+"/known_hosts", []byte(knownhosts.Line([]string{listener.Addr().String()}, key.PublicKey())+"\n"))
	return host{name, listener.Addr().(*net.TCPAddr).Port, keys + "/key", keys + "/known_hosts", root, func() tree {
		archive, err := shell(archiveCommand + `"$root"`).Output()
		must(t, err)
		return readTree(t, string(archive))
	}}
}

// asRoot puts root, who made the recordings, in the place of this user.
func asRoot(t *testing.T, seen observations) observations {
	t.Helper()
	me, err := user.Current()
	must(t, err)
	group, err := user.LookupGroupId(me.Gid)
	must(t, err)
	names := strings.NewReplacer(`"owner":"`+me.Username+":"+group.Name+`"`, `"owner":"root:root"`,
		`"owner":"`+me.Username+`"`, `"owner":"root"`, `"pw_name":"`+me.Username+`"`, `"pw_name":"root"`,
		`"group":"`+group.Name+`"`, `"group":"root"`, `"gr_name":"`+group.Name+`"`, `"gr_name":"root"`)
	numbers := regexp.MustCompile(`(?:("uid":)` + me.Uid + `|("gid":)` + me.Gid + `)\b`)
	for i, line := range seen {
		seen[i] = numbers.ReplaceAllString(names.Replace(line), "${1}${2}0")
	}
	return seen
}
