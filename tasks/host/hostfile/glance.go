package hostfile

import (
	_ "embed"
	"fmt"
	"slices"

	"rdmarun/tasks/host/script"
)

//go:embed glance.sh
var glanceFunctions script.File

// mayGlance rules out First, since a glance that meets an error has the survey run again.
func (s Survey) mayGlance() bool {
	count := len(s.Paths) + len(s.Hash)
	return len(s.First) == 0 && count > 0 && count+len(s.Above) <= batchSize
}

// glanceOr returns sh that runs look only where a glance will not do.
func (s Survey) glanceOr(look string) string {
	return fmt.Sprintf("if %s && missing %s && plain %s; then list_folders %[3]s; prove_missing %[2]s; else\n%[4]sfi\n",
		script.IsRoot, shellWords(slices.Concat(s.Paths, s.Hash)), shellWords(s.Above), look)
}

func (v *View) addGlance() {
	if v.Has("glanced") {
		v.Self = Entry{Path: ownProcess, Kind: Directory, Owner: "root", Group: "root"}
	}
	for _, folder := range v.Answer["folder"] {
		v.entries[Tidy(folder)] = Entry{Path: Tidy(folder), Kind: Directory}
	}
}
