// Package accounts holds the modules that manage users, groups and their SSH keys.
package accounts

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{userModule(), groupModule(), authorizedKeyModule(), getentModule()}
}

// lookUp tells "there is none" from a failure to ask, which must not lead to a second account.
const lookUp = `look_up() { getent "$@" || [ $? = 2 ] || exit; }
`

var plainName = regexp.MustCompile(`^[^-+~:,/\s\x00][^:,/\r\n\x00]*$`)

// checkName refuses a number too, which getent would take for another account's id.
func checkName(name string) error {
	if _, err := strconv.Atoi(name); err == nil || !plainName.MatchString(name) || strings.Trim(name, ".") == "" {
		return fmt.Errorf("%q cannot be the name of a user or group", name)
	}
	return nil
}

// records returns the lines of a section that have this many fields.
func records(seen converge.Seen, section string, fields int) [][]string {
	all := lists.Map(strings.Split(seen.Text(section), "\n"), func(line string) []string { return strings.Split(line, ":") })
	return lists.Filter(all, func(record []string) bool { return len(record) == fields })
}

// account is a line of passwd.
type account struct {
	name, password       string
	uid, gid             int
	comment, home, shell string
}

func accountsIn(seen converge.Seen, section string) []account {
	var found []account
	for _, fields := range records(seen, section, 7) {
		uid, uidErr := strconv.Atoi(fields[2])
		gid, gidErr := strconv.Atoi(fields[3])
		if uidErr == nil && gidErr == nil {
			found = append(found, account{fields[0], fields[1], uid, gid, fields[4], fields[5], fields[6]})
		}
	}
	return found
}

// group is a line of group.
type group struct {
	name    string
	gid     int
	members []string
}

func groupsIn(seen converge.Seen, section string) []group {
	var found []group
	for _, fields := range records(seen, section, 4) {
		if gid, err := strconv.Atoi(fields[2]); err == nil {
			found = append(found, group{fields[0], gid, strings.Split(fields[3], ",")})
		}
	}
	return found
}

// addLimit adds one of login.defs' settings, for this command alone.
func addLimit(words *script.Argv, name string, n *int) {
	if n != nil {
		words.Add("-K", fmt.Sprint(name, "=", *n))
	}
}
