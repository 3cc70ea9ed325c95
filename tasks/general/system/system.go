// Package system holds the modules that describe hosts and manage their services and settings.
package system

import (
	"strings"

	"rdmarun/internal/module"
)

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{setupModule(), serviceModule(), systemdModule(), serviceFactsModule(), hostnameModule(), timezoneModule(), alternativesModule()}
}

// pairs reads lines of a key, a separator and a value. The last of a key counts.
func pairs(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if key, rest, ok := strings.Cut(line, separator); ok {
			found[strings.TrimSpace(key)] = strings.TrimSpace(rest)
		}
	}
	return found
}
