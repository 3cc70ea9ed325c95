package hostfile

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// Survey is a set of questions about files, answered in one round trip.
type Survey struct {
	// First are commands to run beforehand, so that a change is read back at no cost.
	First []string
	Paths []string
	// Above are folders that would hold the other paths. Their entries may tell
	// no more than their kind and whether new files inherit their group.
	Above []string
	// Hash are paths whose SHA-256 is wanted too. Large picks a tool for them
	// that is slower to start and faster to read.
	Hash  []string
	Large bool
	// Tree is a folder whose whole content is wanted. Links in it are not followed.
	Tree string
	// Attributes has its owner and group looked up.
	Attributes Attributes
	// Extra is sh that prints sections of its own.
	Extra string
	// Read is a path whose content is wanted, if it is a file.
	Read string
}

// View is the answer to a Survey.
type View struct {
	// Tree lists what lies below Survey.Tree, folders before their content.
	Tree []Entry
	// Self has the owner and group that the task's new files get, if any path was asked for.
	Self     Entry
	Umask    uint32
	Wanted   Wanted
	Sections map[string]string
	Content  string

	entries map[string]Entry
}

// At returns the entry of a path that was asked for.
func (v *View) At(path string) Entry {
	if entry, ok := v.entries[Tidy(path)]; ok {
		return entry
	}
	return Entry{Path: Tidy(path)}
}

// MostContent bounds Survey.Read, since many hosts are read at once.
const MostContent = 64 << 20

// ownProcess belongs to whoever looks at it, which saves running id.
const ownProcess = "/proc/self/fd"

const surveyFunctions = `describe() { stat -c '` + statFormat + `' "$@"; }
look() {
	printf '\0\0entries%s\n' "$batch"
	describe "$@"
	printf '\0\0links%s\n' "$batch"
	for item; do
		[ -L "$item" ] || continue
		printf '%s\0=' "$item"; readlink "$item"
		printf '\0='; readlink -f "$item"
		printf '\0='; describe -L "$item" 2>/dev/null
		printf '\0'
	done
}
hash_small() {
	for item; do shift; [ -f "$item" ] && set -- "$@" "$item"; done
	[ $# = 0 ] || sha256sum "$@" 2>/dev/null
}
hash_large() {
	for item; do
		[ -f "$item" ] && [ -r "$item" ] && printf '%s %s\0' "$(checksum "$item")" "$item"
	done
}
`

// batchSize is a number of paths that any program takes at once.
const batchSize = 200

func shellWords(paths []string) string {
	return strings.Join(lists.Map(paths, func(path string) string { return script.Path(Tidy(path)) }), " ")
}

func batches(paths []string) []string {
	return lists.Map(slices.Collect(slices.Chunk(paths, batchSize)), shellWords)
}

func (s Survey) script(glance bool) string {
	var out strings.Builder
	if len(s.First) > 0 {
		out.WriteString("{\n" + script.Steps(s.First...) + "} >/dev/null\n")
	}
	// From here on, stderr holds only the complaints about what could not be seen.
	out.WriteString(`printf '\0\0' >&2` + "\n" + surveyFunctions)
	paths := slices.Concat(s.Paths, s.Hash, s.Above)
	if len(paths) > 0 {
		paths = append(paths, ownProcess)
	}
	var look strings.Builder
	for i, batch := range batches(paths) {
		fmt.Fprintf(&look, "batch=%d; look %s\n", i, batch)
	}
	if glance {
		out.WriteString(s.glanceOr(look.String()))
	} else {
		out.WriteString(look.String())
	}
	hasher := "hash_small"
	if s.Large {
		hasher = "hash_large"
		out.WriteString(transport.ChecksumFunction + "\n")
	}
	out.WriteString(script.Heading(hasher))
	for _, batch := range batches(s.Hash) {
		out.WriteString(hasher + " " + batch + "\n")
	}
	if s.Tree != "" {
		fmt.Fprintf(&out, "%s[ -d %[2]s ] && find -H %[2]s -mindepth 1 -exec stat -c '%s' {} +\n", script.Heading("tree"), script.Path(Tidy(s.Tree)), statFormat)
	}
	out.WriteString(script.Heading("umask") + "umask\n" + s.Attributes.lookupScript() + s.Extra + "\n" + script.Heading("content"))
	if s.Read != "" {
		fmt.Fprintf(&out, "[ -f %[1]s ] && head -c %d %[1]s\n", script.Path(Tidy(s.Read)), MostContent+1)
	}
	return out.String() + "exit 0"
}

