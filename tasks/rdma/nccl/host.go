package nccl

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/collective"
	"rdmarun/internal/record"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/traffic"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/facts"
)

//go:embed find.sh
var findScript script.File

// host is one member of the task.
type host struct {
	validation.Member[Arguments]
	traffic.Guard
	facts *rdma.Host
	// found is what find.sh said.
	found answer.Answer
	// peer is the host as the tests know it, and lack says why it takes no part in them.
	peer collective.Host
	lack string
	// bySlurm is set where srun starts its ranks.
	bySlurm bool
}

func (h *host) inspect(ctx context.Context) (err error) {
	if h.Root, err = h.Sysroot(); err != nil {
		return err
	}
	address, err := h.Setting("rdma_control_address", "")
	if err := cmp.Or(err, h.Vars.Err(validation.Ignore, validation.Expect, validation.Fabric, validation.Unused, validation.Devices)); err != nil {
		return err
	}
	given := collective.Variables(h.Args.Variables).Over(collective.ParseVariables(strings.Join(h.Environment, "\n")))
	query := findScript.With("program", h.Args.Program, "named", cmp.Or(h.Args.named(), h.Args.collectives()[0]), "collectives", strings.Join(h.Args.collectives(), " "), "mpirun", h.Args.MPIRun)
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "NCCL_CONF_FILE"} {
		if setting, set := h.Args.Variables[name]; set {
			query = script.Assign("export "+name, setting) + query
		}
	}
	var said answer.Answer
	if h.facts, said, err = facts.Inspect(ctx, h.Host, query); err != nil {
		return err
	}
	h.found = said.Under("nccl/")
	node, _, _ := strings.Cut(h.found.Text("node"), ".")
	system := collective.ParseVariables(h.found.Text("system"))
	h.peer = collective.Host{
		Name: h.Name, Node: node, Given: given, Login: collective.ParseVariables(strings.Join(h.found["login"], "\n")),
		SystemConfig: system, Config: collective.ParseVariables(h.found.Text("user")).Over(system),
	}
	control, _ := netip.ParseAddr(address) // A name tells no interface.
	h.peer.Interface = rdma.InterfaceWith(said, cmp.Or(control, h.facts.SSHAddress))
	for _, working := range h.found["working"] {
		if pid, name, _ := strings.Cut(working, ", "); !h.AllowBusy && !slices.Contains(h.IdlePrograms, path.Base(name)) {
			h.Busy = cmp.Or(h.Busy, fmt.Sprintf("it is busy: a GPU is in use by %s (pid %s)", name, pid))
		}
	}
	return nil
}

func (h *host) candidate() rdma.Candidate {
	candidate := h.Vars.Candidate(h.facts)
	if len(h.Args.Devices) > 0 {
		candidate.Devices = h.Args.Devices
	}
	return candidate
}

// equip gives the host its ranks and those of its usable ports that serve them.
func (h *host) equip(machine record.Machine, ports []*rdma.Port) {
	h.peer.Ranks, h.peer.Apart = cmp.Or(h.Args.RanksPerHost, machine.GPUs), machine.GPUsApart
	if chosen, set := h.peer.Given["NCCL_IB_HCA"]; set {
		ports = collective.PortsIn(ports, chosen)
	} else if len(machine.GPUPorts) > 0 && len(h.Args.Devices) == 0 {
		ports = lists.Filter(ports, func(port *rdma.Port) bool { return slices.Contains(machine.GPUPorts, port.ID()) })
		ports = collective.ComputePorts(ports, max(machine.GPUs, h.peer.Ranks))
	}
	h.peer.Ports = ports
}

var (
	openMPI  = regexp.MustCompile(`\) ((\d+)\.\d+)`)
	hostName = regexp.MustCompile(`^\w[\w-]*$`)
)

// mpi returns the release of its Open MPI, such as "4.1", or "" if it has none that will do.
func (h *host) mpi() string {
	if match := openMPI.FindStringSubmatch(h.found.Text("mpi")); match != nil && (len(match[2]) > 1 || match[2] >= "4") {
		return match[1]
	}
	return ""
}

// whyUnfit says what the host lacks, in words that are the same for all that do. job is the run's Slurm job on it, or "".
func (h *host) whyUnfit(job string) string {
	missing := lists.Filter(h.Args.collectives(), func(name string) bool { return !h.found.Has("program/" + name) })
	h.bySlurm = h.Args.Launcher == "srun" || h.Args.Launcher == "auto" && h.mpi() == "" && job != ""
	switch {
	case h.peer.Ranks == 0:
		return "it has no GPU on its PCI bus; if it has, set rdma_nccl_ranks_per_host"
	case len(missing) > 0 && h.Args.Program != "" && len(missing) == len(h.Args.collectives()):
		return "the program " + h.Args.Program + " was not found, or cannot be run"
	case len(missing) > 0:
		return missing[0] + "_perf was not found: install nccl-tests or rccl-tests, built with MPI=1, or set rdma_nccl_program"
	case h.bySlurm && job == "":
		return "srun needs an allocation that has the host: run with --slurm-allocate, or inside salloc"
	case !h.bySlurm && h.mpi() == "":
		return "Open MPI 4 or 5 was not found: set rdma_nccl_mpirun, or use srun with --slurm-allocate"
	case len(h.peer.Ports) == 0:
		return "it has no active port that another host can reach, among those for its GPUs"
	case !hostName.MatchString(h.peer.Node):
		return fmt.Sprintf("MPI cannot use its host name %q", h.peer.Node)
	}
	return ""
}
