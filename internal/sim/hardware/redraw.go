package hardware

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// entry is a folder, a file with its text, or a link with its target.
type entry struct {
	kind    fs.FileMode
	content string
}

// RedrawSysfs turns the /sys that was drawn for before into that of m. It writes
// only what differs between the two, so counters and burnt firmware stay.
func (m *Machine) RedrawSysfs(folder string, before *Machine) error {
	old, oldErr := before.drawing()
	wanted, err := m.drawing()
	errs := []error{oldErr, err}
	for name, was := range old {
		if now, stays := wanted[name]; !stays || now.kind != was.kind || now.kind == fs.ModeSymlink && now != was {
			errs = append(errs, os.RemoveAll(filepath.Join(folder, name)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		switch path, now := filepath.Join(folder, name), wanted[name]; {
		case now == old[name]:
		case now.kind == fs.ModeDir:
			errs = append(errs, os.MkdirAll(path, 0o755))
		case now.kind == fs.ModeSymlink:
			errs = append(errs, os.Symlink(now.content, path))
		default:
			errs = append(errs, os.WriteFile(path, []byte(now.content), 0o644))
		}
	}
	return errors.Join(errs...)
}

func (m *Machine) drawing() (map[string]entry, error) {
	folder, err := os.MkdirTemp("", "rdmasim-sys-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if err := m.WriteSysfs(folder); err != nil {
		return nil, err
	}
	entries, drawn := map[string]entry{}, os.DirFS(folder)
	return entries, fs.WalkDir(drawn, ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		e := entry{kind: found.Type()}
		switch {
		case e.kind == fs.ModeSymlink:
			e.content, err = fs.ReadLink(drawn, name)
		case e.kind.IsRegular():
			var text []byte
			text, err = fs.ReadFile(drawn, name)
			e.content = string(text)
		}
		entries[name] = e
		return err
	})
}
