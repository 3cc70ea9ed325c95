// Package tasks holds the modules that playbooks can use.
package tasks

import (
	"slices"

	"rdmarun/internal/module"
	"rdmarun/tasks/internal/accounts"
	"rdmarun/tasks/internal/bringup"
	"rdmarun/tasks/internal/cabling"
	"rdmarun/tasks/internal/checkout"
	"rdmarun/tasks/internal/core"
	"rdmarun/tasks/internal/cron"
	"rdmarun/tasks/internal/diagnostics"
	"rdmarun/tasks/internal/download"
	"rdmarun/tasks/internal/fabric"
	"rdmarun/tasks/internal/files"
	"rdmarun/tasks/internal/health"
	"rdmarun/tasks/internal/hostsetup"
	"rdmarun/tasks/internal/kernel"
	"rdmarun/tasks/internal/network"
	"rdmarun/tasks/internal/nvconfig"
	"rdmarun/tasks/internal/packages"
	"rdmarun/tasks/internal/pip"
	"rdmarun/tasks/internal/repository"
	"rdmarun/tasks/internal/subnet"
	"rdmarun/tasks/internal/system"
	"rdmarun/tasks/internal/waiting"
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
		checkout.Modules(),
		hostsetup.Modules(),
		bringup.Modules(),
		network.Modules(),
		nvconfig.Modules(),
		subnet.Modules(),
		fabric.Modules(),
		health.Modules(),
		cabling.Modules(),
		diagnostics.Modules(),
	)
}
