// Package kernel holds the modules that set up the kernel, now and at boot: its
// modules, parameters, limits and mounts.
package kernel

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"rdmarun/internal/module"
)

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{modprobeModule(), sysctlModule(), limitsModule(), mountModule(), blacklistModule()}
}

// RefuseInvented explains the settings that tutorials recommend and that do not exist.
func RefuseInvented(texts ...string) error {
	switch text := strings.Join(texts, " "); {
	case strings.Contains(text, "mr_cache_size"):
		return errors.New("mr_cache_size appears in tutorials, but no RDMA driver is known to have it: leave it out. " +
			"If memory cannot be registered, the cause is usually the memlock limit, which rdma_tune raises")
	case strings.Contains(text, "mlx5_affinity"):
		return errors.New("mlx5_affinity appears in tutorials, but no such tool or setting is known: OFED's tool is mlnx_affinity, " +
			"and rdma_tune's irq_affinity: numa does that job with any driver")
	}
	return nil
}

// oneLine refuses what would break the line of a file.
func oneLine(texts ...string) error {
	for _, text := range texts {
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			return fmt.Errorf("%q must be one line of text", text)
		}
	}
	return nil
}
