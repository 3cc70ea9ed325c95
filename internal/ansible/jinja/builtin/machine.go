package builtin

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/text/source"
)

// The filters and tests here look at the control machine.

func machineFilters() functions {
	return functions{
		"expanduser": ofString(source.ExpandHome),
		"expandvars": ofString(expandVariables),
		"realpath":   ofString(realPath).readingFiles(),
		"fileglob":   ofString(func(pattern string) any { return stringList(Glob(pattern)) }).readingFiles(),
	}
}

func machineTests() functions {
	test := func(stat func(string) (fs.FileInfo, error), wanted func(fs.FileMode) bool) *Function {
		return ofString(func(name string) bool {
			info, err := stat(name)
			return err == nil && wanted(info.Mode())
		}).readingFiles()
	}
	anything := func(fs.FileMode) bool { return true }
	return functions{
		"directory is_dir": test(os.Stat, fs.FileMode.IsDir),
		"file is_file":     test(os.Stat, fs.FileMode.IsRegular),
		"link is_link":     test(os.Lstat, func(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }),
		"exists":           test(os.Stat, anything),
		"link_exists":      test(os.Lstat, anything),
		"mount is_mount":   ofString(isMount).readingFiles(),
		"same_file is_same_file": Define("f2", func(c *Call) any {
			return os.SameFile(mustStat(c.owner()), mustStat(c.text("f2", "")))
		}).readingFiles(),
		"vaulted_file": ofString(func(name string) bool {
			if !mustStat(name).Mode().IsRegular() {
				return false
			}
			const header = "$ANSIBLE_VAULT"
			file := python.Must(os.Open(name))
			defer file.Close()
			return string(python.Must(io.ReadAll(io.LimitReader(file, int64(len(header)))))) == header
		}).readingFiles(),
	}
}

func (f *Function) readingFiles() *Function {
	f.ReadsFiles = true
	return f
}

func isMount(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || !info.IsDir() {
		return false
	}
	parent := mustStat(name + "/..")
	return os.SameFile(info, parent) || info.Sys().(*syscall.Stat_t).Dev != parent.Sys().(*syscall.Stat_t).Dev
}

var shellVariable = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)

func expandVariables(text string) string {
	return shellVariable.ReplaceAllStringFunc(text, func(written string) string {
		if found, ok := os.LookupEnv(strings.Trim(written, "${}")); ok {
			return found
		}
		return written
	})
}

// realPath follows links as far as the path exists.
func realPath(name string) string {
	resolved := "/"
	if !filepath.IsAbs(name) {
		name = absolutePath(".") + "/" + name
	}
	for _, part := range pathParts(name) {
		resolved = filepath.Join(resolved, part)
		if target, err := filepath.EvalSymlinks(resolved); err == nil {
			resolved = target
		}
	}
	return resolved
}

// Glob returns the regular files that match a shell pattern, sorted.
func Glob(pattern string) []string {
	matches, _ := filepath.Glob(strings.NewReplacer("[!", "[^", `\`, `\\`).Replace(pattern)) // a bad pattern matches nothing
	return slices.DeleteFunc(matches, func(name string) bool {
		info, err := os.Stat(name)
		hidden := strings.HasPrefix(filepath.Base(name), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
		return hidden || err != nil || !info.Mode().IsRegular()
	})
}

func mustStat(name string) fs.FileInfo { return python.Must(os.Stat(name)) }

func absolutePath(name string) string { return python.Must(filepath.Abs(name)) }
