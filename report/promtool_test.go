//go:build lab

package report

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		lab.Require(t, fmt.Errorf("%w: promtool is missing (.ci/packages installs it)", lab.ErrUnavailable))
	}
	for name, rec := range map[string]*record.Record{"faulty": everyResult(), "hostile": hostileRecord(), "empty": {}} {
		check := exec.Command(promtool, "check", "metrics")
		check.Stdin = strings.NewReader(exported(rec, "prom"))
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}
