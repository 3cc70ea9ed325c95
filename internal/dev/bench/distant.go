package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"rdmarun/transport"
)

const (
	roundTrip = 20 * time.Millisecond
	atDelay   = " at a 20 ms round trip"
	// playHeading starts a playbook, whose tasks follow.
	playHeading = "- hosts: all\n  gather_facts: false\n  tasks:\n"
)

// distantHost is a cluster of one host, which the tools reach through a delay line.
type distantHost struct {
	*cluster
	line delayLine
}

func (b *bench) openDistantHost(ctx context.Context) (*distantHost, error) {
	c, err := b.openCluster(ctx, 1)
	if err != nil {
		return nil, err
	}
	host := c.Hosts[0]
	line, err := newDelayLine(fmt.Sprint(host.Address, ":", host.Port), roundTrip/2)
	if err != nil {
		c.Close()
		return nil, err
	}
	d := &distantHost{c, line}
	inventory := fmt.Sprintf("%s ansible_host=127.0.0.1 ansible_port=%d ansible_ssh_common_args=-oHostKeyAlias=%[1]s\n", host.Name, line.port())
	if err := b.write(inventoryFile, inventory); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *distantHost) Close() {
	d.line.Close()
	d.cluster.Close()
}

func (d *distantHost) playbook(file string) *exec.Cmd {
	return d.Command(d.bench.rdmarun, d.bench.rdmarunArgs("-i", inventoryFile, file)...)
}

// sshArgs puts the options that lead ssh or scp to the host before more arguments.
func (d *distantHost) sshArgs(more ...string) []string {
	return append([]string{"-F", tunedSSH, "-oHostKeyAlias=" + d.Hosts[0].Name, fmt.Sprint("-oPort=", d.line.port())}, more...)
}

func (b *bench) distant(ctx context.Context) ([]row, error) {
	d, err := b.openDistantHost(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	mebibytes := b.scaled(256)
	if err := d.stagePayload(int64(mebibytes) << 20); err != nil {
		return nil, err
	}
	return d.race(ctx, fmt.Sprintf("A verified push of %d MiB%s", mebibytes, atDelay),
		&contender{name: "rdmarun", command: func() *exec.Cmd { return d.playbook(pushPlaybook) }},
		&contender{name: "scp", wanted: target{must: 1, aim: 1.5}, command: func() *exec.Cmd {
			return d.Command("scp", d.sshArgs(payloadFile, "127.0.0.1:"+resultPath)...)
		}},
	)
}

func (b *bench) folderCopy(ctx context.Context) ([]row, error) {
	d, err := b.openDistantHost(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	files := b.scaled(500)
	if err := errors.Join(b.stageTree("tree", files), b.write("folder.yaml", playHeading+"  - copy: {src: tree/, dest: "+resultPath+"}\n")); err != nil {
		return nil, err
	}
	work := fmt.Sprintf("A folder of %d files%s", files, atDelay)
	ours := &contender{name: "rdmarun", command: func() *exec.Cmd { return d.playbook("folder.yaml") }}
	rows, err := d.race(ctx, work, ours, &contender{name: "`tar` over `ssh`", command: func() *exec.Cmd {
		unpack := fmt.Sprintf("mkdir %s && tar -x --no-same-permissions -C %[1]s", resultPath)
		return d.Command("sh", "-c", "tar -c -C tree . | ssh "+transport.Quote(d.sshArgs("127.0.0.1", unpack)...))
	}})
	if err != nil {
		return nil, err
	}
	return append([]row{timeRow(work, ours.costs, target{must: 2, atMost: true})}, rows...), nil
}

// stageTree writes files of up to 16 KiB that do not compress, in ten folders.
func (b *bench) stageTree(name string, files int) error {
	random := rand.NewChaCha8([32]byte{})
	for i := range files {
		content := make([]byte, random.Uint64()%(16<<10))
		_, _ = random.Read(content) // It never fails.
		path := filepath.Join(b.path(name), fmt.Sprint("folder", i%10), fmt.Sprint("file", i))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) loop(ctx context.Context) (rows []row, err error) {
	d, err := b.openDistantHost(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	items := b.scaled(200)
	var numbers strings.Builder
	for i := range items {
		fmt.Fprintln(&numbers, i)
	}
	// Each proof prints the items' numbers, from what they left.
	for _, kind := range []struct{ name, task, proof string }{
		{"`file` items", `file: {path: "/srv/d/{{ item }}", state: directory, mode: "0750"}`, `find /srv/d -mindepth 1 -type d -perm 750 -printf '%f\n' | sort -n`},
		{"`lineinfile` items in one file", `lineinfile: {path: /srv/lines, regexp: "^key{{ item }}=", line: "key{{ item }}={{ item }}"}`, "cut -d= -f2 /srv/lines"},
		{"`lineinfile` items in a file each", `lineinfile: {path: "/srv/f/{{ item }}", line: "{{ item }}"}`, `cd /srv/f; cat $(ls | sort -n)`},
	} {
		if err := b.write("loop.yaml", fmt.Sprintf("%s  - %s\n    loop: '{{ range(%d) }}'\n", playHeading, kind.task, items)); err != nil {
			return nil, err
		}
		var spent costs
		for range b.repeats {
			if _, err := d.everywhere(ctx, fmt.Sprintf("cd /srv; rm -rf d f lines; mkdir d f; touch lines; cd f; touch $(seq 0 %d)", items-1)); err != nil {
				return nil, err
			}
			if err := d.measure(ctx, kind.name, d.playbook("loop.yaml"), &spent); err != nil {
				return nil, err
			}
			if left, err := d.everywhere(ctx, kind.proof); err != nil || left[0] != numbers.String() {
				return nil, errors.Join(err, fmt.Errorf("the %s left %.100q", kind.name, left[0]))
			}
		}
		rows = append(rows, timeRow(fmt.Sprintf("A loop of %d %s%s", items, kind.name, atDelay), spent, target{must: 2.5, aim: 1, atMost: true}))
	}
	return rows, nil
}
