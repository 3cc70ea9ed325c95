package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
)

// watchJob watches a job on node[01-03], and runs a script on each of them once the counters have been read.
func (w workshop) watchJob(scripts map[string]string) (output string, status int) {
	w.Helper()
	for name, script := range map[string]string{
		"squeue": `echo 'row|RUNNING|node[01-03]'`,
		"sinfo":  `for n in node01 node02 node03 node04; do echo "row|$n|$n|$n|mixed||all*|up|infinite|1-infinite|none"; done`,
	} {
		w.do(os.WriteFile(filepath.Join(w.dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	command := exec.Command("rdmarun", "watch", "-i", w.Inventory(), "--job", "4242", "--duration", "4s")
	command.Dir, command.Env = w.dir, append(os.Environ(), "PATH="+w.dir+":"+os.Getenv("PATH"))
	pipe, err := command.StdoutPipe()
	w.do(err)
	command.Stderr = command.Stdout
	w.do(command.Start())
	for lines := bufio.NewScanner(pipe); lines.Scan(); output += lines.Text() + "\n" {
		if strings.Contains(lines.Text(), "watching the counters") {
			for host, script := range scripts {
				simtest.Run(w.T, w.Host(host), script)
			}
		}
	}
	_ = command.Wait() // The status tells.
	return output, command.ProcessState.ExitCode()
}

func TestWatchNamesAPortOfAJobAndClearsNothing(t *testing.T) {
	w := newWorkshop(t, 4, hardware.Fault{Kind: hardware.PCIeX8, At: "node02"})
	w.do(w.Repair("all"))
	traffic := func(wait int) string {
		return fmt.Sprintf("cd /sys/class/infiniband/mlx5_0/ports/1/counters && echo 9000000000 | tee port_xmit_data >port_rcv_data && echo %d >port_xmit_wait", wait)
	}
	output, status := w.watchJob(map[string]string{"node01": traffic(2e7), "node02": traffic(3e7), "node03": traffic(3e9)})
	if status != 0 || !strings.Contains(output, "WARN: 1 warning: long waits to send on node03/mlx5_0/1; 3 ports watched") || strings.Contains(output, "watch_limited") {
		t.Errorf("exit %d:\n%s", status, output)
	}
	w.tells("status", 3, "pcie_degraded: node02")
}

func TestAHostMayBeAwayUntilItsDate(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(4, hardware.HDR()), Faults: []hardware.Fault{{Kind: hardware.Unreachable, At: "node04"}}})
	w.run("validate -t check", 4)
	w.tells("acknowledge node03/mlx5_0 --until 3d --reason RMA", 1, "no open finding names it")
	w.tells("acknowledge node04 --until 3d --reason RMA", 0, "unreachable acknowledged")
	if output := w.run(quickly+" --strict", 0); !strings.Contains(output, "WARN: ") || !strings.Contains(output, "1 host away (node04)") {
		t.Error(output)
	}
	w.tells("status", 0, "1 host away (node04)")
	w.run("recheck", 0)
	w.run("recheck -l node04", 4)
	w.run("validate -t check -l node04", 4)
	w.do(os.WriteFile(filepath.Join(w.dir, "reports", acknowledgedFile), []byte("- {code: unreachable, hosts: node04, reason: RMA, until: 2020-01-01}"), 0o600))
	w.run("validate -t check", 4)
	w.tells("status", 5, "node04")
}
