package recheck

import (
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/nccl"
)

// overrides returns, as name=value, the user's variables that replace the report's settings.
func (s *session) overrides(lookup validation.Lookup) (overrides []string, err error) {
	for _, name := range lists.Filter(s.plan.Given, steers) {
		v, _, err := lookup(name)
		if err != nil {
			return nil, err
		}
		if v = nccl.Recordable(name, v); !s.repeats(name, v) {
			overrides = append(overrides, name+"="+value.Text(v))
		}
	}
	return overrides, nil
}

// repeats reports whether a variable only gives again what the earlier run had, on all its hosts.
func (s *session) repeats(name string, given any) (repeats bool) {
	for _, t := range s.tasks {
		argument, own := strings.CutPrefix(name, t.Module+"_")
		for _, group := range t.Groups {
			was := group.Variables[name]
			if own {
				was = group.Arguments[argument]
			}
			switch {
			case own && (t.recounts() || !s.reaches(argument, &group)), !own && was == nil:
			case was == nil || !sameSetting(valueOf(was), given):
				return false
			default:
				repeats = true
			}
		}
	}
	return repeats
}

// sameSetting allows for the text that -e NAME=VALUE makes of a number, and for the order of keys.
func sameSetting(a, b any) bool { return value.Text(a) == value.Text(b) || python.Equal(a, b) }
