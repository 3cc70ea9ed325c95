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
	"rdmarun/tasks/general/git"
	"rdmarun/tasks/general/kernel"
	"rdmarun/tasks/general/packages"
	"rdmarun/tasks/general/pip"
	"rdmarun/tasks/general/repository"
	"rdmarun/tasks/general/system"
	"rdmarun/tasks/general/waiting"
	"rdmarun/tasks/rdma/bringup"
	"rdmarun/tasks/rdma/check"
	"rdmarun/tasks/rdma/diagnostics"
	"rdmarun/tasks/rdma/hostsetup"
	"rdmarun/tasks/rdma/network"
	"rdmarun/tasks/rdma/nvconfig"
	"rdmarun/tasks/rdma/perftest"
	"rdmarun/tasks/rdma/subnet"
	"rdmarun/tasks/rdma/topology"
)

// Modules returns every module.
func Modules() module.Table {
	return slices.Concat(
		core.Modules(),
		files.Modules(),
		download.Modules(),
		system.Modules(),
		accounts.Modules(),
		cron.Modules(),
		kernel.Modules(),
		waiting.Modules(),
		packages.Modules(),
		repository.Modules(),
		pip.Modules(),
		git.Modules(),
		hostsetup.Modules(),
		bringup.Modules(),
		network.Modules(),
		nvconfig.Modules(),
		subnet.Modules(),
		perftest.Modules(),
		check.Modules(),
		topology.Modules(),
		diagnostics.Modules(),
	)
}
