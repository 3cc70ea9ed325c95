package tune

import (
	"strings"
	"testing"

	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim/simhost"
)

func systemdHost(t *testing.T) simhost.Host {
	t.Helper()
	h := simhost.New(t, map[string]string{"systemctl": `case $1 in
is-enabled) cat "/srv/enabled/$2" ;;
enable) echo enabled >"/srv/enabled/$2" ;;
disable) rm "/srv/enabled/$3" ;;
daemon-reexec) tail -n 1 ` + managerFile + ` >/srv/manager ;;
show) cat /srv/manager ;;
esac`})
	h.Sh("mkdir -p /run/systemd/system /srv/enabled; echo DefaultLimitMEMLOCK=65536 >/srv/manager")
	return h
}

// only returns arguments that keep all other settings.
func only(name, text string) string {
	return strings.Replace("{memlock: keep, cpu_governor: keep, irq_affinity: keep, socket_buffers: keep}", name+": keep", name+": "+text, 1)
}

// boot runs the units as systemd would.
const boot = `export RDMA_SYSROOT=$root; for unit in $(ls /srv/enabled); do $(sed -n 's/^ExecStart=//p' /etc/systemd/system/$unit); done; `

func TestMemlock(t *testing.T) {
	h, mod := systemdHost(t), Module()
	h.Converges(mod, only("memlock", "unlimited"))
	h.Prints("sed 1d "+limitsFile+"; cat /srv/manager", "* - memlock unlimited\nroot - memlock unlimited\nDefaultLimitMEMLOCK=infinity\n")
	h.Converges(mod, only("memlock", "12345"))
	h.Prints("cat /srv/manager", "DefaultLimitMEMLOCK=12641280\n")
	// The simulator's logins do not go through PAM.
	h.Warns(mod, only("memlock", "12345"), "but this login has")
	h.Write(simhost.Root+"/proc/7/comm", "slurmd\n")
	h.Write(simhost.Root+"/proc/7/limits", "Max locked memory         65536      65536     bytes\n")
	h.Warns(mod, only("memlock", "12345"), "slurmd and its jobs keep a memlock of 65536")
}

func TestGovernor(t *testing.T) {
	h, mod, arguments := systemdHost(t), Module(), only("cpu_governor", "performance")
	h.Warns(mod, arguments, "no cpufreq")
	const slow = `for cpu in 0 1; do
	mkdir -p $root/sys/devices/system/cpu/cpu$cpu/cpufreq; cd $root/sys/devices/system/cpu/cpu$cpu/cpufreq
	echo powersave >scaling_governor; echo performance powersave >scaling_available_governors
done; `
	const governors = "cat $root/sys/devices/system/cpu/*/cpufreq/scaling_governor"
	h.Sh(slow)
	h.Fails(mod, only("cpu_governor", "turbo"), "only performance, powersave")
	h.Converges(mod, arguments)
	h.Prints(governors, "performance\nperformance\n")
	h.Prints(slow+boot+governors, "performance\nperformance\n")
	h.Write("/srv/enabled/tuned", "enabled\n")
	h.Warns(mod, arguments, "tuned is enabled")
	h.Sh("rmdir /run/systemd/system")
	h.Warns(mod, arguments, "will not survive a reboot")
}

func TestInterrupts(t *testing.T) {
	h, mod, arguments := systemdHost(t), Module(), only("irq_affinity", "numa")
	h.Warns(mod, arguments, "no RDMA device with interrupts")
	const card = "cd $root/sys/class/infiniband/mlx5_0/device; "
	h.Sh("mkdir -p $root/sys/class/infiniband/mlx5_0/device/msi_irqs; " + card + "echo -1 >numa_node; echo 4-5,12 >local_cpulist; cd msi_irqs; touch 50 51 52 53 54")
	h.Warns(mod, arguments, "on no NUMA node")
	h.Sh(card + "echo 1 >numa_node")
	h.Warns(mod, arguments, "no interrupts in /proc/irq")
	const scattered = `for pair in 50:0-15 51:4-5 52:1 53:2,12 60:0; do
	mkdir -p $root/proc/irq/${pair%:*}; echo ${pair#*:} >$root/proc/irq/${pair%:*}/smp_affinity_list
done; `
	const affinities, placed = "echo $(cat $root/proc/irq/*/smp_affinity_list)", "4 4-5 12 4 0\n"
	h.Sh(scattered + "echo enabled >/srv/enabled/irqbalance")
	h.Warns(mod, arguments, "left to it")
	h.Converges(mod, only("irq_affinity", "numa, stop_irqbalance: true"))
	h.Prints(affinities, placed)
	h.Prints(scattered+boot+affinities, placed)
}

func TestSocketBuffersAreNeverLowered(t *testing.T) {
	h, mod := systemdHost(t), Module()
	h.Write(simhost.Root+"/proc/sys/net/core/rmem_max", "4096\n")
	h.Write(simhost.Root+"/proc/sys/net/core/wmem_max", "90000\n")
	h.Write(simhost.Root+"/proc/sys/net/ipv4/tcp_rmem", "1\t2\t3\n")
	h.Converges(mod, only("socket_buffers", "8192"))
	h.Prints("cat "+buffersFile+" $root/proc/sys/net/*/*", "net.core.rmem_max=8192\nnet.core.wmem_max=90000\nnet.ipv4.tcp_rmem=1 2 8192\n8192\n90000\n1 2 8192\n")
	h.Warns(mod, only("socket_buffers", "8192"), "no net.ipv4.tcp_wmem")
}

func TestInventedAdviceIsExplained(t *testing.T) {
	for arguments, want := range map[string]string{
		"{mr_cache_size: 0}": "memlock", "{mlx5_affinity: true}": "mlnx_affinity", "{irq_affinity: mlx5_affinity}": "mlnx_affinity", "{memlock: 1G}": "KiB",
	} {
		if mistakes, _ := Module().Check(moduletest.YAML(t, arguments)); len(mistakes) != 1 || !strings.Contains(mistakes[0].Message, want) {
			t.Errorf("%s: got %v, want %q", arguments, mistakes, want)
		}
	}
}
