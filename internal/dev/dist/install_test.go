//go:build lab

// Package dist_test installs rdmarun as users do, and runs what was installed.
package dist_test

import (
	"debug/elf"
	"debug/macho"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
)

// sh runs a script in dir, with args as $1 and so on.
func sh(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	command := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	// -trimpath lets a build in a new folder use the cache.
	command.Dir, command.Env = dir, append(os.Environ(), "GOFLAGS=-trimpath", "MAKEFLAGS=")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func want(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// cloned commits the working tree to a new repository, and clones that by its URL.
func cloned(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	sh(t, "../../..", `git init -q --bare "$1/origin.git"
		git --git-dir="$1/origin.git" --work-tree=. add --all
		git --git-dir="$1/origin.git" --work-tree=. -c user.name=test -c user.email=test@example.org commit -qm all
		git clone -q "file://$1/origin.git" "$1/clone"
		git -C "$1/clone" tag v1.2.3-rc1`, dir)
	return filepath.Join(dir, "clone")
}

func TestInstalledCopiesWorkWithoutTheCheckout(t *testing.T) {
	for program := range strings.FieldsSeq("bash dpkg fish git make man rpm zsh") {
		if _, err := exec.LookPath(program); err != nil {
			lab.Require(t, fmt.Errorf("%w: %s is missing (.ci/packages installs it)", lab.ErrUnavailable, program))
		}
	}
	checkout, roots := cloned(t), t.TempDir()
	sh(t, checkout, `make install DESTDIR="$1/make root" PREFIX=/usr; make dist; test -z "$(git status --porcelain)"; mv dist "$1"`, roots)
	if left := sh(t, checkout, `make install uninstall DESTDIR="$1" >/dev/null; find "$1" ! -type d`, t.TempDir()); left != "" {
		t.Errorf("make uninstall left %s", left)
	}
	if err := os.RemoveAll(checkout); err != nil {
		t.Fatal(err)
	}
	if sums := sh(t, roots, "cd dist; test -s NOTICES; sha256sum --check SHA256SUMS"); strings.Count(sums, ": OK") != 8 {
		t.Errorf("want four programs and four packages:\n%s", sums)
	}
	checkBinaries(t, filepath.Join(roots, "dist"))

	sh(t, roots, `mkdir -p deb/var/lib/dpkg rpm
		dpkg --root="$PWD/deb" --log=/dev/null --force-not-root --path-include='/usr/share/*' --install dist/rdmarun_1.2.3~rc1_"$1".deb
		rpm --root="$PWD/rpm" --install dist/rdmarun-1.2.3~rc1-1."$(uname -m)".rpm`, runtime.GOARCH)
	cluster := simtest.Start(t, sim.Options{Hosts: hardware.Alike(4, hardware.HDR()), Faults: []hardware.Fault{{Kind: hardware.Slow, At: "node02"}}})
	for _, root := range []string{"make root", "deb", "rpm"} {
		t.Run(root, func(t *testing.T) {
			prefix := filepath.Join(roots, root, "usr")
			want(t, sh(t, t.TempDir(), `PATH=$1/bin; rdmarun --version
				rdmarun validate -i "$2" -e rdma_perftest_duration=1 || echo "status $?"; test -s reports/latest/report.html`, prefix, cluster.Inventory()),
				"rdmarun v1.2.3-rc1", "FAIL: 1 fault found: node02/mlx5_0/1", "status 3")
			page := sh(t, prefix, `test -s share/doc/rdmarun/docs/modules.md; MANWIDTH=200 man --warnings -M share/man rdmarun`)
			want(t, page, "-i, --inventory SOURCE", "rdmarun exec -i hosts.yaml", "(default: reports)")
			if strings.Contains(page, "troff:") {
				t.Errorf("the man page has mistakes:\n%s", page)
			}
			want(t, sh(t, prefix, "cat share/doc/rdmarun/NOTICES"), "The Go Authors", "github.com/pkg/sftp")
			checkCompletions(t, prefix)
		})
	}
}

func checkBinaries(t *testing.T, dist string) {
	t.Helper()
	for name, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		file, err := elf.Open(filepath.Join(dist, "rdmarun-linux-"+name))
		if err != nil {
			t.Fatal(err)
		}
		if file.Machine != machine || file.Section(".interp") != nil {
			t.Errorf("the program for %s is for %v, or is not static", name, file.Machine)
		}
		file.Close()
	}
	for name, processor := range map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64} {
		file, err := macho.Open(filepath.Join(dist, "rdmarun-darwin-"+name))
		if err != nil {
			t.Fatal(err)
		}
		if file.Cpu != processor {
			t.Errorf("the program for %s is for %v", name, file.Cpu)
		}
		file.Close()
	}
}
