package manual

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

var markdownEscaper = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)

// CommandReference returns docs/commands.md: each command with its own flags, and then once those that they share.
func CommandReference(commands []Command, groups []Group) string {
	var out strings.Builder
	out.WriteString("# Commands\n\n<!-- Generated from the commands' definitions by `make generate`. -->\n\n" +
		"`--help` and `man rdmarun` print the same. [Reports](reports.md#exit-codes) has the exit codes.\n\n| Command | Does |\n|---|---|\n")
	for _, command := range commands {
		fmt.Fprintf(&out, "| [%s](#%[1]s) | %s |\n", command.Name, command.sentence())
	}
	shared := lists.FlatMap(groups, func(group Group) []Flag { return group.Flags })
	for _, command := range commands {
		fmt.Fprintf(&out, "\n## %s\n\n`%s`\n\n%s\n", command.Name, command.Usage, strings.TrimSpace(command.sentence()+" "+markdownEscaper.Replace(command.Details)))
		out.WriteString(flagTable(lists.Filter(command.Flags, func(f Flag) bool { return !slices.ContainsFunc(shared, f.is) })))
		if taken := groupsTaken(command, groups); len(taken) > 0 {
			out.WriteString("\nShared flags: " + strings.Join(taken, ", ") + ".\n")
		}
		if len(command.Examples) > 0 {
			out.WriteString("\n<!-- not run: the examples of --help -->\n```sh\n" + strings.Join(command.Examples, "\n") + "\n```\n")
		}
	}
	out.WriteString("\n## Shared flags\n")
	for _, group := range groups {
		out.WriteString("\n### " + group.Title + "\n" + flagTable(group.Flags))
	}
	return out.String()
}

// groupsTaken links to the groups whose flags a command has, and names the flags where it has only some.
func groupsTaken(command Command, groups []Group) (links []string) {
	for _, group := range groups {
		taken := lists.Filter(group.Flags, func(f Flag) bool { return slices.ContainsFunc(command.Flags, f.is) })
		link := fmt.Sprintf("[%s](#%s)", group.Title, strings.ReplaceAll(strings.ToLower(group.Title), " ", "-"))
		switch len(taken) {
		case 0:
		case len(group.Flags):
			links = append(links, link)
		default:
			links = append(links, link+" (only "+strings.Join(lists.Map(taken, func(f Flag) string { return "`--" + f.Long + "`" }), ", ")+")")
		}
	}
	return links
}

func flagTable(flags []Flag) string {
	if len(flags) == 0 {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + strings.Join(lists.Map(flags, func(f Flag) string {
		return fmt.Sprintf("| `%s` | %s |\n", strings.TrimSpace(strings.Join(f.spellings(), ", ")+" "+f.Value), markdownEscaper.Replace(f.explanation()))
	}), "")
}

func (c Command) sentence() string { return strings.ToUpper(c.Summary[:1]) + c.Summary[1:] + "." }
