// Package check holds rdma_check. It only talks to hosts: internal/rdma/check
// reads and judges what they say.
package check

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/job"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/facts"
)

//go:embed check.sh
var checkScript script.File

// Name is the module's.
const Name = "rdma_check"

// Arguments are its arguments on one host.
type Arguments struct {
	Expect  check.Expect `arg:"expect" doc:"What the host is meant to have. What is left out is judged by the host's peers."`
	Ignore  check.Ignore `arg:"ignore" doc:"Finding codes, and ports as HOST/DEVICE/PORT, for which the host is not blamed."`
	Devices []string     `arg:"devices" doc:"This host's devices to check, as mlx5_0 or mlx5_0/1. By default rdma_perftest_devices, or else its fabric ports."`
	Fatal   bool         `arg:"fatal" doc:"Fail the hosts at fault or left unchecked, and all hosts if a failure has no culprit."`
}

// Module returns rdma_check.
func Module() *module.Module {
	return validation.Module(module.Info{
		Name:    Name,
		Summary: "Check every layer of the fabric without sending traffic, and name what is wrong.",
		Details: "Looks at cards, drivers, links, modules, PCIe, MTU, RoCE settings, limits and versions in one round trip, and compares " +
			"each host with its peers and with expect. It changes nothing, and runs in check mode too. Without root some " +
			"things cannot be read; the finding not_checked lists them. A registered result has the host's findings, and if it has GPUs, gpu_memory (cuda or rocm) and gpu_devices, the ports beside them. gpu_hosts counts the hosts that have GPUs.",
		Example: "- rdma_check:\n    expect:\n      firmware: {MT_0000000223: 20.39.1002}\n      rate: 200\n      ports: 8\n" +
			"    ignore: [cpu_governor, node07/mlx5_3/1]\n    fatal: true\n",
	}, Run)
}

// Run is the module's work.
func Run(ctx context.Context, fleet module.Fleet, members []validation.Member[Arguments]) (module.FleetResult, error) {
	result := module.FleetResult{Hosts: make([]module.HostOutcome, len(members))}
	hosts := make([]*check.Host, len(members))
	var group sync.WaitGroup
	for i, member := range members {
		group.Go(func() { hosts[i], result.Hosts[i].Err = inspect(ctx, fleet, member) })
	}
	group.Wait()
	if err := ctx.Err(); err != nil {
		return result, err
	}

	answered := slices.DeleteFunc(slices.Clone(hosts), func(host *check.Host) bool { return host == nil })
	candidates := make([]rdma.Candidate, len(answered))
	learnt, ignores := &result.Update, check.Ignores{}
	for i, host := range answered {
		candidates[i], ignores[host.Name] = host.Candidate, host.Ignore
	}
	validation.RecallPorts(fleet, candidates)
	validation.RecallHealth(fleet, candidates)
	judged := check.Judge(answered)
	for _, host := range answered {
		host.Enter(learnt)
	}
	learnt.Findings = judged.Findings
	judged.Findings = validation.Findings(fleet, *learnt, ignores)
	learnt.Findings, learnt.Untested = judged.Findings, judged.Unchecked
	for _, absent := range fleet.Absent {
		learnt.Untested = append(learnt.Untested, record.Untested{Host: absent.Name, Reason: absent.Reason})
	}
	own := sortByHost(judged)
	withGPUs := int64(lists.Count(answered, func(host *check.Host) bool { return host.Software.Machine.GPUs > 0 }))
	for i, member := range members {
		outcome := &result.Hosts[i]
		if hosts[i] == nil {
			learnt.Untested = append(learnt.Untested, record.Untested{Host: member.Name, Reason: outcome.Err.Error()})
			continue
		}
		outcome.Result.Set("findings", append([]any{}, own[member.Name].findings...))
		machine := hosts[i].Software.Machine
		outcome.Result.Set("gpu_memory", machine.GPUMemory)
		outcome.Result.Set("gpu_hosts", withGPUs)
		outcome.Result.Set("gpu_devices", lists.Map(machine.GPUPorts, func(id string) any { return strings.TrimPrefix(id, member.Name+"/") }))
		for _, stray := range hosts[i].Strays() {
			outcome.Result.Warnings = append(outcome.Result.Warnings, fmt.Sprintf("ignore: there is no port %s", stray))
		}
		outcome.Err = judged.Mistakes[member.Name]
		if failures := slices.Concat(own[member.Name].failures, own[""].failures); outcome.Err == nil && member.Args.Fatal && len(failures) > 0 {
			outcome.Err = errors.New(strings.Join(failures, "\n"))
		}
	}
	learnt.CoverageShort = len(learnt.Untested) > 0
	return result, nil
}

func inspect(ctx context.Context, fleet module.Fleet, member validation.Member[Arguments]) (*check.Host, error) {
	lock, err := job.LockFile(member.Host)
	if err := cmp.Or(member.Vars.Err(validation.Fabric, validation.Unused), err); err != nil {
		return nil, err
	}
	found, said, err := facts.InspectFor(ctx, fleet, Name, member.Host, facts.Gathered(checkScript.With("lock", lock)))
	if err != nil {
		return nil, err
	}
	candidate := member.Vars.Candidate(found)
	if len(member.Args.Devices) > 0 {
		candidate.Devices = member.Args.Devices
	} else if err := member.Vars.Err(validation.Devices); err != nil {
		return nil, err
	}
	host := &check.Host{Candidate: candidate, System: check.ParseSystem(said), Expect: member.Args.Expect, Ignore: member.Args.Ignore}
	host.NoteHardware()
	return host, nil
}

// share is one host's part of a verdict.
type share struct {
	findings []any
	failures []string
}

// sortByHost files what names no host under "".
func sortByHost(judged check.Judgement) map[string]share {
	shares := map[string]share{}
	for _, f := range judged.Findings {
		hosts := f.Hosts
		if len(hosts) == 0 {
			hosts = []string{""}
		}
		registered := validation.FindingValue(f)
		for _, host := range hosts {
			own := shares[host]
			own.findings = append(own.findings, registered)
			if f.Severity == record.SeverityFail {
				own.failures = append(own.failures, f.Summary)
			}
			shares[host] = own
		}
	}
	for _, unchecked := range judged.Unchecked {
		own := shares[unchecked.Host]
		own.failures = append(own.failures, "not checked: "+unchecked.Reason)
		shares[unchecked.Host] = own
	}
	return shares
}
