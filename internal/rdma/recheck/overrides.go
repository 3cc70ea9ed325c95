package recheck

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/rdma/perftest/tool"
)

// Repeats reports whether a variable only gives again what the earlier run had, on all its hosts.
func (p *Plan) Repeats(name string, given any) (repeats bool) {
	for _, task := range p.Tasks() {
		argument, own := strings.CutPrefix(name, task.Module+"_")
		for _, group := range task.Groups {
			settings, key := object(group.Variables), name
			if own {
				settings, key = object(group.Arguments), argument
			}
			latency := tool.Settings{Tool: text(settings, "tool")}.Latency()
			switch was, had := settings.Get(key); {
			case own && (task.Recounts() || latency && slices.Contains(ofBandwidth, argument)), !own && !had:
			case !had || !sameSetting(was, given):
				return false
			default:
				repeats = true
			}
		}
	}
	return repeats
}

// sameSetting allows for the text that -e NAME=VALUE makes of a number, and for the order of keys.
func sameSetting(a, b any) bool {
	plainText := func(v any) string { return text(object([]byte(value.JSON(value.NewDict("v", v), ""))), "v") }
	return plainText(a) == plainText(b)
}
