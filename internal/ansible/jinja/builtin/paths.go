package builtin

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func pathFilters() functions {
	return functions{
		"basename":   ofString(baseName),
		"dirname":    ofString(directoryName),
		"splitext":   ofString(splitExtension),
		"normpath":   ofString(normalPath),
		"path_join":  unary(joinPath),
		"relpath":    Define("start=", relativePath),
		"commonpath": unary(commonPath),

		"win_splitdrive": ofString(func(name string) any {
			parts := windowsPath.FindStringSubmatch(name)
			return python.NewTuple(parts[1], parts[2]+parts[3])
		}),
		"win_basename": ofString(func(name string) string { return windowsPath.FindStringSubmatch(name)[3] }),
		"win_dirname": ofString(func(name string) string {
			parts := windowsPath.FindStringSubmatch(name)
			return parts[1] + cmp.Or(strings.TrimRight(parts[2], `\/`), parts[2])
		}),
	}
}

// windowsPath finds the drive or share, the folder and the file.
var windowsPath = regexp.MustCompile(`(?s)^(.:|[\\/]{2}[^\\/]+[\\/][^\\/]+)?(.*[\\/])?(.*)$`)

func baseName(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

func directoryName(name string) string {
	head := name[:strings.LastIndexByte(name, '/')+1]
	if trimmed := strings.TrimRight(head, "/"); trimmed != "" {
		return trimmed
	}
	return head
}

func splitExtension(name string) *python.List {
	extension := path.Ext(strings.TrimLeft(baseName(name), "."))
	return python.NewTuple(strings.TrimSuffix(name, extension), extension)
}

func normalPath(name string) string {
	// POSIX leaves the meaning of exactly two leading slashes open.
	if strings.HasPrefix(name, "//") && !strings.HasPrefix(name, "///") {
		return "/" + path.Clean(name)
	}
	return path.Clean(name)
}

func joinPath(v any) string {
	if name, ok := v.(string); ok {
		return name
	}
	joined := ""
	for _, item := range asList(v) {
		switch part := python.String(item); {
		case path.IsAbs(part) || joined == "":
			joined = part
		case strings.HasSuffix(joined, "/"):
			joined += part
		default:
			joined += "/" + part
		}
	}
	return joined
}

func pathParts(name string) []string {
	return slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == "." })
}

func sharedParts(a, b []string) int {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return shared
}

func relativePath(c *Call) any {
	to, from := pathParts(absolutePath(c.owner())), pathParts(absolutePath(c.text("start", ".")))
	shared := sharedParts(to, from)
	return path.Clean(strings.Repeat("../", len(from)-shared) + strings.Join(to[shared:], "/"))
}

func commonPath(v any) string {
	names := asList(v)
	if len(names) == 0 {
		panic(python.Failf("the list is empty"))
	}
	absolute, common := path.IsAbs(python.String(names[0])), pathParts(python.String(names[0]))
	for _, name := range names {
		if path.IsAbs(python.String(name)) != absolute {
			panic(python.Failf("the paths must be all absolute or all relative"))
		}
		common = common[:sharedParts(common, pathParts(python.String(name)))]
	}
	if absolute {
		return "/" + strings.Join(common, "/")
	}
	return strings.Join(common, "/")
}
