package scope

import "sync"

// Knowledge is what tasks have found out, by host. An entry is replaced and never
// changed, so tasks may read it while one goroutine at a time adds to it.
type Knowledge struct{ hosts sync.Map }

// Of returns what is known of a host, to be read only.
func (k *Knowledge) Of(host string) *Learnt {
	if k != nil {
		if entry, ok := k.hosts.Load(host); ok {
			learnt, _ := entry.(*Learnt)
			return learnt
		}
	}
	return &nothing
}

var nothing Learnt

// Add lays facts and variables over what is known of a host.
func (k *Knowledge) Add(host string, more Learnt) {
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
func (k *Knowledge) ForgetFacts(host string) {
	next := *k.Of(host)
	next.Facts = nil
	k.hosts.Store(host, &next)
}
