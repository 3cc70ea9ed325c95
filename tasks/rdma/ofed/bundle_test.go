package ofed

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/module/moduletest"
)

func bundleOf(t *testing.T, name string, data []byte) (bundle, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o644))
	return readBundle(path)
}

func TestDiscIsIdentified(t *testing.T) {
	data := moduletest.Sample(t, "bundle.iso") // made by genisoimage -r -J, from a folder with a bundle's marker files
	if b, err := bundleOf(t, "a.iso", data); err != nil || b.version != "24.10-1.1.4.0" || b.distro != "ubuntu22.04" || b.arch != "x86_64" {
		t.Errorf("got %+v, %v", b, err)
	}
	for _, variant := range moduletest.Damaged(data, isoDescriptor, len(data)) {
		_, err := readISORoot(bytes.NewReader(variant), int64(len(variant)), isMarker)
		if err == nil && len(variant) < len(data) {
			t.Errorf("a disc cut to %d bytes was taken for whole", len(variant))
		}
	}
}

func TestArchiveThatLeavesItsFolderIsRefused(t *testing.T) {
	for _, name := range []string{"../mlnxofedinstall", "/etc/passwd"} {
		var data bytes.Buffer
		zipped := gzip.NewWriter(&data)
		archive := tar.NewWriter(zipped)
		must(t, archive.WriteHeader(&tar.Header{Name: name}))
		must(t, archive.Close())
		must(t, zipped.Close())
		_, err := bundleOf(t, "a.tgz", data.Bytes())
		if err == nil || !strings.Contains(err.Error(), "leads out") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDOCANames(t *testing.T) {
	for name, want := range map[string][4]string{
		"doca-host_2.9.1-018000-24.10-ubuntu2204_amd64.deb": {"2.9.1-018000", "24.10", "ubuntu2204", "amd64"},
		"doca-host_3.0.0-058000-25.04-debian125_arm64.deb":  {"3.0.0-058000", "25.04", "debian125", "arm64"},
		"doca-host-3.1.0-091000_25.07_ol96.x86_64.rpm":      {"3.1.0-091000", "25.07", "ol96", "x86_64"},
		"doca-host-2.8.0-204000_24.07_sles15sp5.x86_64.rpm": {"2.8.0-204000", "24.07", "sles15sp5", "x86_64"},
		"driver.deb": {},
	} {
		b, err := bundleOf(t, name, []byte("!<arch>\ndebian-binary"))
		if got := [4]string{b.docaRelease, b.version, b.distro, b.arch}; got != want || (err != nil) != (want == [4]string{}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBundlesFitTheirSystems(t *testing.T) {
	for _, c := range []struct {
		id, release, distro string
		fits                bool
	}{
		{"ubuntu", "22.04", "ubuntu2204", true},
		{"ubuntu", "22.10", "ubuntu22.04", false},
		{"almalinux", "9.4", "rhel9.4", true},
		{"rhel", "9.4", "rhel9", true},
		{"rhel", "8.1", "rhel8.10", false},
		{"rhel", "8.10", "rhel81", false},
		{"debian", "12", "debian12.5", true},
		{"debian", "11", "debian12.5", false},
		{"sles", "15.5", "sles15sp5", true},
		{"", "", "rhel9.4", false},
	} {
		s := stack{id: c.id, release: c.release, arch: "aarch64"}
		if got := s.fits(bundle{distro: c.distro, arch: "arm64"}, s.distro(), false); got != c.fits {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestDistributionsModuleIsNotTakenForTheVendors(t *testing.T) {
	for loaded, want := range map[string]bool{"5.0-2.1.8": true, "5.0-0": false, "5.0-2": false, "5.0-2.1.80": false, "": false} {
		if got := (stack{ofed: "5.0-2.1.8.0", loaded: loaded}).isLoaded(); got != want {
			t.Errorf("%q: got %t", loaded, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
