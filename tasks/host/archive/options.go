package archive

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

// Options say what to unpack, and how. Only those whose effect is known here can
// be had, since what a host already has is judged without running tar.
type Options struct {
	Include, Exclude []string
	// Strip is how many leading folders are dropped, and Flatten drops them all.
	Strip   int
	Flatten bool
	// OwnFiles and UseUmask make root's tar behave as anyone else's.
	OwnFiles, UseUmask bool

	wildcards bool
	// tarOnly are passed on to tar as they are.
	tarOnly []string
}

// ParseOptions reads the arguments of unarchive.
func ParseOptions(include, exclude, extra []string) (Options, error) {
	options := Options{Include: include, Exclude: slices.Clone(exclude)}
	for i := 0; i < len(extra); i++ {
		name, argument, attached := strings.Cut(strings.Replace(strings.TrimSpace(extra[i]), " ", "=", 1), "=")
		if takesOne := name == "--exclude" || name == "--strip-components" || name == "--strip"; takesOne && !attached && i+1 < len(extra) {
			i++
			argument = extra[i]
		}
		switch name {
		case "--exclude":
			options.Exclude = append(options.Exclude, argument)
		case "--strip-components", "--strip":
			count, err := strconv.ParseUint(argument, 10, 16)
			if err != nil {
				return options, fmt.Errorf("extra_opts: %s needs a number, not %q", name, argument)
			}
			options.Strip = int(count)
			options.tarOnly = append(options.tarOnly, "--strip-components="+argument)
		case "-j":
			options.Flatten = true
		case "--no-same-owner", "--no-same-permissions", "--wildcards", "--touch", "-m", "--xattrs", "--acls", "--selinux", "--keep-directory-symlink":
			options.OwnFiles = options.OwnFiles || name == "--no-same-owner"
			options.UseUmask = options.UseUmask || name == "--no-same-permissions"
			options.wildcards = options.wildcards || name == "--wildcards"
			options.tarOnly = append(options.tarOnly, name)
		case "-z", "--gzip", "--gunzip", "--bzip2", "-J", "--xz", "--zstd":
			// The compression is told from the content.
		default:
			return options, module.Unsupportedf("extra_opts: rdmarun does not support %q", name)
		}
	}
	return options, nil
}

// selector returns the test for patterns as tar or unzip would read them.
func (o Options) selector(zip bool) (func(name string) bool, error) {
	include := lists.Map(o.Include, script.GlobExpression)
	exclude := lists.Map(o.Exclude, script.GlobExpression)
	if !zip {
		// For tar, a folder's name also means all that is in it.
		withContent := func(pattern string) string { return script.GlobExpression(strings.TrimRight(pattern, "/")) + "(/.*)?" }
		literal := func(name string) string { return regexp.QuoteMeta(strings.TrimRight(name, "/")) + "(/.*)?" }
		exclude = lists.Map(o.Exclude, func(pattern string) string { return "(.*/)?" + withContent(pattern) })
		include = lists.Map(o.Include, literal)
		if o.wildcards {
			include = lists.Map(o.Include, withContent)
		}
	}
	included, err := regexp.Compile("(?s)^(" + strings.Join(include, "|") + ")$")
	excluded, otherErr := regexp.Compile("(?s)^(" + strings.Join(exclude, "|") + ")$")
	return func(name string) bool {
		return (len(include) == 0 || included.MatchString(name)) && !excluded.MatchString(name)
	}, errors.Join(err, otherErr)
}

// landing returns where a member goes, or "." if it does not.
func (o Options) landing(member Member) string {
	parts := strings.FieldsFunc(member.Name, func(r rune) bool { return r == '/' })
	switch {
	case len(parts) <= o.Strip || o.Flatten && member.Kind == hostfile.Directory:
		return "."
	case o.Flatten:
		return parts[len(parts)-1]
	}
	return path.Join(parts[o.Strip:]...)
}

func climbs(name string) bool {
	return path.IsAbs(name) || slices.Contains(strings.Split(name, "/"), "..")
}

