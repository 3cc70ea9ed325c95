// Package perftest holds the modules that look at the RDMA fabric and measure it.
// It only talks to hosts: internal/rdma reads and judges what they say.
package perftest

import "rdmarun/internal/module"

// Modules returns the modules of this family.
func Modules() module.Table {
	return module.Table{factsModule(), perftestModule(defaultPatience())}
}
