package manual

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// Group is a heading of the help, and the flags that belong under it.
type Group struct {
	Title string
	Flags []Flag
}

// Help describes one of the commands: its own flags, then the shared ones by group, then examples.
// A flag that several groups have stands in the last.
func Help(commands []Command, index int, groups []Group) string {
	command := commands[index]
	var out strings.Builder
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			out.WriteString("\n" + title + ":\n  " + strings.Join(lines, "\n  ") + "\n")
		}
	}
	out.WriteString(command.sentence() + "\n")
	usage := []string{command.Usage}
	if index == 0 {
		usage = append(usage, command.Name+" COMMAND [flags]")
	}
	section("Usage", usage)
	if command.Details != "" {
		out.WriteString("\n" + command.Details + "\n")
	}
	if index == 0 {
		section("Commands", lists.Map(commands[1:], func(c Command) string { return fmt.Sprintf("%-12s %s", c.Name, c.Summary) }))
	}
	byTitle := map[string][]string{}
	for _, flag := range command.Flags {
		title := "Flags"
		for _, group := range groups {
			if slices.ContainsFunc(group.Flags, flag.is) {
				title = group.Title
			}
		}
		byTitle[title] = append(byTitle[title], flag.helpLine())
	}
	section("Flags", byTitle["Flags"])
	for _, group := range groups {
		section(group.Title, byTitle[group.Title])
	}
	section("Examples", command.Examples)
	return out.String()
}

// is tells a shared flag from a command's own of the same name.
func (f Flag) is(other Flag) bool { return f.Long == other.Long && f.Usage == other.Usage }

func (f Flag) helpLine() string {
	return fmt.Sprintf("%-32s %s", strings.Join(f.spellings(), ", ")+" "+f.Value, f.explanation())
}

func (f Flag) explanation() string {
	if f.Default == "" {
		return f.Usage
	}
	return f.Usage + " (default: " + f.Default + ")"
}
