package lab

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const (
	qemu = "qemu-system-x86_64"
	// bootLimit allows for a machine that is busy with other work.
	bootLimit = 15 * time.Minute
	// Beyond the first line, these keep a slow guest from doubting its clock or probing for what it lacks.
	kernelOptions = "root=/dev/vda rw init=/lab-init console=ttyS0 quiet net.ifnames=0 " +
		"no_timer_check tsc=reliable mitigations=off modprobe.blacklist=cfg80211,floppy,ata_piix,ata_generic,psmouse"
)

var bogoMIPS = regexp.MustCompile(`(?m)^bogomips\s*: (\S+)`)

// clockOption tells a guest the rate of its cycle counter, which is this
// machine's. One that measures it while it is being starved gets a clock that
// runs many times too fast.
func clockOption() string {
	text, _ := os.ReadFile("/proc/cpuinfo")
	match := bogoMIPS.FindSubmatch(text)
	if match == nil || runtime.GOARCH != "amd64" {
		return ""
	}
	twiceMegahertz, _ := strconv.ParseFloat(string(match[1]), 64)
	return fmt.Sprintf(" tsc_early_khz=%.0f", twiceMegahertz*500)
}

func (g *Guest) start(ctx context.Context, image string, recipe Recipe) error {
	seed := filepath.Join(g.cluster.Home, g.Name+".tar")
	if err := g.writeSeed(seed, recipe); err != nil {
		return err
	}
	words := []string{
		qemu, "-accel", "tcg,tb-size=128", "-m", "768", "-nodefaults", "-display", "none", "-serial", "stdio",
		"-kernel", image + "/kernel", "-initrd", image + "/initrd",
		"-append", kernelOptions + clockOption(),
		"-drive", "if=virtio,format=raw,snapshot=on,file=" + image + "/disk",
		"-drive", "if=virtio,format=raw,readonly=on,file=" + seed,
		"-device", "virtio-rng-pci",
	}
	for i, bridge := range []string{"management", "fabric"} {
		port := g.bridgePort(bridge)
		plug := fmt.Sprintf("ip tuntap add %s mode tap; ip link set %[1]s master %s mtu %d up", port, bridge, FabricMTU)
		if err := g.cluster.network.configure(ctx, plug); err != nil {
			return err
		}
		words = append(words,
			"-netdev", fmt.Sprintf("tap,id=%s,ifname=%s,script=no,downscript=no", bridge, port),
			"-device", fmt.Sprintf("virtio-net-pci,netdev=%s,romfile=,mac=52:54:00:00:%02x:%02x", bridge, i, g.number))
	}
	console, err := os.Create(g.consolePath())
	if err != nil {
		return err
	}
	defer console.Close()
	// The guest outlives ctx: it ends with the network's namespaces.
	machine := g.cluster.network.command(context.WithoutCancel(ctx), words...)
	machine.Stdout, machine.Stderr = console, console
	if err := machine.Start(); err != nil {
		return err
	}
	g.stopped = make(chan struct{})
	go func() {
		_ = machine.Wait()
		close(g.stopped)
	}()
	g.cluster.onClose(g.disconnect)
	return nil
}

// writeSeed writes the archive that the image's /lab-init unpacks and runs.
func (g *Guest) writeSeed(path string, recipe Recipe) error {
	script := "export " + systemPath + "\n" + g.cluster.identity(g.Host) +
		assign("management_address", g.InnerAddress) + assign("fabric_address", g.FabricAddress) +
		assign("fabric_nic", FabricNIC) + assign("fabric_mtu", strconv.Itoa(FabricMTU)) +
		guestScript + recipe.FirstBoot
	var seed bytes.Buffer
	archive := tar.NewWriter(&seed)
	if err := archive.WriteHeader(&tar.Header{Name: "lab-first-boot", Mode: 0o600, Size: int64(len(script))}); err != nil {
		return err
	}
	if _, err := io.WriteString(archive, script); err != nil {
		return err
	}
	return errors.Join(archive.Close(), os.WriteFile(path, seed.Bytes(), 0o600))
}

// awaitBoot waits for a boot other than the one with the given id.
func (g *Guest) awaitBoot(ctx context.Context, previous string) error {
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()
	for {
		id, err := g.bootID(ctx)
		if err == nil && id != previous {
			break
		}
		select {
		case <-g.stopped:
			return fmt.Errorf("%s stopped while booting:\n%s", g.Name, g.console())
		default:
		}
		if console := g.console(); strings.Contains(console, "Kernel panic") {
			return fmt.Errorf("%s crashed while booting:\n%s", g.Name, console)
		}
		if late := pause(ctx); late != nil {
			return fmt.Errorf("%s did not boot: %w\n%s", g.Name, errors.Join(late, err), g.console())
		}
	}
	_, err := g.Run(ctx, "systemctl is-system-running --wait || { systemctl status --failed >&2; exit 1; }")
	return err
}

func (g *Guest) bootID(ctx context.Context) (string, error) {
	// A guest that is going down may never answer.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return g.Run(ctx, "cat /proc/sys/kernel/random/boot_id")
}

func (g *Guest) consolePath() string { return filepath.Join(g.cluster.Home, g.Name+".console") }

func (g *Guest) console() string {
	text, err := os.ReadFile(g.consolePath())
	if err != nil {
		return err.Error()
	}
	return lastLines(string(text))
}
