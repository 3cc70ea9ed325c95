package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/lists"
)

// The files that lead the tools to the hosts, in the run's folder.
const (
	inventoryFile = "hosts.ini"
	// tunedSSH gives the peers OpenSSH's quickest algorithms.
	tunedSSH = "ssh-tuned.conf"
)

// cluster is a set of real OpenSSH hosts.
type cluster struct {
	*lab.Cluster
	bench *bench
	// resultSize is that of the file that the tools make, if it is large.
	resultSize int64
}

func (b *bench) openCluster(ctx context.Context, count int) (*cluster, error) {
	hosts, err := lab.OpenHosts(ctx, make([]lab.HostSpec, count)...)
	if err != nil {
		return nil, err
	}
	var inventory strings.Builder
	for _, host := range hosts.Hosts {
		fmt.Fprintf(&inventory, "%s ansible_host=%s\n", host.Name, host.InnerAddress)
	}
	plain := fmt.Sprintf("IdentityFile %q\nUserKnownHostsFile %q\nStrictHostKeyChecking yes\nBatchMode yes\nUpdateHostKeys no\n", hosts.KeyFile, hosts.KnownHosts)
	tuned := plain + "KexAlgorithms curve25519-sha256\nCiphers aes128-gcm@openssh.com\n"
	if err := errors.Join(b.write(inventoryFile, inventory.String()), b.write(tunedSSH, tuned)); err != nil {
		hosts.Close()
		return nil, err
	}
	return &cluster{Cluster: hosts, bench: b}, nil
}

// addresses lists the hosts as pdsh and clush take them.
func (c *cluster) addresses() string {
	return strings.Join(lists.Map(c.Hosts, func(host *lab.Host) string { return host.InnerAddress }), ",")
}

func (c *cluster) playbook(args ...string) *exec.Cmd {
	return c.InnerCommand(c.bench.rdmarun, c.bench.rdmarunArgs(append(args, "-i", inventoryFile)...)...)
}

// everywhere runs a script on each host, and returns what they printed, in order.
func (c *cluster) everywhere(ctx context.Context, script string) ([]string, error) {
	outputs := make([]string, len(c.Hosts))
	var group errgroup.Group
	for i, host := range c.Hosts {
		group.Go(func() (err error) {
			outputs[i], err = host.Run(ctx, script)
			return err
		})
	}
	return outputs, group.Wait()
}

// usage returns the CPU seconds that the hosts have used, and the processes that they have started.
func (c *cluster) usage(ctx context.Context) (seconds float64, processes int, err error) {
	const ticksPerSecond = 100
	outputs, err := c.everywhere(ctx, `ticks=0
		for file in /proc/[0-9]*/stat; do
			read -r stat 2>/dev/null <"$file" || continue
			set -- ${stat##*) }
			ticks=$((ticks + ${12} + ${13} + ${14} + ${15}))
		done
		echo $ticks $$`)
	for _, output := range outputs {
		var ticks, pid int
		if err == nil {
			_, err = fmt.Sscan(output, &ticks, &pid)
		}
		seconds, processes = seconds+float64(ticks)/ticksPerSecond, processes+pid
	}
	return seconds, processes, err
}

// measure also logs what the command cost the hosts, which load hardly changes.
func (c *cluster) measure(ctx context.Context, label string, cmd *exec.Cmd, into *costs) error {
	secondsBefore, processesBefore, err := c.usage(ctx)
	if err != nil {
		return err
	}
	if err := c.bench.measure(ctx, label, cmd, into); err != nil {
		return err
	}
	seconds, processes, err := c.usage(ctx)
	if err == nil {
		// One of them is the script that counts.
		fmt.Fprintf(c.bench.log, "  %38s %6.2f s of CPU, %4d processes each\n", "the hosts:", seconds-secondsBefore, (processes-processesBefore)/len(c.Hosts)-1)
	}
	return err
}

// reference is what the first tool left on the hosts.
type reference struct{ tool, files string }

// compare holds the files at paths, which must exist, to what the first tool left there.
func (r *reference) compare(ctx context.Context, c *cluster, tool, paths string) error {
	outputs, err := c.everywhere(ctx, `host=$(uname -n)
		found=$(find `+paths+` -printf '%p %y %m %u %g %l\n' -type f -exec openssl dgst -sha256 {} +)
		printf '%s\n' "$found" | sort | sed "s/^/$host: /"`)
	if err != nil {
		return fmt.Errorf("after %s: %w", tool, err)
	}
	left := strings.Join(outputs, "")
	if r.tool == "" {
		r.files, r.tool = left, tool
	}
	if ours, theirs := firstDifference(r.files, left); ours != theirs {
		return fmt.Errorf("the files differ: %s left %s, and %s left %s", r.tool, ours, tool, theirs)
	}
	return nil
}

// firstDifference returns two equal strings if the texts are equal.
func firstDifference(a, b string) (lineOfA, lineOfB string) {
	for a != "" || b != "" {
		lineOfA, a, _ = strings.Cut(a, "\n")
		lineOfB, b, _ = strings.Cut(b, "\n")
		if lineOfA != lineOfB {
			break
		}
	}
	return strconv.Quote(lineOfA), strconv.Quote(lineOfB)
}

// contender is one tool's way to make the file at resultPath.
type contender struct {
	name    string
	command func() *exec.Cmd
	wanted  target
	costs   costs
}

const resultPath = "/srv/result"

// race runs the tools in turns, so that a change of load hits them alike. The first is rdmarun.
func (c *cluster) race(ctx context.Context, work string, tools ...*contender) ([]row, error) {
	var files reference
	for range c.bench.repeats {
		for _, tool := range tools {
			if err := c.attempt(ctx, tool, &files); err != nil {
				return nil, err
			}
		}
	}
	var rows []row
	for _, peer := range tools[1:] {
		rows = append(rows, against(work+", against "+peer.name, tools[0].costs, peer.costs, peer.wanted))
	}
	return rows, nil
}

// clearResult also has the hosts use and free the memory that the result takes. A virtual machine hands
// idle memory back, and its first use then costs more than the copy: a tool would pay for its place in the order.
func (c *cluster) clearResult(ctx context.Context) error {
	_, writeErr := c.everywhere(ctx, fmt.Sprintf("rm -rf %s; head -c %d /dev/zero >%[1]s", resultPath, c.resultSize))
	_, removeErr := c.everywhere(ctx, "rm "+resultPath)
	return errors.Join(writeErr, removeErr)
}

func (c *cluster) attempt(ctx context.Context, tool *contender, files *reference) error {
	if err := c.clearResult(ctx); err != nil {
		return err
	}
	if err := c.measure(ctx, tool.name, tool.command(), &tool.costs); err != nil {
		return err
	}
	return files.compare(ctx, c, tool.name, resultPath)
}
