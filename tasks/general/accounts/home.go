package accounts

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"rdmarun/tasks/host/script"
	"rdmarun/transport"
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

// newHome touches only a folder that it has itself made, and gives it away last.
const newHome = `if [ ! -e "$home" ]; then
	while read -r key text; do
		case $key in UMASK) mask=${mask:-$text} ;; HOME_MODE) mode=${mode:-$text} ;; esac
	done </etc/login.defs
	umask 022 && mkdir -p "$parent" && mkdir -m 700 "$home" &&
	{ [ ! -d "$skeleton" ] || cp -RPp "$skeleton/." "$home"; } &&
	chmod "${mode:-$(printf %o $((0777 & ~0${mask:-22})))}" "$home" && chown -hR "$name:" "$home"
fi`

func (u userWork) makeHome(home string) {
	settings := fmt.Sprintf("name=%s home=%s parent=%s mask=%s mode= skeleton=/etc/skel", transport.Quote(u.Name), script.Path(home), script.Path(path.Dir(path.Clean(home))), u.Umask)
	if u.Skeleton != "" {
		settings += " skeleton=" + script.Path(u.Skeleton)
	}
	if mask, err := strconv.ParseUint(string(u.Umask), 8, 32); err == nil {
		settings += fmt.Sprintf(" mode=%o", 0o777&^mask)
	}
	u.Diff(home, "state: absent", "state: directory")
	u.Command(home+" does not exist", "creating "+home, settings, newHome)
}
