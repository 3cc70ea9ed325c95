package run

import (
	"context"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
)

// flush runs the notified handlers in the order they are written.
func (b *batch) flush(ctx context.Context, hosts []*host, within frame) {
	if !slices.ContainsFunc(hosts, func(h *host) bool { return len(h.notified) > 0 }) {
		return
	}
	for _, handler := range b.roles.Handlers.List {
		due := lists.Filter(hosts, func(h *host) bool { return h.running() && h.notified[handler.Handler] })
		if len(due) == 0 {
			continue
		}
		// A handler sees the loop variables of the include that brought it.
		outer := make([][]*value.Dict, len(due))
		for i, h := range due {
			delete(h.notified, handler.Handler)
			outer[i], h.items = h.items, h.handlerItems[handler.Handler]
		}
		within.handling = true
		b.step(ctx, handler, due, within)
		for i, h := range due {
			h.items = outer[i]
		}
	}
}
