package hostfile

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/tasks/host/script"
)

// A glance is a survey that sh answers by itself, which spares starting stat. It serves where
// all that is asked for is missing, and the user is root, whose ids need no looking up.
// Only an open that fails for want of the file proves it missing: test is false on any error,
// and a host that shares the file system may make the file meanwhile.
const glanceFunctions = `missing() {
	for item; do [ ! -e "$item" ] && [ ! -L "$item" ] || return; done
}
plain() {
	for item; do missing "$item" || { [ -d "$item" ] && [ ! -L "$item" ] && [ ! -g "$item" ]; } || return; done
}
prove_missing() {
	for item; do ! true <"$item" || echo "it is there after all" >&2; done
}
list_folders() {
	printf '\0\0folders\n'
	for item; do if [ -d "$item" ]; then printf '%s\0' "$item"; else prove_missing "$item"; fi; done
}
`

// mayGlance rules out First, since a glance that meets an error has the survey run again.
func (s Survey) mayGlance() bool {
	count := len(s.Paths) + len(s.Hash)
	return len(s.First) == 0 && count > 0 && count+len(s.Above) <= batchSize
}

// glanceOr returns sh that runs look only where a glance will not do.
func (s Survey) glanceOr(look string) string {
	return fmt.Sprintf("%sif %s && missing %s && plain %s; then list_folders %[4]s; prove_missing %[3]s; else\n%[5]sfi\n",
		glanceFunctions, script.IsRoot, shellWords(slices.Concat(s.Paths, s.Hash)), shellWords(s.Above), look)
}

func (v *View) addGlance() {
	folders, glanced := v.Sections["folders"]
	if !glanced {
		return
	}
	v.Self = Entry{Path: ownProcess, Kind: Directory, Owner: "root", Group: "root"}
	for folder := range strings.SplitSeq(folders, "\x00") {
		if folder != "" {
			v.entries[Tidy(folder)] = Entry{Path: Tidy(folder), Kind: Directory}
		}
	}
}
