package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const cacheFolder = "/var/cache/rdmarun-lab"

// basePackages make a guest that boots systemd and can be reached.
const basePackages = "systemd systemd-sysv udev dbus openssh-server sudo iproute2 iputils-ping kmod procps"

// Recipe describes a kind of guest.
type Recipe struct {
	// Installed adds to the packages that every guest has.
	Installed []string
	// Offered packages, and what they need, are in an apt repository on the guest's disk.
	Offered []string
	// FirstBoot runs once, before systemd, with $fabric_nic, $fabric_address and
	// $fabric_mtu set. Changing it does not rebuild the image.
	FirstBoot string
}

// SoftRoCE describes guests with perftest and an active rxe0 on the fabric.
func SoftRoCE() Recipe {
	return Recipe{
		Installed: []string{"perftest", "rdma-core", "ibverbs-providers", "ibverbs-utils"},
		Offered:   []string{"hello"},
		FirstBoot: softRoCEScript,
	}
}

// Bare describes guests with no RDMA package, and no address on the fabric. apt
// offers the packages that SoftRoCE has.
func Bare() Recipe {
	recipe := SoftRoCE()
	recipe.FirstBoot = bareScript
	return recipe
}

// image returns the folder that holds the recipe's kernel, initrd and disk,
// and builds them if need be. The caller holds the lab's lock.
func (r Recipe) image(ctx context.Context, log io.Writer) (string, error) {
	release, err := os.ReadFile("/etc/os-release")
	if err != nil {
		return "", err
	}
	installed := basePackages + " " + strings.Join(r.Installed, " ")
	offered := strings.Join(r.Offered, " ")
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{buildImageScript, installed, offered, string(release)}))
	folder := filepath.Join(cacheFolder, fmt.Sprintf("image-%x", key[:8]))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	if err := checkMachine("mmdebstrap", "mke2fs"); err != nil {
		return "", err
	}
	fmt.Fprintf(log, "Building the guest image in %s. This takes a few minutes, once.\n", folder)
	// The image gets its name only when whole, so an interrupted build is never used.
	partial := filepath.Join(cacheFolder, "partial")
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := buildImage(ctx, partial, installed, offered); err != nil {
		return "", err
	}
	return folder, os.Rename(partial, folder)
}

func buildImage(ctx context.Context, folder, installed, offered string) error {
	box, err := newSandbox(machineNetwork, "mount -t proc lab /proc")
	if err != nil {
		return err
	}
	defer box.close()
	defer context.AfterFunc(ctx, box.kill)()
	script := assign("folder", folder) + "umask 022\ncd \"$folder\"\n" + buildImageScript + "sync kernel initrd disk"
	build := box.command(ctx, "sh", "-ec", script, "build-image", installed, offered)
	// apt may need the caller's proxy settings.
	build.Env = append(os.Environ(), append(build.Env, "TMPDIR=/tmp")...)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the guest image: %w\n%s", err, lastLines(string(output)))
	}
	return nil
}

// lockLab waits until no other process runs guests: two labs would starve each
// other and spoil both sets of figures. Closing the file releases the lock.
func lockLab(ctx context.Context, log io.Writer) (*os.File, error) {
	if err := os.MkdirAll(cacheFolder, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(cacheFolder, "lock"))
	if err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return lock, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			if first {
				fmt.Fprintln(log, "Waiting for another lab on this machine to finish.")
			}
			err = pause(ctx)
		}
		if err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(time.Second):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "\n")
}
