//go:build lab

package firmware

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The real tool is given only files, never a device.
func TestRealMstflintReadsImagesAlike(t *testing.T) {
	if _, err := exec.LookPath("mstflint"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	images := sampleImages(t)
	for _, layout := range []string{"FS2", "FS3", "FS4", "FS4 without the pointer"} {
		path := filepath.Join(t.TempDir(), "image.bin")
		must(t, os.WriteFile(path, images[layout], 0o644))
		ours, err := readLabel(images[layout])
		must(t, err)
		// This is the check that a host makes before it burns.
		verify := exec.CommandContext(t.Context(), "sh", "-c", burnScript.With("flint", "mstflint")+`verify "$@"`, "sh", path, ours.psid, ours.version.String())
		output, err := verify.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", layout, err, output)
		}
		if want := layout[:len("FS2")]; !strings.Contains(string(output), want) {
			t.Errorf("%q is not in:\n%s", want, output)
		}
	}
}
