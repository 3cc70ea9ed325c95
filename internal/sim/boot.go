package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/jail"
	"rdmarun/internal/sim/nccl"
	"rdmarun/internal/sim/perftest"
)

// Distro is what every simulated host claims to run, as OFED bundles name it.
const Distro = "ubuntu22.04"

// listenerFile is the descriptor by which a host inherits its SSH port, which
// thus stays on the real machine's loopback.
const listenerFile = 3

// bootReport is a host's one message to the simulator. It is empty if all went well.
type bootReport struct {
	// Forbidden says why the host could not be confined.
	Forbidden string
}

// runInit is a host's first process. It lives until its input ends.
func runInit() error {
	var config hostConfig
	if err := json.NewDecoder(os.Stdin).Decode(&config); err != nil {
		return err
	}
	syscall.Umask(0o022)
	if !config.Confined {
		if err := install(config); err != nil {
			return err
		}
		return serve(config)
	}
	layout := jail.Layout{
		Hostname: config.Machine.Name, MountPoint: config.Folder, Hidden: realPerftest(systemPath),
		Shared: map[string]string{executablePath: config.Executable, fabricPath: config.Fabric, switchesPath: config.Switches, collectivesPath: config.Collectives},
	}
	if config.Machine.ShowsNetwork {
		layout.Net = netPath
	}
	err := jail.Enter(layout)
	if reason, forbidden := jail.Forbidden(err); forbidden {
		return json.NewEncoder(os.Stdout).Encode(bootReport{Forbidden: reason})
	} else if err != nil {
		return err
	}
	config.Folder, config.Executable, config.Fabric, config.Switches, config.Collectives = "", executablePath, fabricPath, switchesPath, collectivesPath
	if err := install(config); err != nil {
		return err
	}
	sshd := program(executablePath, sshdProgram)
	sshd.Stdout, sshd.Stderr = os.Stdout, os.Stderr
	sshd.ExtraFiles = []*os.File{os.NewFile(listenerFile, "listener")}
	// When this process ends, the kernel ends all the others.
	ended := make(chan error, 2)
	go func() { ended <- jail.Supervise(sshd, !config.Machine.OrdinaryMemlock) }()
	go func() { ended <- awaitShutdown() }()
	return <-ended
}

func awaitShutdown() error {
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// install fills the host's root.
func install(config hostConfig) error {
	root := config.Folder
	var errs []error
	for folder := range strings.FieldsSeq(`/dev/shm /etc /home /mnt /opt /proc /root /run/lock /run/rdmasim /srv /tmp
		/usr/local/bin /usr/local/sbin /usr/src /var/cache /var/lib /var/log /var/tmp`) {
		errs = append(errs, os.MkdirAll(root+folder, 0o755))
	}
	for _, folder := range []string{"/dev/shm", "/run/lock", "/tmp", "/var/tmp"} {
		errs = append(errs, os.Chmod(root+folder, 0o777|fs.ModeSticky))
	}
	for path, text := range files(config) {
		errs = append(errs, os.MkdirAll(filepath.Dir(root+path), 0o755), os.WriteFile(root+path, []byte(text), 0o644))
	}
	for path, target := range links(config) {
		errs = append(errs, os.Symlink(target, root+path))
	}
	data, err := json.Marshal(config)
	return errors.Join(errors.Join(errs...), err, os.WriteFile(root+configPath, data, 0o600),
		config.Machine.WriteSysfs(root+"/sys"), writeRoutes(root, config), provision(config))
}

// provision sets up the vendor's tools, and the faults that lie outside sysfs.
func provision(config hostConfig) error {
	tools, setup := vendorTools(config.Folder), config.Vendor
	if config.Machine.LacksVendorTools() {
		setup.OFED, setup.NoMstflint = "", true
	}
	setup.OFED = cmp.Or(config.Machine.OFED, setup.OFED)
	errs := []error{tools.Provision(setup)}
	for _, port := range config.Machine.Ports {
		if port.Flash != "" {
			errs = append(errs, tools.Flash(port.PCIAddress(), port.Flash))
		}
	}
	if config.Machine.LowMemlock {
		errs = append(errs, limitMemlock(64<<10))
	} else if config.Machine.OrdinaryMemlock {
		errs = append(errs, limitMemlock(hardware.OrdinaryMemlockBytes))
	}
	return errors.Join(errs...)
}

func limitMemlock(bytes uint64) error {
	return os.NewSyscallError("setting memlock", unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: bytes, Max: bytes}))
}

// writeRoutes replaces the host's /proc/net/route, which at boot may be a link to the kernel's.
func writeRoutes(root string, config hostConfig) error {
	if !config.Machine.ShowsNetwork {
		return nil
	}
	path := root + "/proc/net/route"
	if config.Confined {
		path = root + netPath + "/route"
	}
	return errors.Join(os.WriteFile(path+".new", []byte(config.Machine.RouteTable()), 0o644), os.Rename(path+".new", path))
}

func files(config hostConfig) map[string]string {
	files := map[string]string{
		"/etc/hostname":      config.Machine.Name + "\n",
		"/etc/hosts":         config.Hosts,
		"/etc/passwd":        "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n",
		"/etc/group":         "root:x:0:\nnogroup:x:65534:\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
		"/etc/os-release": "PRETTY_NAME=\"Ubuntu 22.04 (simulated)\"\nNAME=\"Ubuntu\"\nVERSION_ID=\"22.04\"\n" +
			"VERSION_CODENAME=jammy\nID=ubuntu\nID_LIKE=debian\n",
	}
	maps.Copy(files, deviceFiles(config.Machine))
	if !config.Confined {
		files["/proc/net/tcp"], files["/proc/net/tcp6"] = socketTable(nil), socketTable(nil)
	}
	return files
}

const deviceFolder = "/dev/infiniband"

func deviceFiles(machine *hardware.Machine) map[string]string {
	files := map[string]string{}
	for i := range machine.Ports {
		files[fmt.Sprint(deviceFolder, "/uverbs", i)], files[deviceFolder+"/rdma_cm"] = "", ""
	}
	return files
}

func links(config hostConfig) map[string]string {
	links := map[string]string{}
	for _, name := range standIns() {
		lacking := config.Machine.NoPerftest && slices.Contains(perftest.Programs(), name) || name == "ip" && !config.Machine.ShowsNetwork ||
			!config.Confined && slices.Contains(nccl.Programs(), name)
		if !lacking {
			links[standInPath+"/"+name] = config.Executable
		}
	}
	if config.Confined {
		links["/var/run"], links["/etc/mtab"], links["/dev/fd"] = "/run", "/proc/self/mounts", "/proc/self/fd"
		links["/dev/stdin"], links["/dev/stdout"], links["/dev/stderr"] = "fd/0", "fd/1", "fd/2"
	}
	return links
}

// socketTable is /proc/net/tcp with listeners on the ports.
func socketTable(ports []int) string {
	var table strings.Builder
	table.WriteString("  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n")
	for i, port := range ports {
		fmt.Fprintf(&table, "%4d: 00000000:%04X 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 %d 1 "+
			"0000000000000000 100 0 0 10 0\n", i, port, 100000+port)
	}
	return table.String()
}
