package load

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// Handlers are those that a play knows. Notified may be called while more are added.
type Handlers struct {
	// List is in the order in which they run.
	List  []*Task
	mutex sync.RWMutex
	// places gives the place in List by Task.Handler, and byTopic the places, in order, of all that have had a name or topic.
	places  map[string]int
	byTopic map[string][]int
}

// with returns a copy of the handlers, which may be nil, and more.
func (h *Handlers) with(more []*Task) *Handlers {
	larger := &Handlers{places: map[string]int{}, byTopic: map[string][]int{}}
	if h != nil {
		larger.add(h.List)
	}
	larger.add(more)
	return larger
}

// add lets a handler that comes again take the place of its earlier self.
func (h *Handlers) add(more []*Task) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, handler := range more {
		place, known := h.places[handler.Handler]
		if !known {
			place, h.List = len(h.List), append(h.List, nil)
		}
		h.places[handler.Handler], h.List[place] = place, handler
		for _, topic := range slices.Concat(handler.names, handler.listen) {
			if i, listed := slices.BinarySearch(h.byTopic[topic], place); !listed {
				h.byTopic[topic] = slices.Insert(h.byTopic[topic], i, place)
			}
		}
	}
}

// named returns the handler that a name goes to, or nil: its first in the last file that has one.
func (h *Handlers) named(name string) (winner *Task) {
	for _, place := range slices.Backward(h.byTopic[name]) {
		switch handler := h.List[place]; {
		case !slices.Contains(handler.names, name):
		case winner != nil && winner.At.File != handler.At.File:
			return winner
		default:
			winner = handler
		}
	}
	return winner
}

// reached returns the handler that a topic names, and those that listen to it unless a namesake does so in their place.
func (h *Handlers) reached(topic string) (handlers []*Task) {
	named := h.named(topic)
	for _, place := range h.byTopic[topic] {
		handler := h.List[place]
		listens := slices.Contains(handler.listen, topic)
		if listens && len(handler.names) > 0 {
			winner := h.named(handler.names[0])
			listens = winner == handler || !slices.Contains(winner.listen, topic)
		}
		if listens || handler == named {
			handlers = append(handlers, handler)
		}
	}
	return handlers
}

// Notified returns the handlers that a notification reaches.
func (h *Handlers) Notified(topic string) ([]*Task, error) {
	h.mutex.RLock()
	defer h.mutex.RUnlock()
	if handlers := h.reached(topic); len(handlers) > 0 {
		return handlers, nil
	}
	return nil, source.Problem{
		Message: "no handler is named or listens to " + strconv.Quote(topic), Hint: source.Suggest(topic, slices.Sorted(maps.Keys(h.byTopic))),
	}
}

// topics reads listen, which Ansible never evaluates.
func (f fields) topics() []string {
	listen := f.keyword("listen", asTexts)
	if !listen.Given() {
		return nil
	}
	if value.HasTemplate(listen.Value) {
		f.problems.WarnWithHint(listen.At, "write the topic out", "listen is not evaluated, as in Ansible, so this template hears nothing")
	}
	return lists.Map(value.AsList(listen.Value), value.Text)
}

// spellings are the ways to notify a handler's name or topic.
func (t *Task) spellings(topic string) []string {
	if t.Role == nil {
		return []string{topic}
	}
	short, _ := t.RoleMagic.Get("role_name")
	return []string{topic, t.Title(topic), value.Text(short) + " : " + topic}
}

func (l *loader) addHandlers(where place, steps []Step) {
	for handler := range Tasks(steps) {
		name := l.label(handler.Name, where.play, &handler.Inherited)
		handler.Handler = handler.At.String() + " " + name
		if name != "" {
			handler.names = handler.spellings(name)
		}
		handler.listen = lists.FlatMap(handler.listen, handler.spellings)
		where.exports.handlers = append(where.exports.handlers, handler)
	}
}

// checkNotifications holds what tasks notify against every handler that the play
// has or may come to have.
func (l *loader) checkNotifications(play *Play) {
	var included []*Task
	for task := range play.allTasks() {
		for _, body := range task.Include.preloaded() {
			included = append(included, body.handlers...)
		}
		play.mayGainHandlers = play.mayGainHandlers || task.Include != nil && task.Include.mayLoadOthers
	}
	play.possibleHandlers = play.Handlers.with(included)
	reached := lists.Set(lists.FlatMap(slices.Collect(maps.Keys(play.Handlers.byTopic)), play.Handlers.reached))
	for _, handler := range play.Handlers.List {
		if !reached[handler] && handler.Role == nil {
			l.problems.Warnf(handler.At, "this handler can never be notified: it needs a name of its own, or listen")
		}
	}
	play.walk(func(task *Task, way []guard) {
		for _, topic := range value.AsList(task.Notify.Value) {
			if name, ok := topic.(string); ok && name != "" {
				before := len(l.problems)
				_, err := play.possibleHandlers.Notified(name)
				if l.problems.Add(task.Notify.At, err); play.mayGainHandlers || len(way) > 0 {
					makeWarnings(l.problems[before:])
				}
			}
		}
	})
}
