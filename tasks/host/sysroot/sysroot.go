// Package sysroot runs the scripts that read a host's /sys and /proc.
package sysroot

import (
	"context"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// Output is Host.Output with the administrator's programs on the PATH, and
// $root set to the host's rdma_sysroot.
func Output(ctx context.Context, host *module.Host, doing, text string) (string, error) {
	root, err := host.Sysroot()
	if err != nil {
		return "", err
	}
	return host.Output(ctx, doing, script.SystemPath+"root="+transport.Quote(root)+"\n"+text)
}
