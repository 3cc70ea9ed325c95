package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/shlex"

	"rdmarun/internal/text/source"
)

// Files reads ssh's configuration files, each once. The zero value is ready.
//
// The well-known Go parser rejects a whole file for "Match final", which RHEL
// ships, hence this one.
type Files struct {
	mu     sync.Mutex
	parsed map[string][]line
}

type line struct {
	place   string
	keyword string
	words   []string
}

// deepestInclude is OpenSSH's limit.
const deepestInclude = 16

// apply reads the files, and after any "Match final" reads them again, for the host's real name.
func (f *Files) apply(o *options, configFile string) error {
	if err := f.pass(o, configFile); err != nil {
		return err
	}
	o.settleName()
	if !o.wantsFinal {
		return nil
	}
	return f.pass(o, configFile)
}

func (f *Files) pass(o *options, configFile string) error {
	userFolder := filepath.Join(homeDir(), ".ssh")
	switch configFile {
	case "none":
		return nil
	case "":
	default:
		return f.applyFile(o, expandHome(configFile), userFolder, 0, true)
	}
	for _, file := range []string{filepath.Join(userFolder, "config"), "/etc/ssh/ssh_config"} {
		err := f.applyFile(o, file, filepath.Dir(file), 0, true)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// applyFile only looks for "Match final" in a file whose Include does not apply.
func (f *Files) applyFile(o *options, file, includeFolder string, depth int, applies bool) error {
	lines, err := f.read(file)
	active := applies
	for i := 0; i < len(lines) && err == nil; i++ {
		switch line := lines[i]; {
		case line.keyword == "host":
			active = applies && Matches(cmp.Or(o.settledName, o.name), line.words)
		case line.keyword == "match":
			active, err = o.matchesCriteria(line, applies)
		case line.keyword == "include":
			if failure := f.include(o, line, includeFolder, depth+1, active); active {
				err = failure
			}
		case active:
			o.set(line.keyword, line.words...)
		}
	}
	return err
}

func (f *Files) include(o *options, line line, folder string, depth int, applies bool) error {
	if depth > deepestInclude {
		return fmt.Errorf("%s: Include is nested more than %d deep", line.place, deepestInclude)
	}
	for _, pattern := range line.words {
		if pattern = o.expandPath(pattern); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(folder, pattern)
		}
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			if err := f.applyFile(o, file, folder, depth, applies); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (f *Files) read(file string) ([]line, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if lines, ok := f.parsed[file]; ok {
		return lines, nil
	}
	content, err := source.ReadFile(file, source.LargestText)
	if err != nil {
		return nil, err
	}
	var lines []line
	for i, text := range strings.Split(string(content), "\n") {
		if text = strings.TrimSpace(text); text == "" || text[0] == '#' {
			continue
		}
		parsed, err := parseLine(text)
		parsed.place = fmt.Sprintf("%s:%d", file, i+1)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", parsed.place, err)
		}
		lines = append(lines, parsed)
	}
	if f.parsed == nil {
		f.parsed = map[string][]line{}
	}
	f.parsed[file] = lines
	return lines, nil
}

// parseLine reads "Keyword value…" or "Keyword=value…".
func parseLine(text string) (line, error) {
	end := strings.IndexAny(text+" ", " \t=")
	parsed := line{keyword: strings.ToLower(text[:end])}
	rest := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text[end:]), "="))
	var err error
	if strings.HasSuffix(parsed.keyword, "command") {
		parsed.words = []string{rest} // for a shell to split
	} else if parsed.words, err = shlex.Split(rest); err != nil {
		return line{}, errors.New("a quote is not closed")
	}
	if rest == "" || len(parsed.words) == 0 {
		return line{}, fmt.Errorf("%s has no value", text[:end])
	}
	return parsed, nil
}
