// Package hostfile observes files on a host, and plans changes to their content
// and attributes.
package hostfile

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
)

// Kind is the type of a file, as in st_mode.
type Kind uint32

// The kinds of file.
const (
	Absent    Kind = 0
	FIFO      Kind = 0o010000
	Character Kind = 0o020000
	Directory Kind = 0o040000
	Block     Kind = 0o060000
	Regular   Kind = 0o100000
	Link      Kind = 0o120000
	Socket    Kind = 0o140000
)

func (k Kind) String() string {
	switch k {
	case Absent:
		return "absent"
	case Directory:
		return "a folder"
	case Regular:
		return "a file"
	case Link:
		return "a symbolic link"
	default:
		return "a device, pipe or socket"
	}
}

// Entry is what a host has at one path.
type Entry struct {
	Path         string
	Kind         Kind
	Mode         uint32
	UID, GID     int64
	Owner, Group string

	Size, Links, Blocks, BlockSize int64
	Inode, Device, DeviceType      uint64
	Accessed, Modified, Changed    time.Time

	// SHA256 is set if it was asked for and the file could be read.
	SHA256 string
	// LinkText is what a link says, and Target is where it ends up.
	LinkText string
	Target   *Entry
}

// Exists is true of a dangling link too.
func (e Entry) Exists() bool { return e.Kind != Absent }

// Followed returns the end of a link, and any other entry as it is.
func (e Entry) Followed() Entry {
	if e.Target == nil {
		return e
	}
	return *e.Target
}

// Same reports whether two entries are one file.
func (e Entry) Same(other Entry) bool {
	return e.Exists() && other.Exists() && e.Device == other.Device && e.Inode == other.Inode
}

// State is the name that Ansible has for the entry's kind.
func (e Entry) State() string {
	switch {
	case e.Kind == Absent:
		return "absent"
	case e.Kind == Directory:
		return "directory"
	case e.Kind == Link:
		return "link"
	case e.Links > 1:
		return "hard"
	}
	return "file"
}

// Report sets the values that Ansible's file modules return.
func (e Entry) Report(result *module.Result) {
	result.Set("state", e.State())
	if e.Exists() {
		result.Set("uid", e.UID)
		result.Set("gid", e.GID)
		result.Set("owner", e.Owner)
		result.Set("group", e.Group)
		result.Set("mode", fmt.Sprintf("0%03o", e.Mode))
		result.Set("size", e.Size)
	}
}

// Tidy drops needless slashes and dots. Unlike path.Clean it keeps "..", whose
// meaning depends on the host's links.
func Tidy(name string) string {
	parts := lists.Filter(strings.Split(name, "/"), func(part string) bool { return part != "" && part != "." })
	if path.IsAbs(name) {
		return "/" + strings.Join(parts, "/")
	}
	return cmp.Or(strings.Join(parts, "/"), ".")
}

// Join returns the path of name in folder.
func Join(folder, name string) string { return Tidy(folder + "/" + name) }

// Parent returns the folder that holds name.
func Parent(name string) string {
	folder, _ := path.Split(Tidy(name))
	return Tidy(folder)
}

// Lineage returns the folders that lead to name, outermost first, and name.
func Lineage(name string) []string {
	name = Tidy(name)
	if parent := Parent(name); parent != name {
		return append(Lineage(parent), name)
	}
	return []string{name}
}

// No field but the last holds a slash, and a tidy path never holds two in a row.
const (
	statFormat = "%f/%u/%g/%s/%h/%b/%o/%i/%d/%t/%T/%x/%y/%z/%U/%G/%n//"
	statFields = 17
	statEnd    = "//\n"
	statTime   = "2006-01-02 15:04:05.000000000 -0700"
)

func parseEntries(text string) ([]Entry, error) {
	var entries []Entry
	for text != "" {
		record, rest, _ := strings.Cut(text, statEnd)
		entry, err := parseEntry(record)
		if err != nil {
			return nil, fmt.Errorf("cannot understand stat's answer %.200q: %w", record, err)
		}
		entries, text = append(entries, entry), rest
	}
	return entries, nil
}

func parseEntry(record string) (Entry, error) {
	fields := strings.SplitN(record, "/", statFields)
	if len(fields) != statFields {
		return Entry{}, fmt.Errorf("it has %d fields", len(fields))
	}
	var failure error
	number := func(i, base int) uint64 {
		n, err := strconv.ParseUint(fields[i], base, 64)
		if err != nil {
			failure = err
		}
		return n
	}
	count := func(i int) int64 { return int64(number(i, 10)) }
	// A time that is out of range must not make the file unmanageable.
	moment := func(i int) time.Time {
		t, _ := time.Parse("2006-01-02 15:04:05.999999999 -0700", fields[i])
		return t
	}
	name := func(i, id int) string {
		if fields[i] == "UNKNOWN" {
			return fields[id]
		}
		return fields[i]
	}
	mode, major, minor := uint32(number(0, 16)), number(9, 16), number(10, 16)
	entry := Entry{
		Path: Tidy(fields[16]), Kind: Kind(mode & 0o170000), Mode: mode & 0o7777,
		UID: count(1), GID: count(2), Owner: name(14, 1), Group: name(15, 2),
		Size: count(3), Links: count(4), Blocks: count(5), BlockSize: count(6), Inode: number(7, 10), Device: number(8, 10),
		DeviceType: major<<8 | minor&0xff | minor&^0xff<<12,
		Accessed:   moment(11), Modified: moment(12), Changed: moment(13),
	}
	return entry, failure
}
