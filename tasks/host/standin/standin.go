// Package standin gives tests a host whose programs are small scripts.
package standin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
)

// Machine is a local host with a folder, $STATE, for its programs' files.
type Machine struct {
	*module.Host
	t   *testing.T
	dir string
}

// New returns a machine that has these programs, by name, ahead of the real ones.
func New(t *testing.T, programs map[string]string) Machine {
	t.Helper()
	m := Machine{Host: moduletest.Host(t), t: t, dir: t.TempDir()}
	bin := t.TempDir()
	for name, body := range programs {
		text := "#!/bin/sh\ncd \"$STATE\" || exit\nprintf '%s\\n' \"${0##*/} $*\" >>calls\n" + body + "\n"
		if err := os.WriteFile(filepath.Join(bin, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	m.Environment = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "STATE=" + m.dir}
	return m
}

// Write sets one of the programs' files.
func (m Machine) Write(name, text string) {
	m.t.Helper()
	if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

// Calls returns the command lines that hold any of words, and forgets all so far.
func (m Machine) Calls(words ...string) []string {
	text, _ := os.ReadFile(filepath.Join(m.dir, "calls")) // absent until a program runs
	m.Write("calls", "")
	var calls []string
	for line := range strings.SplitSeq(string(text), "\n") {
		if slices.ContainsFunc(strings.Fields(line), func(word string) bool { return slices.Contains(words, word) }) {
			calls = append(calls, line)
		}
	}
	return calls
}
