// Package bringup holds the modules that take a host from a bare operating
// system to a working RDMA stack.
package bringup

import (
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// Modules returns the modules of this family.
func Modules() module.Table {
	return module.Table{ofedModule(), firmwareModule()}
}

// toolPath also finds openibd, which is an init script.
const toolPath = script.SystemPath + "PATH=$PATH:/etc/init.d\n"

func assign(name, text string) string { return name + "=" + transport.Quote(text) + "\n" }

// fields reads lines of "name: text". The first of a name counts.
func fields(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		name, text, ok := strings.Cut(line, ":")
		if _, seen := found[name]; ok && !seen {
			found[name] = strings.TrimSpace(text)
		}
	}
	return found
}
