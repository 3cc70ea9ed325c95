package jinja

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"rdmarun/internal/account"
	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// folders returns the search path. A lookup that runs a command or looks at the
// disk calls it first, since it fails where that is not yet allowed.
func (j *evaluation) folders() []string {
	if j.files == nil {
		panic(python.Failf("files cannot be read here"))
	}
	return python.Must(j.files.Folders())
}

// playbookFolder is where commands run, and where new files go.
func (j *evaluation) playbookFolder() string {
	if folders := j.folders(); len(folders) > 0 {
		return folders[len(folders)-1]
	}
	return "."
}

// candidates returns the absolute paths where a name is looked for, in order.
func (j *evaluation) candidates(folder, name string) (paths []string) {
	folders := j.folders()
	if name = source.ExpandHome(name); filepath.IsAbs(name) {
		return []string{name}
	}
	for _, base := range folders {
		base = python.Must(filepath.Abs(base))
		paths = append(paths, filepath.Join(base, folder, name), filepath.Join(base, name))
	}
	return paths
}

func lookUpGlob(e *evaluator, c *builtin.Call) (found []any) {
	for _, term := range c.Rest() {
		for _, pattern := range e.candidates("files", python.String(term)) {
			if matches := builtin.Glob(pattern); len(matches) > 0 {
				found = append(found, value.Strings(matches)...)
				break
			}
		}
	}
	return found
}

func lookUpFirstFound(e *evaluator, c *builtin.Call) []any {
	terms := builtin.Flatten(c.Rest(), builtin.AllLevels)
	if len(terms) == 0 {
		terms = []any{python.NewMap()}
	}
	skip := c.Flag("skip", false)
	var tried []string
	for _, term := range terms {
		files, paths := term, c.Arg("paths")
		if group, ok := term.(*python.Map); ok {
			member := func(name string) any {
				if found, ok := group.Get(name); ok {
					return found
				}
				return c.Arg(name)
			}
			files, paths = member("files"), member("paths")
			if given := member("skip"); given != nil {
				skip = python.Must(value.Bool(python.Defined(given)))
			}
		}
		tried = append(tried, pathsOf(e.splitNames(paths, ",:;"), e.splitNames(files, ",;"))...)
	}
	for _, name := range tried {
		for _, path := range e.candidates(e.loopFolder, name) {
			if _, err := os.Stat(path); err == nil {
				return []any{path}
			}
		}
	}
	if !skip {
		panic(python.Failf("none of these files exists: %s", strings.Join(tried, ", ")).Hinting("add skip: true if that is fine"))
	}
	return nil
}

// splitNames lets with_first_found, though not the function, pass over undefined
// names, as "{{ ansible_distribution }}.yml" is without facts.
func (j *evaluation) splitNames(given any, separators string) (names []string) {
	for _, item := range builtin.Flatten([]any{given}, builtin.AllLevels) {
		if item != nil && (j.loopFolder == "" || !python.IsUndefined(item)) {
			names = append(names, strings.FieldsFunc(python.String(item), func(r rune) bool { return strings.ContainsRune(separators, r) })...)
		}
	}
	return names
}

func pathsOf(folders, files []string) (paths []string) {
	if len(folders) == 0 {
		return files
	}
	for _, folder := range folders {
		for _, file := range files {
			if !filepath.IsAbs(file) {
				file = filepath.Join(folder, file)
			}
			paths = append(paths, file)
		}
	}
	return paths
}

// commandLimit ends a command that hangs, since nothing else would.
const commandLimit = 10 * time.Minute

// boundedOutput refuses more than a template can hold.
type boundedOutput struct {
	text bytes.Buffer
	full bool
}

func (b *boundedOutput) Write(more []byte) (int, error) {
	if b.full = b.text.Len()+len(more) > python.MaxText; b.full {
		return 0, bytes.ErrTooLarge
	}
	return b.text.Write(more)
}

func (j *evaluation) shell(line string) string {
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	var stdout, stderr boundedOutput
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = j.playbookFolder(), &stdout, &stderr, time.Minute
	if err := command.Run(); ctx.Err() != nil {
		panic(python.Failf("the command did not end within %v", commandLimit))
	} else if stdout.full {
		panic(python.Failf("the output is longer than %d MiB", python.MaxText>>20))
	} else if err != nil {
		panic(python.Failf("the command failed: %v", err).Hinting(strings.TrimSpace(stderr.text.String())))
	}
	return stdout.text.String()
}

func lookUpPipe(e *evaluator, line string, _ *builtin.Call) any {
	return strings.TrimRight(e.shell(line), " \t\r\n\f\v")
}

func lookUpLines(e *evaluator, c *builtin.Call) (lines []any) {
	for _, term := range c.Rest() {
		for line := range strings.Lines(e.shell(python.String(term))) {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
			python.LimitItems(len(lines))
		}
	}
	return lines
}

// FileVariables returns the variables that describe a template file to itself.
func FileVariables(path string, info fs.FileInfo) (*value.Dict, error) {
	fullPath, err := filepath.Abs(path)
	machine, _ := os.Hostname()
	owner := ""
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		owner = strconv.Itoa(int(stat.Uid))
		if user, found := account.ByID(owner); found {
			owner = user.Name
		}
	}
	return value.NewDict("template_fullpath", fullPath, "template_host", machine, "template_uid", owner,
		"template_mtime", info.ModTime(), "template_run_date", time.Now()), err
}

func (j *evaluation) read(folder, name string) (*source.File, error) {
	j.unrepeatable++
	if j.files == nil {
		panic(python.Failf("files cannot be read here"))
	}
	return j.files.Read(folder, name)
}
