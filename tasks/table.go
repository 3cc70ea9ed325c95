// Package tasks holds the modules that playbooks can use.
package tasks

import (
	"slices"

	"rdmarun/internal/module"
	"rdmarun/tasks/general/accounts"
	"rdmarun/tasks/general/core"
	"rdmarun/tasks/general/cron"
	"rdmarun/tasks/general/download"
	"rdmarun/tasks/general/files"
	"rdmarun/tasks/general/firewall"
	"rdmarun/tasks/general/git"
	"rdmarun/tasks/general/kernel"
	"rdmarun/tasks/general/packages"
	"rdmarun/tasks/general/pip"
	"rdmarun/tasks/general/repository"
	"rdmarun/tasks/general/system"
	"rdmarun/tasks/general/waiting"
	"rdmarun/tasks/rdma/check"
	"rdmarun/tasks/rdma/diagnostics"
	"rdmarun/tasks/rdma/facts"
	"rdmarun/tasks/rdma/firmware"
	"rdmarun/tasks/rdma/inbox"
	"rdmarun/tasks/rdma/ipoib"
	"rdmarun/tasks/rdma/nccl"
	"rdmarun/tasks/rdma/nvconfig"
	"rdmarun/tasks/rdma/ofed"
	"rdmarun/tasks/rdma/opensm"
	"rdmarun/tasks/rdma/perftest"
	"rdmarun/tasks/rdma/port"
	"rdmarun/tasks/rdma/roce"
	"rdmarun/tasks/rdma/rollout"
	"rdmarun/tasks/rdma/topology"
	"rdmarun/tasks/rdma/tune"
	"rdmarun/tasks/rdma/watch"
)

// Modules returns every module.
func Modules() module.Table {
	return slices.Concat(
		core.Modules(),
		files.Modules(),
		download.Modules(),
		system.Modules(),
		accounts.Modules(),
		module.Table{cron.Module(), firewall.Module()},
		kernel.Modules(),
		waiting.Modules(),
		packages.Modules(),
		repository.Modules(),
		module.Table{
			pip.Module(), git.Module(), inbox.Module(), tune.Module(), ofed.Module(), firmware.Module(), ipoib.Module(), roce.Module(),
			nvconfig.Module(), opensm.Module(), port.Module(), facts.Module(), perftest.Module(), check.Module(), topology.Module(), diagnostics.Module(),
			nccl.Module(), rollout.Module(), watch.Module(),
		},
	)
}
