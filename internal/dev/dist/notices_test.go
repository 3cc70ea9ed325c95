package dist_test

import (
	"debug/buildinfo"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestNoticesHaveTheTermsOfGoAndOfEveryLinkedModule(t *testing.T) {
	program := filepath.Join(t.TempDir(), "rdmarun")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "rdmarun/cmd/rdmarun").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	notices, err := exec.Command("./notices.sh", program).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, notices)
	}
	built, err := buildinfo.ReadFile(program)
	if err != nil || len(built.Deps) == 0 {
		t.Fatalf("the program names no modules: %v", err)
	}
	wanted := []string{"The Go runtime"}
	for _, module := range built.Deps {
		wanted = append(wanted, module.Path+" "+module.Version+": ")
	}
	terms := map[string]string{}
	for section := range strings.SplitSeq(string(notices), "\n======== ") {
		for _, name := range wanted {
			if strings.HasPrefix(section, name) {
				terms[name] += section
			}
		}
	}
	grant := regexp.MustCompile(`Permission is hereby granted|Redistribution and use|Apache License`)
	for _, name := range wanted {
		if !grant.MatchString(terms[name]) {
			t.Errorf("%s lacks a licence that is known to allow shipping it:\n%s", name, terms[name])
		}
	}
	if strings.Contains(string(notices), "chromedp") {
		t.Error("the notices have a module that only tests use")
	}
}
