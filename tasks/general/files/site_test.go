package files

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	m.Run()
}

// site is a host with a folder, which arguments know as D.
type site struct {
	*testing.T
	host      *module.Host
	dir       string
	variables *value.Dict
}

func newSite(t *testing.T) *site {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the file modules need a Linux host")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s := &site{T: t, host: moduletest.Host(t), dir: dir, variables: value.NewDict("D", dir)}
	s.host.Variables = moduletest.Variables(s.variables)
	s.host.Files = module.SearchPath{dir}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *site) path(name string) string { return s.dir + "/" + name }

func (s *site) write(name, text string) {
	s.Helper()
	must(s.T, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	must(s.T, os.WriteFile(s.path(name), []byte(text), 0o644))
}

func (s *site) holds(name, want string) {
	s.Helper()
	if got, err := os.ReadFile(s.path(name)); err != nil || string(got) != want {
		s.Errorf("%q holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

func (s *site) hasOnly(folder string, want ...string) {
	s.Helper()
	entries, err := os.ReadDir(s.path(folder))
	must(s.T, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		s.Errorf("%q has %q, want %q", folder, got, want)
	}
}

func (s *site) try(name, args string) (module.Result, error) {
	s.Helper()
	return moduletest.Run(s.T, Modules().Find(name), s.host, args)
}

func (s *site) run(name, args string) module.Result {
	s.Helper()
	result, err := s.try(name, args)
	if err != nil {
		s.Fatalf("%s %s: %v", name, args, err)
	}
	return result
}

// converges checks that a task is foreseen by check mode, changes the host, and then rests.
func (s *site) converges(name, args string) module.Result {
	s.Helper()
	before := snapshot(s.T, s.dir)
	s.host.CheckMode, s.host.DiffMode = true, true
	foreseen := s.run(name, args)
	s.host.CheckMode, s.host.DiffMode = false, false
	if diff := cmp.Diff(before, snapshot(s.T, s.dir)); diff != "" {
		s.Errorf("%s %s: check mode changed the host:\n%s", name, args, diff)
	}
	first, second := s.run(name, args), s.run(name, args)
	if !foreseen.Changed || len(foreseen.Diffs) == 0 || !first.Changed || second.Changed {
		s.Errorf("%s %s: changed in check mode %v (%d diffs), at first %v, and again %v", name, args, foreseen.Changed, len(foreseen.Diffs), first.Changed, second.Changed)
	}
	first.Diffs = foreseen.Diffs
	return first
}

// refuses checks that a task fails for the given reason, and changes nothing.
func (s *site) refuses(name, args, reason string) {
	s.Helper()
	before := snapshot(s.T, s.dir)
	if _, err := s.try(name, args); err == nil || !strings.Contains(err.Error(), reason) {
		s.Errorf("%s %s: got %v, want an error with %q", name, args, err, reason)
	}
	if diff := cmp.Diff(before, snapshot(s.T, s.dir)); diff != "" {
		s.Errorf("%s %s: the failure changed the host:\n%s", name, args, diff)
	}
}

func get(result module.Result, keys ...string) any {
	var v any = result.Values
	for _, key := range keys {
		dict, _ := v.(*value.Dict)
		v, _ = dict.Get(key)
	}
	return v
}
