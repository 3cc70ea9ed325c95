package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/mellanox"
	"rdmarun/internal/sim/nccl"
	"rdmarun/internal/sim/perftest"
	"rdmarun/internal/sim/probes"
	"rdmarun/internal/sim/switches"
)

// The simulator's own processes, by the names they run under.
const (
	initProgram    = "rdmasim-init"
	sshdProgram    = "rdmasim-sshd"
	janitorProgram = "rdmasim-janitor"
)

// Paths on a host, below its root.
const (
	configPath      = "/run/rdmasim/host.json"
	executablePath  = "/run/rdmasim/rdmasim"
	fabricPath      = "/run/rdmasim/fabric"
	switchesPath    = "/run/rdmasim/switches"
	collectivesPath = "/run/rdmasim/collectives"
	netPath         = "/run/rdmasim/net"
	vendorPath      = "/var/lib/rdmasim"
	standInPath     = "/usr/local/bin"
)

// rootVariable tells the stand-ins of an unconfined host where its files are.
const rootVariable = "RDMASIM_ROOT"

// hostConfig is all that a host's processes know.
type hostConfig struct {
	Machine *hardware.Machine
	// Hosts is the text of /etc/hosts.
	Hosts    string
	Vendor   mellanox.Setup
	Confined bool
	// Path is where the real machine's programs are found.
	Path []string
	// Folder, Executable, Fabric, Switches and Collectives are real paths until the host enters its jail.
	Folder, Executable, Fabric, Switches, Collectives string
	HostKeySeed, ClientKey                            []byte
}

// dispatched keeps Start from running a program that would act as itself, such as a whole test suite.
var dispatched bool

// Dispatch acts as a host or a stand-in if that is the name this process was
// started under. A program that starts clusters calls it first, and exits with
// the status if it acted.
func Dispatch() (status int, acted bool) {
	dispatched = true
	name, args := filepath.Base(os.Args[0]), os.Args[1:]
	var err error
	switch {
	case name == initProgram:
		err = runInit()
	case name == sshdProgram:
		err = runSSHD()
	case name == janitorProgram:
		err = runJanitor()
	case slices.Contains(standIns(), name):
		status, err = runStandIn(name, args)
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		return 1, true
	}
	return status, true
}

func standIns() []string {
	return slices.Concat(perftest.Programs(), mellanox.Programs(), probes.Programs(), switches.Programs(), nccl.Programs(), []string{"sudo"})
}

func runStandIn(name string, args []string) (int, error) {
	root := os.Getenv(rootVariable)
	config, err := readConfig(root)
	switch {
	case err != nil:
		return 0, fmt.Errorf("this stand-in runs only on a simulated host: %w", err)
	case name == "sudo":
		return 0, sudo(args)
	case slices.Contains(probes.Programs(), name):
		return probes.Run(config.Machine, name, args, os.Stdout, os.Stderr), nil
	case slices.Contains(nccl.Programs(), name):
		return nccl.Run(config.Machine, config.Collectives, name, args)
	case slices.Contains(switches.Programs(), name):
		return switches.Run(config.Machine, config.Switches, name, args, os.Stdout)
	case slices.Contains(perftest.Programs(), name):
		for _, port := range config.Machine.Ports {
			if len(port.Latent) > 0 {
				running, _ := os.ReadFile(root + "/sys/class/infiniband/" + port.Device + "/fw_ver") // A card that is gone runs none.
				port.RunFirmware(strings.TrimSpace(string(running)))
			}
		}
		host := perftest.Host{Machine: config.Machine, FabricSocket: config.Fabric, OwnNetwork: config.Confined}
		return perftest.Run(host, name, args, os.Stdout, os.Stderr), nil
	}
	return vendorTools(root).Run(name, args, os.Stdin, os.Stdout, os.Stderr), nil
}

func vendorTools(root string) mellanox.Host {
	return mellanox.Host{State: root + vendorPath, Root: root + "/"}
}

func readConfig(root string) (hostConfig, error) {
	var config hostConfig
	data, err := os.ReadFile(root + configPath)
	if err == nil {
		err = json.Unmarshal(data, &config)
	}
	return config, err
}

// program returns a command that runs the executable under another name.
func program(executable, name string) *exec.Cmd {
	return &exec.Cmd{Path: executable, Args: []string{name}, Env: []string{}}
}
