package files

import (
	"os"
	"strings"
	"testing"
)

func TestAPathThatCannotBeSeenIsNotMissing(t *testing.T) {
	s := newSite(t)
	must(t, os.Symlink("loop", s.path("loop")))
	for path, reason := range map[string]string{"loop/file": "Too many levels of symbolic links", strings.Repeat("n", 300): "File name too long"} {
		s.refuses("stat", `path: "{{ D }}/`+path+`"`, reason)
		s.refuses("file", `{path: "{{ D }}/`+path+`", state: absent}`, reason)
	}
	s.write("file", "")
	for _, path := range []string{"none", "none/none", "file/none", `two\nlines`} {
		if exists := get(s.run("stat", `path: "{{ D }}/`+path+`"`), "stat", "exists"); exists != false {
			t.Errorf("%s exists: %v", path, exists)
		}
	}
}

func TestANewFileIsDescribedAsItTurnsOut(t *testing.T) {
	s := newSite(t)
	must(t, os.Mkdir(s.path("plain"), 0o755))
	must(t, os.Mkdir(s.path("shared"), 0o755))
	if os.Getuid() == 0 {
		must(t, os.Chown(s.path("shared"), 0, 4321))
	}
	must(t, os.Chmod(s.path("shared"), 0o755|os.ModeSetgid))
	must(t, os.Symlink("shared", s.path("link")))
	for _, folder := range []string{"plain", "shared", "link"} {
		path := `"{{ D }}/` + folder + `/from-` + folder + `"`
		told, found := s.run("copy", `{content: x, dest: `+path+`}`), s.run("file", "path: "+path)
		for _, key := range []string{"uid", "gid", "owner", "group", "mode"} {
			if get(told, key) != get(found, key) {
				t.Errorf("in %s, copy tells the %s %v, and the file has %v", folder, key, get(told, key), get(found, key))
			}
		}
	}
}
