//go:build lab

package conformance_test

import (
	"flag"
	"regexp"
	"slices"
	"testing"

	"rdmarun/internal/dev/lab"
)

var update = flag.Bool("update", false, "rewrite the recordings with what Ansible does")

var recapLine = regexp.MustCompile(`(?m)^(\S+) +: ok=\d+ +changed=(\d+)`)

func ansible(t *testing.T) tool {
	t.Helper()
	return tool{lab.Ansible(t) + "/ansible-playbook", func(_ *testing.T, _, output string) map[string]string {
		counts := map[string]string{}
		for _, match := range recapLine.FindAllStringSubmatch(output, -1) {
			counts[match[1]] = match[2]
		}
		return counts
	}}
}

func TestLabAnsibleEndsAsRecorded(t *testing.T) {
	eachProject(t, func(t *testing.T, p *project) {
		t.Helper()
		seen := p.observe(t, ansible(t), labHosts(t, p))
		if *update {
			p.save(t, seen)
		}
		p.compare(t, p.recorded(t), seen)
	})
}

func TestLabProjectsEndAsRecorded(t *testing.T) {
	eachProject(t, func(t *testing.T, p *project) {
		t.Helper()
		p.compare(t, p.recorded(t), p.observe(t, rdmarun(), labHosts(t, p)))
	})
}

func TestLabFactsAgreeWithAnsible(t *testing.T) {
	p := readProject(t, "testdata/live/facts.txtar")
	hosts := labHosts(t, p)
	p.compare(t, p.observe(t, ansible(t), hosts), p.observe(t, rdmarun(), hosts))
}

// The project asserts its own outcome, since Ansible cannot run it.
func TestLabOlderArgumentsWork(t *testing.T) {
	hosts := labHosts(t, readProject(t, "testdata/packages.txtar"))
	readProject(t, "testdata/live/older.txtar").observe(t, rdmarun(), hosts)
}

func labHosts(t *testing.T, p *project) (hosts []host) {
	t.Helper()
	const root = "/srv/site"
	spec := lab.HostSpec{Setup: "umask 022; root=" + root + "; mkdir $root /var/spool\n" + p.setup()}
	cluster := lab.StartHosts(t, slices.Repeat([]lab.HostSpec{spec}, p.hosts)...)
	for _, h := range cluster.Hosts {
		hosts = append(hosts, host{h.Name, h.Port, cluster.KeyFile, cluster.KnownHosts, root, func() tree {
			return readTree(t, h.MustRun(t, archiveCommand+"/etc /home /mnt /opt /root /srv /var/spool"))
		}})
	}
	return hosts
}
