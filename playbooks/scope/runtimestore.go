package scope

import "sync"

// RuntimeStore is what tasks have found out, by host. An entry is replaced and never
// changed, so tasks may read it while one goroutine at a time adds to it.
type RuntimeStore struct{ hosts sync.Map }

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
	next := *k.Of(host)
	if more.Variables != nil {
		next.Variables = next.Variables.Clone()
	}
	if more.Included != nil {
		next.Included = next.Included.Clone()
	}
	next.Add(more)
	k.hosts.Store(host, &next)
}

// ForgetFacts drops a host's gathered facts.
func (k *RuntimeStore) ForgetFacts(host string) {
	next := *k.Of(host)
	next.Facts = nil
	k.hosts.Store(host, &next)
}
