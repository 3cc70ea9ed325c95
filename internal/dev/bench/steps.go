package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed playbook
var playbook embed.FS

const (
	sitePlaybook = "playbook/site.yaml"
	// ansibleConfig is empty, and keeps out the machine's own.
	ansibleConfig = "empty.cfg"
	// sitePaths are those that the playbook writes or removes.
	sitePaths = "/opt/site /var/log/site /usr/local/bin/health /etc/security/limits.d /etc/motd /etc/hosts /etc/profile /etc/login.defs /etc/issue*"
)

// runner is a tool that runs the playbook.
type runner struct {
	name    string
	repeats int
	command func(*cluster) *exec.Cmd
	wanted  target
	// once leaves out the rerun.
	once bool
	// passes are the first run and the rerun.
	passes [2]costs
}

var passNames = [2]string{"first run", "rerun"}

func (b *bench) steps(ctx context.Context) ([]row, error) {
	if b.slowRepeats > 0 && (b.ansible == "" || b.mitogen == "") {
		return nil, errors.New("give -ansible and -mitogen, as make bench does, or -slow-repeats 0")
	}
	if err := errors.Join(os.CopyFS(b.folder, playbook), b.write(ansibleConfig, "")); err != nil {
		return nil, err
	}
	ours := &runner{name: "rdmarun", repeats: b.repeats, command: func(c *cluster) *exec.Cmd { return c.playbook(sitePlaybook) }}
	peers := []*runner{
		{name: "Mitogen", repeats: b.slowRepeats, command: b.mitogenCommand, wanted: target{must: 30, aim: 50}, once: !b.slowRerun},
		{name: "Ansible", repeats: b.slowRepeats, command: b.ansibleCommand, wanted: target{must: 65, aim: 100}, once: !b.slowRerun},
	}
	var files reference
	for _, tool := range inTurns(ours, peers) {
		if err := b.runTwice(ctx, tool, &files); err != nil {
			return nil, err
		}
	}
	var rows []row
	for i, pass := range passNames {
		rows = append(rows, timeRow(fmt.Sprintf("20 steps on %d hosts, %s", b.scaled(32), pass), ours.passes[i], target{}))
	}
	for _, peer := range peers {
		for i, pass := range passNames {
			if len(peer.passes[i].seconds) > 0 {
				work := fmt.Sprintf("20 steps on %d hosts, %s, against %s", b.scaled(32), pass, peer.name)
				rows = append(rows, against(work, ours.passes[i], peer.passes[i], peer.wanted))
			}
		}
	}
	return rows, nil
}

// inTurns spreads rdmarun's runs before, between and after the peers', since a
// machine's speed drifts in the minutes that those take.
func inTurns(ours *runner, peers []*runner) []*runner {
	slow := slices.Repeat(peers, peers[0].repeats)
	var order []*runner
	taken := 0
	for turn := range ours.repeats {
		due := len(slow) * turn / max(1, ours.repeats-1)
		order = append(order, slow[taken:due]...)
		order, taken = append(order, ours), due
	}
	return append(order, slow[taken:]...)
}

// runTwice starts new hosts, so that every first run has all its work to do.
func (b *bench) runTwice(ctx context.Context, tool *runner, files *reference) error {
	c, err := b.openCluster(ctx, b.scaled(32))
	if err != nil {
		return err
	}
	defer c.Close()
	for i, pass := range passNames {
		label := tool.name + ", " + pass
		if err := c.measure(ctx, label, tool.command(c), &tool.passes[i]); err != nil {
			return err
		}
		if err := files.compare(ctx, c, label, sitePaths); err != nil || tool.once {
			return err
		}
	}
	return nil
}

// ansibleSettings keep the connections open, also from the first run to the rerun.
func (b *bench) ansibleSettings(c *cluster) []string {
	return []string{
		"LC_ALL=C.UTF-8", fmt.Sprint("ANSIBLE_FORKS=", len(c.Hosts)), "ANSIBLE_PIPELINING=true", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3",
		"ANSIBLE_CONFIG=" + b.path(ansibleConfig), "ANSIBLE_SSH_ARGS=-F " + b.path(tunedSSH) + " -o ControlMaster=auto -o ControlPersist=10m",
	}
}

func (b *bench) ansibleCommand(c *cluster) *exec.Cmd {
	cmd := c.InnerCommand(filepath.Join(b.ansible, "ansible-playbook"), "-i", inventoryFile, sitePlaybook)
	cmd.Env = append(cmd.Env, b.ansibleSettings(c)...)
	return cmd
}

func (b *bench) mitogenCommand(c *cluster) *exec.Cmd {
	modules := filepath.Join(b.mitogen, "usr/lib/python3/dist-packages")
	cmd := c.InnerCommand("/usr/bin/python3", filepath.Join(b.mitogen, "usr/bin/ansible-playbook"), "-i", inventoryFile, sitePlaybook)
	cmd.Env = append(append(cmd.Env, b.ansibleSettings(c)...), "PYTHONPATH="+modules, "ANSIBLE_SSH_ARGS=-F "+b.path(tunedSSH),
		"ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS="+filepath.Join(modules, "ansible_mitogen/plugins/strategy"))
	return cmd
}

// tasks runs ever longer playbooks, whose tasks each add a variable, a file or a result.
func (b *bench) tasks(ctx context.Context) ([]row, error) {
	c, err := b.openCluster(ctx, b.scaled(8))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	kinds := []string{
		"set_fact: {fact%[1]d: '{{ inventory_hostname }}'}",
		"copy: {content: '{{ inventory_hostname }}', dest: /srv/file%[1]d}",
		"{stat: {path: /srv/file%[1]d}, register: stat%[1]d}",
		"{command: uname -r, register: command%[1]d}",
	}
	counts := [2]int{b.scaled(100), b.scaled(1000)}
	var spent [2]costs
	for i, count := range counts {
		var text strings.Builder
		text.WriteString(playHeading)
		for task := range count {
			fmt.Fprintf(&text, "  - "+kinds[task%len(kinds)]+"\n", task)
		}
		_, err := c.everywhere(ctx, "rm -f /srv/*")
		if err = errors.Join(err, b.write("tasks.yaml", text.String())); err != nil {
			return nil, err
		}
		if err := c.measure(ctx, fmt.Sprint(count, " tasks"), c.playbook("tasks.yaml"), &spent[i]); err != nil {
			return nil, err
		}
	}
	work := fmt.Sprintf("From %d to %d tasks on %d hosts", counts[0], counts[1], len(c.Hosts))
	return growth(work, float64(counts[1])/float64(counts[0]), spent[0], spent[1]), nil
}
