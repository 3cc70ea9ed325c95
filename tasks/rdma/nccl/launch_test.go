package nccl

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/collective"
	"rdmarun/internal/text/answer"
)

func TestEachOfAThousandHostsGetsItsOwnVariables(t *testing.T) {
	j := &job{runner: &runner{collective: "all_reduce"}, Outcome: &collective.Outcome{}}
	j.Scope = collective.Cluster
	for i := range 1024 {
		j.hosts = append(j.hosts, &host{found: answer.Answer{"program/all_reduce": {"printenv"}}, peer: collective.Host{
			Node: fmt.Sprint("node", i), Ranks: 8, Interface: "eth0", Ports: []*rdma.Port{{Device: "mlx5_0", Number: 1}},
			Given: collective.Variables{"NCCL_HOSTID": fmt.Sprint("id ", i)},
		}})
	}
	setting, folder := j.rankSetting(), t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "uname"), []byte("#!/bin/sh\necho \"$NAME.example\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, i := range []int{0, 700} {
		// The rank shares our process group, so it must kill nothing.
		rank := exec.CommandContext(t.Context(), "/bin/sh", "-c", `kill() { :; }; eval "$`+rankVariable+`"`, "rank", "NCCL_HOSTID", "NCCL_ALGO")
		rank.Env = []string{setting, "PATH=" + folder + ":" + os.Getenv("PATH"), fmt.Sprint("NAME=node", i)}
		if got, err := rank.Output(); string(got) != fmt.Sprintf("id %d\nRing\n", i) {
			t.Errorf("node%d: %q, %v", i, got, err)
		}
	}
}
