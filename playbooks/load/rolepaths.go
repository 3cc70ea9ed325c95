package load

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

func (p *Plan) roleFolders(context *Inherited) []string {
	folders := slices.Concat([]string{filepath.Join(context.playbookDir(), "roles")}, p.Settings.RolesPath)
	if context.Role != nil {
		folders = append(folders, filepath.Dir(context.Role.path))
	}
	return append(folders, context.playbookDir())
}

// findRole fills in where the role of this name is.
func (p *Plan) findRole(name string, context *Inherited, target *Target) error {
	full := []string{name}
	for _, collection := range context.collections {
		full = append(full, collection+"."+name)
	}
	for _, name := range full {
		if collection, path := p.inCollection(name, "roles", context); isFolder(path) {
			target.name, target.collection, target.path = name, collection, path
			return nil
		}
	}
	folders, path := p.roleFolders(context), source.ExpandHome(name)
	candidates := []string{absolute(path)}
	if !filepath.IsAbs(path) {
		candidates = append(lists.Map(folders, func(folder string) string { return filepath.Join(folder, path) }), candidates...)
	}
	if i := slices.IndexFunc(candidates, isFolder); i >= 0 && name != "" {
		if target.name, target.path = name, candidates[i]; i == len(candidates)-1 {
			target.name = filepath.Base(path)
		}
		return nil
	}
	var known []string
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		known = append(known, lists.Map(entries, os.DirEntry.Name)...)
	}
	if strings.Count(name, ".") >= 2 {
		folders = append(p.collectionFolders(context), folders...)
	}
	return source.Problem{
		Message: "there is no role " + strconv.Quote(name) + ": looked in " + strings.Join(slices.Compact(folders), ", "), Hint: source.Suggest(name, known),
	}
}

func (p *Plan) collectionFolders(context *Inherited) []string {
	return slices.Concat([]string{filepath.Join(context.playbookDir(), "collections")}, p.Settings.CollectionsPath)
}

// inCollection returns where "namespace.collection.name" would be, in the first
// installed copy of that collection. kind is "roles" or "playbooks".
func (p *Plan) inCollection(name, kind string, context *Inherited) (collection, path string) {
	parts := strings.Split(name, ".")
	if len(parts) < 3 || strings.Contains(name, "/") {
		return "", ""
	}
	for _, folder := range p.collectionFolders(context) {
		if filepath.Base(folder) != "ansible_collections" {
			folder = filepath.Join(folder, "ansible_collections")
		}
		if folder = filepath.Join(folder, parts[0], parts[1]); isFolder(folder) {
			return parts[0] + "." + parts[1], filepath.Join(folder, kind, filepath.Join(parts[2:]...))
		}
	}
	return "", ""
}
