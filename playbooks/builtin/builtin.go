// Package builtin holds the playbooks that come with rdmarun.
package builtin

import (
	"cmp"
	"embed"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"
)

// Playbooks holds each as NAME.yaml.
//
//go:embed *.yaml
var Playbooks embed.FS

// LatencyArguments lists those that validate gives its latency test, so that variables meant for bandwidth do not reach it.
func LatencyArguments() (names []string, err error) {
	var plays []struct {
		Tasks []struct {
			Tags      []string
			Arguments map[string]yaml.Node `yaml:"rdma_perftest"`
		}
	}
	text, err := Playbooks.ReadFile("validate.yaml")
	if err := cmp.Or(err, yaml.Unmarshal(text, &plays)); err != nil {
		return nil, err
	}
	for _, task := range plays[0].Tasks {
		if slices.Contains(task.Tags, "latency") {
			names = slices.AppendSeq(names, maps.Keys(task.Arguments))
		}
	}
	return names, nil
}
