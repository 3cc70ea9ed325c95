package record

import (
	"strings"

	"rdmarun/internal/lists"
)

// Layer is where the figure of a collective first falls.
type Layer string

// The layers, from the lowest.
const (
	LayerHostMemory Layer = "host_memory"
	LayerGPUMemory  Layer = "gpu_memory"
	LayerPair       Layer = "pair"
	LayerSwitch     Layer = "switch"
	LayerFabric     Layer = "fabric"
	// LayerHost is among the GPUs of one host.
	LayerHost Layer = "host"
)

// The patterns of the collectives that use NVLink: within one host, and on all as a job would. The others keep to the network.
const (
	ScopeHost = "host"
	ScopeJob  = "job"
)

// AnyCollective stands for every CollectiveKind.
const AnyCollective = "any"

// CollectiveKind is equal for collectives that prove the same of a host, whatever its partners. It is "" for another test.
func (t *Test) CollectiveKind() string {
	switch {
	case t.Metric != BusBandwidth:
		return ""
	case t.Pattern == ScopeHost || t.Pattern == ScopeJob:
		return t.Tool + " " + t.Pattern
	}
	return t.Tool
}

// Hosts returns those that took part in the test.
func (t *Test) Hosts() []string {
	return lists.Distinct(lists.Map(t.Participants(), func(p Participant) string { return HostOf(p.Port) }))
}

// CollectiveHosts returns those that have a figure from a collective.
func (r *Record) CollectiveHosts() []string {
	return lists.Distinct(lists.FlatMap(r.Tests, func(t Test) []string {
		if t.Metric != BusBandwidth || t.Value == nil {
			return nil
		}
		return t.Hosts()
	}))
}

// Collectives returns the kinds of all that a finding rests on.
func (r Readings) Collectives() []string {
	return strings.FieldsFunc(r.Collective+","+r.OtherCollectives, func(c rune) bool { return c == ',' })
}
