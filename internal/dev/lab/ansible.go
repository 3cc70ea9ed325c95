package lab

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// Ansible returns the folder that holds ansible-playbook and its fellows, which
// is on the PATH. Without them it ends the test as Require does.
func Ansible(tb testing.TB) string {
	tb.Helper()
	program, err := exec.LookPath("ansible-playbook")
	if err != nil {
		Require(tb, fmt.Errorf("%w: ansible-playbook is not on the PATH (.ci/ansible installs it)", ErrUnavailable))
	}
	return filepath.Dir(program)
}
