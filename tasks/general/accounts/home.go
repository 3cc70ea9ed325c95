package accounts

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"strconv"
	"strings"

	"rdmarun/tasks/host/script"
)

// guardHome refuses a home such as / or /usr/sbin, which system accounts often have.
func (u userWork) guardHome(old account, deed string) error {
	home := path.Clean(old.home)
	if !u.seen.Has("home") {
		return nil
	}
	if u.seen.Line("home owner") != strconv.Itoa(old.uid) {
		return fmt.Errorf("%s will not be %s, since %s does not own it", home, deed, old.name)
	}
	for _, other := range accountsIn(u.seen, "everyone") {
		if other.name != old.name && (home == "/" || strings.HasPrefix(path.Clean(other.home)+"/", home+"/")) {
			return fmt.Errorf("%s will not be %s, since it holds the home of %s", home, deed, other.name)
		}
	}
	return nil
}

//go:embed home.sh
var newHome script.File

func (u userWork) makeHome(home string) {
	mode := ""
	if mask, err := strconv.ParseUint(string(u.Umask), 8, 32); err == nil {
		mode = fmt.Sprintf("%o", 0o777&^mask)
	}
	u.Diff(home, "state: absent", "state: directory")
	u.Command(home+" does not exist", "creating "+home, newHome.With("name", u.Name, "home", script.Operand(home), "parent", script.Operand(path.Dir(path.Clean(home))),
		"mask", string(u.Umask), "mode", mode, "skeleton", script.Operand(cmp.Or(u.Skeleton, "/etc/skel"))))
}
