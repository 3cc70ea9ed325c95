// Package builtin holds the playbooks that come with rdmarun.
package builtin

import "embed"

// Playbooks holds each as NAME.yaml.
//
//go:embed *.yaml
var Playbooks embed.FS
