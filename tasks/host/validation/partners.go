package validation

import (
	"context"
	"errors"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/tasks/host/disruption"
)

// RefuseBusy returns an error for a host whose RDMA devices are in use, and which so cannot be a partner.
func RefuseBusy(ctx context.Context, host *module.Host) error {
	busy, err := disruption.Busy(ctx, host)
	if err == nil && busy != "" {
		return errors.New(busy)
	}
	return err
}

// WarnOfFirst gives the first few of a list of reasons, if it has any.
func WarnOfFirst(fleet module.Fleet, heading string, reasons []string) {
	if len(reasons) > 0 {
		fleet.Progress.Warn(heading + strings.Join(rdma.Abridge(reasons, 3), "; "))
	}
}
