package tasks

import (
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/recheck"
	task "rdmarun/tasks/rdma/recheck"
)

// RecheckModules returns every module, and the one by which the built-in playbook recheck carries out a plan.
func RecheckModules(plan *recheck.Plan) module.Table {
	modules := Modules()
	return append(modules, task.Module(plan, modules))
}
