package tune

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// Hosts keep a copy of tuneScript, so any edit of it makes each task change once.
//
//go:embed tune.sh
var tuneScript string

const tuneProgram = "/usr/local/sbin/rdmarun-tune"

// bootSetting is a setting that only a program can make again at boot. That program makes it now too.
type bootSetting struct {
	name, argument string
	// after are the units that set the same thing at boot, or that it depends on.
	after string
}

func (s bootSetting) unit() string { return "rdmarun-" + s.name + ".service" }

func (s bootSetting) unitFile() string { return "/etc/systemd/system/" + s.unit() }

func (s bootSetting) invocation(sysroot, mode string) string {
	return "RDMA_SYSROOT=" + transport.Quote(sysroot) + " " + transport.Quote("sh", "-c", tuneScript, "rdmarun-tune", mode, s.name, s.argument)
}

// reading is what a host has of a bootSetting.
type reading struct {
	converge.Seen
	sysroot string
	// lines holds the rest of each line of the program's output, by its first word.
	lines map[string][]string
}

func (s bootSetting) read(ctx context.Context, work *converge.Work, more string) (reading, error) {
	sysroot, err := work.Host.Sysroot()
	if err != nil {
		return reading{}, err
	}
	seen, err := converge.Read(ctx, work.Host, script.Section("show")+s.invocation(sysroot, "show")+" || exit\n"+converge.If(script.RunsSystemd, "systemd")+
		converge.If("systemctl is-enabled "+s.unit(), "enabled")+more, tuneProgram, s.unitFile())
	found := reading{seen, sysroot, map[string][]string{}}
	for line := range strings.Lines(seen.Text("show")) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		found.lines[word] = append(found.lines[word], rest)
	}
	return found, err
}

func (s bootSetting) set(ctx context.Context, work *converge.Work, found reading) error {
	if changes := found.lines["set"]; len(changes) > 0 {
		var before, after []string
		for _, change := range changes {
			if words := strings.Fields(change); len(words) == 3 {
				before, after = append(before, words[0]+": "+words[1]), append(after, words[0]+": "+words[2])
			}
		}
		work.Diff(s.name, strings.Join(before, "\n"), strings.Join(after, "\n"))
		work.Command(fmt.Sprintf("%d settings of the %s are not as wanted (file, has, wanted: %s)", len(changes), s.name, changes[0]), "setting the "+s.name, s.invocation(found.sysroot, "apply"))
	}
	if !found.Has("systemd") {
		work.Warn("the host has no systemd, so the setting of the %s will not survive a reboot", s.name)
		return nil
	}
	err := work.Write(ctx, found.Seen, converge.File{Path: tuneProgram, Text: tuneScript, Attributes: &hostfile.Attributes{Mode: hostfile.Exactly(0o755)}})
	unit := fmt.Sprintf("%s[Unit]\nDescription=Set the %s for RDMA\nAfter=%s\n\n[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=%s apply %[2]s %[5]s\n\n[Install]\nWantedBy=multi-user.target\n",
		converge.Banner, s.name, s.after, tuneProgram, s.argument)
	err = errors.Join(err, work.Write(ctx, found.Seen, converge.File{Path: s.unitFile(), Text: unit}))
	if !found.Has("enabled") || found.Files[s.unitFile()] != unit {
		// Enabling also has systemd read the file.
		work.Command(s.unit()+" is not enabled", "enabling "+s.unit(), "systemctl enable "+s.unit())
	}
	return err
}

func (a tuneArgs) setGovernor(ctx context.Context, work *converge.Work) error {
	governor := bootSetting{"governor", a.Governor, "systemd-modules-load.service cpupower.service cpufrequtils.service tuned.service"}
	found, err := governor.read(ctx, work, script.Section("offered")+`cat "$root/sys/devices/system/cpu/cpu0/cpufreq/scaling_available_governors" 2>/dev/null`+"\n"+
		script.Section("rivals")+`for unit in tuned ondemand power-profiles-daemon; do [ "$(systemctl is-enabled $unit 2>/dev/null)" != enabled ] || echo $unit; done`)
	switch offered := strings.Fields(found.Text("offered")); {
	case err != nil:
		return err
	case len(found.lines["found"]) == 0:
		work.Warn("the host has no cpufreq, so no governor was set: it is a virtual machine, or its firmware sets the frequency")
		return nil
	case len(offered) > 0 && !slices.Contains(offered, a.Governor):
		return fmt.Errorf("the host has no governor %s, only %s", a.Governor, strings.Join(offered, ", "))
	}
	for rival := range strings.FieldsSeq(found.Text("rivals")) {
		work.Warn("%s is enabled, and may set another governor after a reboot", rival)
	}
	return governor.set(ctx, work, found)
}

func (a tuneArgs) placeInterrupts(ctx context.Context, work *converge.Work) error {
	interrupts := bootSetting{name: "interrupts", after: "systemd-modules-load.service openibd.service network.target"}
	found, err := interrupts.read(ctx, work, converge.If(`grep -qxs irqbalance "$root"/proc/[0-9]*/comm`, "balancing")+
		converge.If(`[ "$(systemctl is-enabled irqbalance)" = enabled ]`, "balancing at boot"))
	if err != nil {
		return err
	}
	if len(found.lines["device"]) == 0 {
		work.Warn("the host has no RDMA device with interrupts of its own, so no affinity was set")
	}
	for _, device := range found.lines["device"] {
		if slices.Contains(found.lines["nodeless"], device) {
			work.Warn("%s is on no NUMA node, so its interrupts were left alone", device)
		} else if !slices.Contains(found.lines["found"], device) {
			work.Warn("%s has no interrupts in /proc/irq, so no affinity was set for it", device)
		}
	}
	switch balanced := found.Has("balancing") || found.Has("balancing at boot"); {
	case len(found.lines["found"]) == 0:
		return nil
	case balanced && !a.StopIRQBalance:
		work.Warn("irqbalance would move the cards' interrupts again, so they were left to it: set stop_irqbalance: true, or irq_affinity: keep")
		return nil
	case balanced:
		work.Diff("irqbalance", "in use", "stopped and disabled")
		work.Command("irqbalance is still in use", "stopping irqbalance", "systemctl disable --now irqbalance")
	}
	interrupts.argument = strconv.Itoa(len(found.lines["device"]))
	return interrupts.set(ctx, work, found)
}
