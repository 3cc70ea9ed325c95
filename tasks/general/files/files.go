// Package files holds the modules that read, write and edit files.
package files

import "rdmarun/internal/module"

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{
		copyModule(), templateModule(), fileModule(), statModule(), slurpModule(), fetchModule(),
		unarchiveModule(), lineinfileModule(), blockinfileModule(), replaceModule(), iniModule(), findModule(), tempfileModule(),
	}
}
