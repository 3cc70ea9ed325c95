package scope

import (
	"sync"
	"sync/atomic"
)

// RuntimeStore is what tasks have found out, by host. One goroutine at a time may add to it.
type RuntimeStore struct {
	// Concurrent is set while tasks may read it meanwhile. An entry is then replaced and never changed.
	Concurrent bool
	hosts      sync.Map
	changes    atomic.Int64
}

func (k *RuntimeStore) version() int64 {
	if k == nil {
		return 0
	}
	return k.changes.Load()
}

func (k *RuntimeStore) store(host string, vars *RuntimeVars) {
	k.hosts.Store(host, vars)
	k.changes.Add(1)
}

// Of returns what is known of a host, to be read only.
func (k *RuntimeStore) Of(host string) *RuntimeVars {
	if k != nil {
		if entry, ok := k.hosts.Load(host); ok {
			vars, _ := entry.(*RuntimeVars)
			return vars
		}
	}
	return &nothing
}

var nothing RuntimeVars

// Add lays facts and variables over what is known of a host.
func (k *RuntimeStore) Add(host string, more RuntimeVars) {
	if more == (RuntimeVars{}) {
		return
	}
	next := *k.Of(host)
	if k.Concurrent && more.Variables != nil {
		next.Variables = next.Variables.Clone()
	}
	if k.Concurrent && more.Included != nil {
		next.Included = next.Included.Clone()
	}
	next.Add(more)
	k.store(host, &next)
}

// ForgetFacts drops a host's gathered facts.
func (k *RuntimeStore) ForgetFacts(host string) {
	next := *k.Of(host)
	next.Facts = nil
	k.store(host, &next)
}
