// Package hostspec says what an inventory is made from. It keeps these types out
// of the public API of package inventory.
package hostspec

import (
	"regexp"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/slurm"
)

// Origin is the sources of an inventory, and how they are read.
type Origin struct {
	Sources []string
	// Vault decrypts files and values, and a run's other files too. It may be nil.
	Vault *vault.Keyring
	// ScriptTimeout bounds each call of an inventory script; 0 means 5 minutes.
	ScriptTimeout time.Duration
	// IgnoredEndings replaces Ansible's list of the files to pass over in a
	// folder, and IgnoredNames adds to it.
	IgnoredEndings []string
	IgnoredNames   []*regexp.Regexp
	// Slurm reads the source "slurm:". It may be nil.
	Slurm *slurm.Client
}

// Addition is what add_host or group_by adds to an inventory.
type Addition struct {
	// Host, new or not, joins Groups, each of which becomes a child of all Parents.
	Host            string
	Groups, Parents []string
	Vars            *value.Dict
}
