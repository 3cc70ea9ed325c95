package transport

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

// stagedStem starts the names of this connection's staged files. It tells them from
// those of other hosts that share the folder.
func (c *Conn) stagedStem() string {
	machine, _ := os.Hostname()
	sum := sha256.Sum256(fmt.Appendln(nil, machine, c.target.Address, c.target.Port))
	return fmt.Sprintf("%s%x-", stagedPrefix, sum[:6])
}

// stagedNameBytes is about the length of a stagedName.
const stagedNameBytes = 48

// stagedName holds the id of the shell that removes the file if the push fails.
func (c *Conn) stagedName(holder *session) string {
	return fmt.Sprintf("%s%d-%s", c.stagedStem(), holder.PID(), rand.Text()[:16])
}

// withoutRandomName lets hosts that fail alike say the same, and be folded.
func withoutRandomName(result Result, name string) Result {
	result.Stderr = bytes.ReplaceAll(result.Stderr, []byte(name), []byte(stagedPrefix+"…"))
	return result
}

// splitPath returns a folder that no tool takes for an option, and that is "" for the root.
func splitPath(path string) (folder, name string) {
	if !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "./") {
		path = "./" + path
	}
	slash := strings.LastIndex(path, "/")
	return path[:slash], path[slash+1:]
}

// sweep returns sh text that removes a folder's staged files whose shells died
// without cleaning up, as in a crash. Each folder is swept once.
func (c *Conn) sweep(folder string) string {
	if _, done := c.swept.LoadOrStore(folder, true); done {
		return ""
	}
	return fmt.Sprintf(`for left in %s*-*; do
	holder=${left%%-*}
	[ ! -e "$left" ] || [ -e "/proc/${holder##*-}" ] || kill -0 "${holder##*-}" || rm -rf "$left"
done 2>/dev/null
`, Quote(folder+"/"+c.stagedStem()))
}
