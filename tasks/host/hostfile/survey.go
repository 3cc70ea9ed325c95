package hostfile

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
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
	// Extra is sh that adds to the answer.
	Extra string
	// Read is a path whose content is wanted, if it is a file.
	Read string
}

// View is the answer to a Survey.
type View struct {
	answer.Answer
	// Tree lists what lies below Survey.Tree, folders before their content.
	Tree []Entry
	// Self has the owner and group that the task's new files get, if any path was asked for.
	Self    Entry
	Umask   uint32
	Wanted  Wanted
	Content string

	entries map[string]Entry
	// read is the path of Content, and question the script that read it.
	read, question string
	// edited is the file whose entry is foreseen rather than seen.
	edited string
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

//go:embed survey.sh
var surveyFunctions script.File

var functions = answer.Writer + surveyFunctions.With("format", statFormat) + glanceFunctions.Text()

// batchSize is a number of paths that any program takes at once.
const batchSize = 200

func shellWords(paths []string) string {
	return strings.Join(lists.Map(paths, func(path string) string { return script.Path(Tidy(path)) }), " ")
}

func batches(paths []string) []string {
	return lists.Map(slices.Collect(slices.Chunk(paths, batchSize)), shellWords)
}

func (s Survey) script(glance bool, mostContent int) string {
	var out strings.Builder
	if len(s.First) > 0 {
		out.WriteString("{\n" + script.Steps(s.First...) + "} >/dev/null\n")
	}
	// From here on, stderr holds only the messages about what could not be seen.
	out.WriteString("section errors >&2\n" + askAbsence)
	paths := slices.Concat(s.Paths, s.Hash, s.Above)
	if len(paths) > 0 {
		paths = append(paths, ownProcess, noFile, noFolder)
	}
	var look strings.Builder
	for _, batch := range batches(paths) {
		look.WriteString("look " + batch + "\n")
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
	for _, batch := range batches(s.Hash) {
		out.WriteString(hasher + " " + batch + "\n")
	}
	if s.Tree != "" {
		fmt.Fprintf(&out, "section tree\n[ -d %[1]s ] && find -H %[1]s -mindepth 1 -exec stat -c \"$format\" {} +\n", script.Path(Tidy(s.Tree)))
	}
	out.WriteString("section umask; umask\n" + s.Attributes.lookupScript() + s.Extra + "\nsection content\n")
	if s.Read != "" {
		fmt.Fprintf(&out, "[ -f %[1]s ] && head -c %d %[1]s\n", script.Path(Tidy(s.Read)), mostContent+1)
	}
	return out.String() + "true"
}

// Run asks the host. A path that cannot be seen is an error, never absent.
func (s Survey) Run(ctx context.Context, host *module.Host) (*View, error) {
	if runtime.GOOS != "linux" && host.Conn.Target().Local {
		return nil, errors.New("the file modules need a Linux host, and this control machine is " + runtime.GOOS)
	}
	return s.ask(ctx, host, s.mayGlance())
}

// sender returns the way to the host, and whether that may answer ahead of a loop's earlier items.
func (s Survey) sender(host *module.Host) (send func(context.Context, transport.Command) (transport.Result, error), ahead bool) {
	switch {
	case len(s.First) > 0:
		return func(ctx context.Context, command transport.Command) (transport.Result, error) {
			return host.Change(ctx, transport.Step{Command: &command})
		}, false
	case s.Tree != "" || s.Large:
		return host.Run, false
	}
	return host.Look, host.Turn.LooksAhead()
}

func (s Survey) ask(ctx context.Context, host *module.Host, glance bool) (*View, error) {
	send, ahead := s.sender(host)
	mostContent := MostContent
	if ahead {
		mostContent = mostEarlyContent
	}
	question := s.script(glance, mostContent)
	result, err := send(ctx, transport.Command{
		Functions: functions, Script: question, Environment: []string{"LC_ALL=C"}, MostBytes: math.MaxInt, Brief: true, Tidy: s.Extra == "",
	})
	if err != nil {
		return nil, err
	}
	if view := s.drafted(host, question); view != nil {
		view.Wanted, err = s.Attributes.resolve(view, host.CheckMode)
		return view, err
	}
	if result.Status != 0 {
		return nil, errors.New(module.ErrorOutput(result))
	}
	if err := firstObstacle(answer.Parse(string(result.Stderr)).Text("errors")); err != nil {
		if glance {
			return s.ask(ctx, host, false)
		}
		return nil, err
	}
	view, err := parseView(answer.Parse(string(result.Stdout)))
	switch {
	case err != nil:
		return nil, err
	case len(view.Content) > mostContent && ahead:
		return s.ask(ctx, host, glance)
	case len(view.Content) > mostContent:
		return nil, fmt.Errorf("%s is larger than %d MiB", s.Read, MostContent>>20)
	}
	view.read, view.question = s.Read, question
	if view.Wanted, err = s.Attributes.resolve(view, host.CheckMode); ahead {
		s.vouch(host, view)
	}
	return view, err
}

func parseView(said answer.Answer) (*View, error) {
	view := &View{Answer: said, Content: said.Text("content"), entries: map[string]Entry{}}
	umask, err := strconv.ParseUint(said.Line("umask"), 8, 12)
	if err != nil || !said.Has("content") {
		return nil, errors.New("the host's description of its files is incomplete")
	}
	view.Umask = uint32(umask)
	if view.Tree, err = parseEntries(said.Text("tree")); err != nil {
		return nil, err
	}
	entries, err := parseEntries(strings.Join(said["entries"], ""))
	if err != nil {
		return nil, err
	}
	hashes := parseHashes(said)
	for _, entry := range entries {
		entry.SHA256 = hashes[entry.Path]
		view.entries[entry.Path] = entry
	}
	for path, text := range said.Under("link ").Texts() {
		ends, err := parseEntries(said.Text("target " + path))
		if err != nil {
			return nil, err
		}
		link, end := view.At(path), append(ends, Entry{})[0]
		end.Path, end.SHA256 = strings.TrimSuffix(said.Text("end "+path), "\n"), link.SHA256
		link.LinkText, link.Target, link.SHA256 = strings.TrimSuffix(text, "\n"), &end, ""
		view.entries[link.Path] = link
	}
	view.Self = view.At(ownProcess)
	view.addGlance()
	return view, nil
}

func parseHashes(said answer.Answer) map[string]string {
	hashes := map[string]string{}
	unescape := strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
	for line := range strings.SplitSeq(strings.Join(said["sums"], ""), "\n") {
		// sha256sum marks a line whose name it had to escape.
		line, escaped := strings.CutPrefix(line, `\`)
		if sum, name, ok := strings.Cut(line, "  "); ok {
			if escaped {
				name = unescape.Replace(name)
			}
			hashes[Tidy(name)] = sum
		}
	}
	for name, sum := range said.Under("sum ").Texts() {
		hashes[Tidy(name)] = strings.TrimSpace(sum)
	}
	return hashes
}

// IsLarge reports whether files of this total size call for Survey.Large.
func IsLarge(files int, bytes int64) bool { return files > 0 && bytes/int64(files) > 4<<20 }

// AskDigest returns sh for Survey.Extra that gives the digest of a readable file under key.
func AskDigest(key, algorithm, file string) string {
	return script.Section(key) + fmt.Sprintf("[ -f %[1]s ] && [ -r %[1]s ] && %ssum <%[1]s 2>/dev/null\n", script.Path(file), algorithm)
}

// Digest returns the answer to AskDigest, or "".
func (v *View) Digest(key string) string {
	sum, _, _ := strings.Cut(v.Text(key), " ")
	return sum
}
