package manual

import (
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// Command is a command of the program, as the help, the man page and the completions need it.
// The first of a list is the program itself.
type Command struct {
	Name, Summary, Usage, Details string
	Flags                         []Flag
	// Operands are the words that may follow. Without any, files are offered.
	Operands []string
	// Examples are command lines.
	Examples []string
}

// Flag is one flag. Value names what it takes, and is "" for a switch.
type Flag struct {
	Long, Short, Value, Usage, Default string
	Choices                            []string
}

// takesPath tells whether the shell should offer files for the flag's value.
func (f Flag) takesPath() bool {
	return slices.ContainsFunc([]string{"FILE", "DIR", "SOURCE", "REPORT"}, func(word string) bool { return strings.Contains(f.Value, word) })
}

func (f Flag) spellings() []string {
	if f.Short == "" {
		return []string{"--" + f.Long}
	}
	return []string{"-" + f.Short, "--" + f.Long}
}

var clauseEnd = regexp.MustCompile(`[:;] `)

// brief is the start of a usage, short enough for a menu.
func brief(usage string) string { return clauseEnd.Split(usage, 2)[0] }

func commandNames(commands []Command) []string {
	return lists.Map(commands[1:], func(command Command) string { return command.Name })
}
