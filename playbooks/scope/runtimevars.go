package scope

import (
	"strings"

	"rdmarun/internal/ansible/value"
)

// RuntimeVars is what tasks have found out about one host.
type RuntimeVars struct {
	// Facts have no ansible_ prefix. Variables come from register and set_fact.
	Facts, Variables *value.Dict
	// Included comes from include_vars, and alone may hold a Template.
	Included *value.Dict
}

// Add lays facts and variables over what is known.
func (l *RuntimeVars) Add(more RuntimeVars) {
	if l.Included == nil && more.Included != nil {
		l.Included = value.NewDict()
	}
	l.Included.Update(more.Included)
	if more.Facts.Len() > 0 {
		// A variable may hold the old ansible_facts, which must stay as it was.
		l.Facts = l.Facts.Clone()
		l.Facts.Update(more.Facts)
	}
	for name, v := range more.Variables.All() {
		l.Set(value.Text(name), v)
	}
}

// Set sets one variable.
func (l *RuntimeVars) Set(name string, v any) {
	if l.Variables == nil {
		l.Variables = value.NewDict()
	}
	l.Variables.Set(name, v)
}

// MayBeFact reports whether gathering facts could define a variable of this name.
func MayBeFact(name string) bool {
	return isBareFact(name) || strings.HasPrefix(name, "ansible_") && !IsConnectionVariable(name)
}

// isBareFact marks the facts that are variables without the ansible_ prefix.
func isBareFact(name string) bool {
	return strings.HasPrefix(name, "rdma") || strings.HasPrefix(name, "getent_") || name == "packages" || name == "services"
}

func (l *RuntimeVars) fact(name string) (any, bool) {
	if l.Facts == nil || !MayBeFact(name) {
		return nil, false
	}
	return l.Facts.Named(strings.TrimPrefix(name, "ansible_"))
}

func (l *RuntimeVars) factNames() []string {
	var names []string
	for _, fact := range l.Facts.Names() {
		if MayBeFact("ansible_" + fact) {
			names = append(names, "ansible_"+fact)
		}
		if isBareFact(fact) {
			names = append(names, fact)
		}
	}
	return names
}

// IsConnectionVariable marks the variables that a host must not set by its facts.
func IsConnectionVariable(name string) bool {
	switch name {
	case "ansible_host", "ansible_port", "ansible_user", "ansible_password", "ansible_private_key", "ansible_private_key_file",
		"ansible_connection", "ansible_timeout", "ansible_host_key_checking":
		return true
	}
	if strings.HasPrefix(name, "ansible_ssh_") {
		return !strings.HasPrefix(name, "ansible_ssh_host_key_") || name == "ansible_ssh_host_key_checking"
	}
	return strings.HasPrefix(name, "ansible_become") || strings.HasPrefix(name, "ansible_sudo")
}
