package source

import (
	"os"
	"os/user"
	"strings"
)

// ExpandHome replaces a leading ~ or ~name by that user's home on the control machine.
func ExpandHome(name string) string {
	first, _, _ := strings.Cut(name, "/")
	if home, err := os.UserHomeDir(); err == nil && first == "~" {
		return home + name[1:]
	}
	if login, ok := strings.CutPrefix(first, "~"); ok {
		if account, err := user.Lookup(login); err == nil {
			return account.HomeDir + name[len(first):]
		}
	}
	return name
}