// Unpacked returns what unpacking leaves, with the folders that members imply.
// It refuses an archive that could write anywhere else.
func (a *Archive) Unpacked(options Options) ([]Member, error) {
	switch {
	case a.Zip && len(options.tarOnly) > 0:
		return nil, fmt.Errorf("extra_opts: %s is not for zip archives", options.tarOnly[0])
	case !a.Zip && options.Flatten:
		return nil, errors.New("extra_opts: -j is only for zip archives")
	}
	selects, err := options.selector(a.Zip)
	if err != nil {
		return nil, fmt.Errorf("include or exclude: %w", err)
	}
	tree := layout{index: map[string]int{}}
	for _, member := range a.Members {
		if climbs(member.Name) || climbs(member.HardLink) || a.Zip && climbs(strings.ReplaceAll(member.Name, `\`, "/")) {
			return nil, fmt.Errorf("the member %q leads out of dest", member.Name)
		}
		if member.Path = options.landing(member); member.Path == "." || !selects(member.Name) {
			continue
		}
		if member.HardLink != "" {
			i, ok := tree.index[options.landing(Member{Name: member.HardLink})]
			if !ok {
				return nil, fmt.Errorf("the member %q is a hard link to %q, which is not unpacked", member.Name, member.HardLink)
			}
			original := tree.members[i]
			original.Name, original.Path = member.Name, member.Path
			member = original
		}
		if err := tree.add(member); err != nil {
			return nil, err
		}
	}
	if len(tree.members) == 0 {
		return nil, errors.New("nothing in the archive is left to unpack")
	}
	return tree.members, nil
}

type layout struct {
	members []Member
	index   map[string]int
}

func (l *layout) add(member Member) error {
	if parent := path.Dir(member.Path); parent != "." {
		i, known := l.index[parent]
		if known && l.members[i].Kind != hostfile.Directory {
			return fmt.Errorf("the member %q would be written through %q, which is %v", member.Name, parent, l.members[i].Kind)
		}
		if !known {
			if err := l.add(Member{Path: parent, Kind: hostfile.Directory}); err != nil {
				return err
			}
		}
	}
	i, again := l.index[member.Path]
	switch {
	case !again:
		l.index[member.Path] = len(l.members)
		l.members = append(l.members, member)
	case l.members[i].Kind != member.Kind:
		return fmt.Errorf("the archive has %q both as %v and as %v", member.Path, l.members[i].Kind, member.Kind)
	default:
		l.members[i] = member
	}
	return nil
}

// Command returns sh that unpacks its standard input, a file, into the current
// folder. keepLinks saves the links to folders, which tar would replace.
func (a *Archive) Command(options Options, keepLinks bool) string {
	if a.Zip {
		return "UNZIP= UNZIPOPT= " + transport.Quote(options.unzipWords()...)
	}
	words := append(script.Argv{"tar", "-x", "-f", "-", "--no-overwrite-dir", "--no-unquote"}, options.tarOnly...)
	words.AddIf(a.Compression != "", a.Compression)
	words.AddIf(keepLinks, "--keep-directory-symlink")
	for _, pattern := range options.Exclude {
		words.Add("--exclude=" + strings.TrimRight(pattern, "/"))
	}
	return "TAR_OPTIONS= " + transport.Quote(slices.Concat(words, []string{"--"}, options.Include)...)
}

func (o Options) unzipWords() []string {
	// -^ keeps control characters in names.
	words := script.Argv{"unzip", "-q", "-o", "-^"}
	words.AddIf(o.Flatten, "-j")
	words.Add("/dev/stdin")
	words.Add(lists.Map(o.Include, escapeDash)...)
	words.AddIf(len(o.Exclude) > 0, "-x")
	return append(words, lists.Map(o.Exclude, escapeDash)...)
}

func escapeDash(pattern string) string {
	if strings.HasPrefix(pattern, "-") {
		return `\` + pattern
	}
	return pattern
}
