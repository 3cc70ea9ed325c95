// Package system holds the modules that describe hosts and manage their services and settings.
package system

import "rdmarun/internal/module"

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{setupModule(), serviceModule(), systemdModule(), serviceFactsModule(), hostnameModule(), timezoneModule(), alternativesModule()}
}
