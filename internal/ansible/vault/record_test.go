//go:build lab

package vault

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"rdmarun/internal/dev/lab"
)

var update = flag.Bool("update", false, "encrypt testdata again")

func TestWhatAnsibleEncryptsNowIsDecrypted(t *testing.T) {
	program, dir := filepath.Join(lab.Ansible(t), "ansible-vault"), t.TempDir()
	if *update {
		dir = "testdata"
	}
	passwordFile := filepath.Join(t.TempDir(), "password")
	lab.Require(t, os.WriteFile(passwordFile, []byte(" "+password+"\r\n"), 0o600))
	for format, label := range map[string]string{"1.1": "", "1.2": "prod@"} {
		command := exec.Command(program, "encrypt", "--vault-id", label+passwordFile)
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C.UTF-8"}
		lab.Require(t, os.MkdirAll(filepath.Join(dir, format), 0o755))
		for name, text := range samples {
			command.Args = append(command.Args, filepath.Join(dir, format, name))
			lab.Require(t, os.WriteFile(filepath.Join(dir, format, name), []byte(text), 0o644))
		}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatal(err, string(output))
		}
	}
	checkSamples(t, dir)
}