// Run asks the host. A path that cannot be seen is an error, never absent.
func (s Survey) Run(ctx context.Context, host *module.Host) (*View, error) {
	if runtime.GOOS != "linux" && host.Conn.Target().Local {
		return nil, errors.New("the file modules need a Linux host, and this control machine is " + runtime.GOOS)
	}
	return s.ask(ctx, host, s.mayGlance())
}

// absence is how stat, and the several shells, end a complaint about what is not there.
var absence = regexp.MustCompile(`: ([Nn]o such file( or directory)?|Not a directory)$`)

func (s Survey) ask(ctx context.Context, host *module.Host, glance bool) (*View, error) {
	var stdout strings.Builder
	result, err := host.Run(ctx, transport.Command{Script: s.script(glance), Environment: []string{"LC_ALL=C"}, Stdout: &stdout, Brief: true})
	if err != nil {
		return nil, err
	}
	if result.Status != 0 {
		return nil, errors.New(module.ErrorOutput(result))
	}
	_, complaints, _ := strings.Cut(string(result.Stderr), "\x00\x00")
	for line := range strings.Lines(complaints) {
		switch line = strings.TrimSpace(line); {
		case absence.MatchString(line):
		case glance:
			return s.ask(ctx, host, false)
		default:
			return nil, errors.New(line)
		}
	}
	view, err := parseView(stdout.String())
	if err != nil {
		return nil, err
	}
	if len(view.Content) > MostContent {
		return nil, fmt.Errorf("%s is larger than %d MiB", s.Read, MostContent>>20)
	}
	view.Wanted, err = s.Attributes.resolve(view, host.CheckMode)
	return view, err
}

func parseView(output string) (*View, error) {
	output, content, complete := strings.Cut(output, "\x00\x00content\n")
	view := &View{Sections: script.Sections(output), Content: content, entries: map[string]Entry{}}
	umask, err := strconv.ParseUint(strings.TrimSpace(view.Sections["umask"]), 8, 12)
	if err != nil || !complete {
		return nil, errors.New("the host's description of its files is incomplete")
	}
	view.Umask = uint32(umask)
	if view.Tree, err = parseEntries(view.Sections["tree"]); err != nil {
		return nil, err
	}
	hashes := parseHashes(view.Sections["hash_small"], view.Sections["hash_large"])
	for batch := 0; ; batch++ {
		text, ok := view.Sections["entries"+strconv.Itoa(batch)]
		if !ok {
			break
		}
		entries, err := parseEntries(text)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			entry.SHA256 = hashes[entry.Path]
			view.entries[entry.Path] = entry
		}
		if err := view.addLinks(view.Sections["links"+strconv.Itoa(batch)]); err != nil {
			return nil, err
		}
	}
	view.Self = view.At(ownProcess)
	view.addGlance()
	return view, nil
}

func (v *View) addLinks(text string) error {
	for fields := range slices.Chunk(strings.Split(text, "\x00"), 4) {
		if len(fields) < 4 {
			break
		}
		answer := func(i int) string { return strings.TrimPrefix(fields[i], "=") }
		link := v.At(fields[0])
		ends, err := parseEntries(answer(3))
		if err != nil {
			return err
		}
		var end Entry
		if len(ends) > 0 {
			end = ends[0]
		}
		end.Path, end.SHA256 = strings.TrimSuffix(answer(2), "\n"), link.SHA256
		link.LinkText, link.Target, link.SHA256 = strings.TrimSuffix(answer(1), "\n"), &end, ""
		v.entries[link.Path] = link
	}
	return nil
}

func parseHashes(small, large string) map[string]string {
	hashes := map[string]string{}
	unescape := strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
	for line := range strings.SplitSeq(small, "\n") {
		// sha256sum marks a line whose name it had to escape.
		line, escaped := strings.CutPrefix(line, `\`)
		if sum, name, ok := strings.Cut(line, "  "); ok {
			if escaped {
				name = unescape.Replace(name)
			}
			hashes[Tidy(name)] = sum
		}
	}
	for record := range strings.SplitSeq(large, "\x00") {
		if sum, name, ok := strings.Cut(record, " "); ok {
			hashes[Tidy(name)] = sum
		}
	}
	return hashes
}

// IsLarge reports whether files of this total size call for Survey.Large.
func IsLarge(files int, bytes int64) bool { return files > 0 && bytes/int64(files) > 4<<20 }
