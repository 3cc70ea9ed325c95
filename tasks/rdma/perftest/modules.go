// Package perftest is rdma_perftest, which measures the fabric.
// It only talks to hosts: internal/rdma reads and judges what they say.
package perftest

import "rdmarun/internal/module"

// Modules returns the modules of this family.
func Modules() module.Table {
	return module.Table{perftestModule(defaultTimeouts())}
}
