package hostfile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// The items of a loop survey the host ahead of each other's changes, as module.Overlap
// describes. This file tells when such a view still holds, and what an edit makes of it.

// mostEarlyContent bounds the content that each of many waiting items holds.
const mostEarlyContent = 128 << 10

// vouch tells the host's Turn how to check the view, if there is a way.
func (s Survey) vouch(host *module.Host, view *View) {
	if !host.Turn.Follows() || s.Extra != "" {
		return
	}
	c := condition{view: view, exports: script.Exports(host)}
	for _, path := range slices.Concat(s.Paths, s.Hash) {
		c.addEntry(view.At(path))
	}
	for _, path := range lists.Distinct(s.Above) {
		c.addFolder(view.At(path))
	}
	if lookup := s.Attributes.lookupScript(); lookup != "" {
		c.prints("section() { :; }\n"+lookup, view.Text("user")+view.Text("group"))
	}
	if !c.unknown {
		host.Turn.Assume(strings.Join(append(c.tests, "true"), " &&\n"))
	}
}

// condition gathers the tests that hold for as long as a view does.
type condition struct {
	view    *View
	exports string
	tests   []string
	// unknown is set if some part of the view has no test.
	unknown bool
}

func (c *condition) add(format, path string) {
	c.tests = append(c.tests, fmt.Sprintf(format, script.Path(path)))
}

func (c *condition) prints(command, text string) {
	c.tests = append(c.tests, `[ "$(`+c.exports+"export LC_ALL=C; "+command+`)" = `+transport.Quote(strings.TrimRight(text, "\n"))+" ]")
}

func (c *condition) addEntry(e Entry) {
	path, basics := script.Path(e.Path), fmt.Sprintf("%x/%d/%d", uint32(e.Kind)|e.Mode, e.UID, e.GID)
	switch {
	case !e.Exists():
		c.addAbsent(e.Path)
	case e.Path == c.view.edited:
		c.prints("stat -c %f/%u/%g "+path+"; sha256sum <"+path, basics+"\n"+e.SHA256+"  -")
	default:
		c.prints("stat -c %f/%u/%g/%s/%h/%i/%d/%y/%z "+path,
			fmt.Sprintf("%s/%d/%d/%d/%d/%s/%s", basics, e.Size, e.Links, e.Inode, e.Device, e.Modified.Format(statTime), e.Changed.Format(statTime)))
	}
	switch {
	case e.Kind != Link:
	case e.Target == nil || !e.Target.Exists():
		c.unknown = true
	default:
		c.tests = append(c.tests, "[ "+path+" -ef "+script.Path(e.Target.Path)+" ]")
		c.addEntry(*e.Target)
	}
}

// addAbsent also tests the way there, since a path that cannot be seen is not absent.
func (c *condition) addAbsent(path string) {
	c.add("[ ! -e %[1]s ] && [ ! -L %[1]s ]", path)
	c.tests = append(c.tests, "for item in "+shellWords(Lineage(Parent(path)))+
		`; do if [ -d "$item" ]; then [ -x "$item" ]; else [ -e "$item" ] || [ ! -L "$item" ]; fi || { item=; break; }; done && [ "$item" ]`)
}

func (c *condition) addFolder(e Entry) {
	switch folder := e.Followed(); {
	case !e.Exists():
		c.add("[ ! -e %[1]s ] && [ ! -L %[1]s ]", e.Path)
	case folder.Kind != Directory:
		c.unknown = true
	case folder.Mode&0o2000 == 0:
		c.add("[ -d %[1]s ] && [ ! -g %[1]s ]", e.Path)
	default:
		c.prints("stat -L -c %f/%g "+script.Path(e.Path), fmt.Sprintf("%x/%d", uint32(Directory)|folder.Mode, folder.GID))
	}
}

// draft is an edit that has been queued.
type draft struct {
	// view is what the survey will find after it.
	view *View
	// first is the earliest of the edits that its step makes, and position the step's place in the queue.
	first    Write
	position int
}

// draftsOf returns the drafts by the script of their survey.
func draftsOf(turn *module.Turn) map[string]draft {
	drafts, _ := module.Once(turn.Memo(), "", func() (map[string]draft, error) { return map[string]draft{}, nil })
	return drafts
}

// drafted returns the view that an earlier item's edit will leave, or nil.
func (s Survey) drafted(host *module.Host, question string) *View {
	if !host.Turn.Follows() {
		return nil
	}
	d, found := draftsOf(host.Turn)[question]
	if !found {
		return nil
	}
	view := d.view.clone()
	if d.position == host.Turn.Queued() {
		host.Turn.Assume("")
	} else {
		s.vouch(host, view)
	}
	return view
}

func (v *View) clone() *View {
	other := *v
	other.entries = maps.Clone(v.entries)
	return &other
}

// isForeseeable reports whether the file will surely be as planned. Only root can keep another's ownership.
func (w Write) isForeseeable(view *View, after Entry) bool {
	self := view.Self
	return w.Checker == "" && after.Size <= mostEarlyContent && w.Wanted.Of(after) == after &&
		self.Exists() && (self.UID == 0 || after.UID == self.UID && after.GID == self.GID)
}

// canInclude reports whether w's script, given a later edit's content and mode, does all that the later one asks.
func (w Write) canInclude(later Write) bool {
	return w.Safeguards == Safeguards{} && later.Safeguards == Safeguards{} &&
		w.Wanted.ownership() == later.Wanted.ownership() && w.Wanted.Mode.IsSet() == later.Wanted.Mode.IsSet()
}

// landEdit lets later items build on the edit. Edits of one file that follow each other are written once.
func (w Write) landEdit(ctx context.Context, host *module.Host, view *View, after Entry, step transport.Step) error {
	drafts := draftsOf(host.Turn)
	earlier, found := drafts[view.question]
	delete(drafts, view.question)
	next := draft{view: view.clone(), first: w, position: host.Turn.Queued() + 1}
	amends := found && earlier.position == host.Turn.Queued() && earlier.first.canInclude(w)
	if amends {
		next.first, next.position = earlier.first, earlier.position
	}
	var err error
	if w.isForeseeable(view, after) {
		if next.view.Content, err = w.Content.text(ctx, host); err != nil {
			return err
		}
		after.SHA256, next.view.edited = w.Content.SHA256(), after.Path
		entry := view.At(view.read)
		if entry.Kind == Link {
			entry.Target = &after
		} else {
			entry = after
		}
		next.view.entries[entry.Path] = entry
		drafts[view.question] = next
	}
	if !amends {
		_, err = host.Change(ctx, step)
		return err
	}
	both := earlier.first
	both.Content = w.Content
	_, err = host.Amend(ctx, step, transport.Step{Push: new(both.push(host, Change{After: after}, view.Self, false))})
	return err
}
